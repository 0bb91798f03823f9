#include "analysis/drift/nearest.h"

#include "analysis/drift/difference.h"
#include "base/map.h"
#include "call/key_fields.h"

#include <math.h>

// Less than any one change costs.
#define USED_PENALTY 0.3

enum { MOST_DIMS = 64, MOST_BLANKS = 8, MOST_REACH = 512, MEASURES_AFFORDED = 200000 };

// A key, less its strides, constants and determinism.
typedef struct {
    uint64_t type, rest; // hashed; the latter is of all but the dims
    uint64_t dims[MOST_DIMS];
    size_t dim_count;
} Outline;

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}

static uint64_t mix_span(uint64_t hash, Span span) {
    return mix(hash, map_hash(span.bytes, span.size));
}

static void outline_piece(Outline *outline, Span piece) {
    TensorFields fields;
    if (!tensor_fields_parse(piece, &fields)) {
        outline->rest = mix_span(outline->rest, piece);
        return;
    }
    outline->rest = mix_span(mix_span(outline->rest, fields.dtype), fields.format);
    while (outline->dim_count < MOST_DIMS &&
           key_next_number(&fields.shape, &outline->dims[outline->dim_count]))
        outline->dim_count++;
}

static Outline outline_of(const char *key) {
    KeyFields fields = key_fields(key);
    Outline outline = {mix_span(0, fields.type)};
    Span rest = fields.parameters;
    while (rest.size > 0)
        for (Span slot = span_next(&rest, '/'); slot.bytes;)
            outline_piece(&outline, span_next(&slot, ';'));
    return outline;
}

static uint64_t hash_dims(const Outline *outline, uint64_t hash, uint64_t blanked) {
    for (size_t i = 0; i < outline->dim_count; i++)
        hash = mix(hash, outline->dims[i] == blanked ? UINT64_MAX : outline->dims[i]);
    return hash;
}

// The likeliest come first, so that they bound the measuring of the rest.
static void add_cards(NearestCards *cards, const char *key, size_t entry) {
    Outline outline = outline_of(key);
    uint64_t skeleton = mix(outline.type, outline.rest);
    double size = 0;
    ARRAY_PUSH(cards, (NearestCard){hash_dims(&outline, outline.type + 1, UINT64_MAX),
                                    (double)outline.rest, entry});
    for (size_t i = 0, blanks = 0; i < outline.dim_count; i++) {
        size_t first = 0;
        while (outline.dims[first] != outline.dims[i])
            first++;
        if (first == i && blanks++ < MOST_BLANKS)
            ARRAY_PUSH(cards, (NearestCard){hash_dims(&outline, skeleton, outline.dims[i]),
                                            (double)outline.dims[i], entry});
        size += (double)outline.dims[i];
    }
    ARRAY_PUSH(cards, (NearestCard){skeleton, size, entry});
    ARRAY_PUSH(cards, (NearestCard){outline.type, size, entry});
}

static int by_place(const void *left, const void *right) {
    const NearestCard *a = left, *b = right;
    if (a->signature != b->signature)
        return a->signature < b->signature ? -1 : 1;
    if (a->position != b->position)
        return a->position < b->position ? -1 : 1;
    return (a->entry > b->entry) - (a->entry < b->entry);
}

void nearest_make(Nearest *nearest, const Baseline *baseline, const bool *used, size_t queries) {
    *nearest = (Nearest){baseline, used};
    nearest->reach = MIN(MAX(MEASURES_AFFORDED / 16 / MAX(queries, 1), 2), MOST_REACH);
    for (size_t i = 0; queries > 0 && i < baseline->entries.count; i++)
        if (entry_serves(&baseline->entries.items[i]))
            add_cards(&nearest->cards, baseline->entries.items[i].key, i);
    ARRAY_SORT(&nearest->cards, by_place);
}

static size_t place_of(const NearestCards *cards, const NearestCard *card) {
    size_t low = 0, high = cards->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (by_place(&cards->items[middle], card) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const BaselineEntry *nearest_find(const Nearest *nearest, const Call *call, const char *key) {
    NearestCards own = {0};
    const BaselineEntry *best = NULL;
    double least = INFINITY;
    add_cards(&own, key, 0);
    for (size_t i = 0; i < own.count; i++) {
        size_t place = place_of(&nearest->cards, &own.items[i]);
        size_t end = MIN(place + nearest->reach, nearest->cards.count);
        for (size_t at = place - MIN(place, nearest->reach); at < end; at++) {
            const NearestCard *card = &nearest->cards.items[at];
            const BaselineEntry *entry = &nearest->baseline->entries.items[card->entry];
            if (card->signature != own.items[i].signature || entry == best ||
                !string_equal(entry->type, call->type))
                continue;
            double penalty = nearest->used[card->entry] ? USED_PENALTY : 0;
            double distance = penalty + difference_measure(call, key, entry, least - penalty);
            best = distance < least ? entry : best;
            least = MIN(least, distance);
        }
    }
    free(own.items);
    return best;
}

void nearest_free(Nearest *nearest) {
    free(nearest->cards.items);
}
