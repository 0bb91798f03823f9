#include "runtime/graph/externals.h"

size_t externals_add(Externals *externals, const Buffer *buffer) {
    size_t place = externals->by_address.count;
    ARRAY_PUSH(&externals->by_address, (External){buffer, place});
    return place;
}

bool externals_unchanged(const Externals *externals, void *const addresses[]) {
    for (size_t i = 0; i < externals->by_address.count; i++) {
        const External *external = &externals->by_address.items[i];
        if (external->start != (uintptr_t)addresses[external->place])
            return false;
    }
    return externals->accepted;
}

// Shell's sort, since qsort may allocate.
static void sort_by_address(External *items, size_t count) {
    for (size_t gap = count; gap > 1;) {
        gap = gap / 3 + 1;
        for (size_t i = gap; i < count; i++)
            for (size_t j = i; j >= gap && items[j - gap].start > items[j].start; j -= gap)
                SWAP(items[j - gap], items[j]);
    }
}

static uintptr_t end_of(const External *external) {
    return external ? external->start + (uintptr_t)external->buffer->size : 0;
}

static bool may_overlap(const Buffer *a, const Buffer *b) {
    return a->kind == b->kind && a->kind != BUFFER_OUTPUT && a->kind != BUFFER_EXCLUSIVE;
}

// The buffers that cover an address are all of one kind, so the one that reaches furthest speaks
// for them.
static bool check_overlaps(const External *items, size_t count, Error *error) {
    const External *furthest = NULL;
    for (size_t i = 0; i < count; i++) {
        const Buffer *buffer = items[i].buffer;
        if (buffer->size == 0)
            continue;
        if (!items[i].start)
            return error_set(error, ERROR_INVALID, "the address of the %s %.200s is NULL",
                             buffer_kind_name(buffer->kind), buffer->name);
        if (furthest && items[i].start < end_of(furthest) && !may_overlap(furthest->buffer, buffer))
            return error_set(error, ERROR_INVALID,
                             "the %s %.200s overlaps the %s %.200s; make both of them states",
                             buffer_kind_name(buffer->kind), buffer->name,
                             buffer_kind_name(furthest->buffer->kind), furthest->buffer->name);
        if (end_of(&items[i]) > end_of(furthest))
            furthest = &items[i];
    }
    return true;
}

bool externals_accept(Externals *externals, void *const addresses[], Error *error) {
    External *items = externals->by_address.items;
    size_t count = externals->by_address.count;
    for (size_t i = 0; i < count; i++)
        items[i].start = (uintptr_t)addresses[items[i].place];
    sort_by_address(items, count);
    externals->accepted = check_overlaps(items, count, error);
    return externals->accepted;
}

void externals_free(Externals *externals) {
    free(externals->by_address.items);
    *externals = (Externals){0};
}
