#include "graph/memory/heap.h"

#include <assert.h>

enum { MOST_TRIES = 8 }; // in a bin whose spans may be too small

static int bin_of(int64_t size) {
    return 63 - __builtin_clzll((uint64_t)size);
}

static void bin_add(Heap *heap, HeapSpan *span) {
    HeapSpan **bin = &heap->bins[bin_of(span->size)];
    span->is_free = true;
    span->newer = NULL;
    span->older = *bin;
    if (*bin)
        (*bin)->newer = span;
    *bin = span;
}

static void bin_remove(Heap *heap, HeapSpan *span) {
    span->is_free = false;
    if (span->older)
        span->older->newer = span->newer;
    if (span->newer)
        span->newer->older = span->older;
    else
        heap->bins[bin_of(span->size)] = span->older;
}

static HeapSpan *find_fit(const Heap *heap, int64_t size) {
    for (int bin = bin_of(size); bin < HEAP_BINS; bin++) {
        HeapSpan *span = heap->bins[bin];
        for (int tries = 0; span && tries < MOST_TRIES; tries++, span = span->older)
            if (span->size >= size)
                return span;
    }
    return NULL;
}

static HeapSpan *insert_above(Heap *heap, HeapSpan *below, int64_t offset, int64_t size) {
    HeapSpan *span = arena_allocate(&heap->arena, 1, sizeof *span);
    *span = (HeapSpan){.offset = offset, .size = size, .below = below};
    if (below) {
        span->above = below->above;
        below->above = span;
    }
    if (span->above)
        span->above->below = span;
    else
        heap->top = span;
    return span;
}

HeapSpan *heap_take(Heap *heap, int64_t size) {
    assert(size > 0);
    HeapSpan *span = find_fit(heap, size);
    if (!span && heap->top && heap->top->is_free)
        span = heap->top;
    if (span)
        bin_remove(heap, span);
    else
        span = insert_above(heap, heap->top, heap->size, size);

    if (span->size > size)
        bin_add(heap, insert_above(heap, span, span->offset + size, span->size - size));
    span->size = size;
    heap->size = MIN(MAX(heap->size, span->offset + size), LARGEST_HEAP);
    return span;
}

static void absorb_above(Heap *heap, HeapSpan *span) {
    span->size = MIN(span->size + span->above->size, LARGEST_HEAP);
    span->above = span->above->above;
    if (span->above)
        span->above->below = span;
    else
        heap->top = span;
}

void heap_give(Heap *heap, HeapSpan *span) {
    assert(!span->is_free);
    if (span->above && span->above->is_free) {
        bin_remove(heap, span->above);
        absorb_above(heap, span);
    }
    if (span->below && span->below->is_free) {
        span = span->below;
        bin_remove(heap, span);
        absorb_above(heap, span);
    }
    bin_add(heap, span);
}

void heap_free(Heap *heap) {
    arena_free(&heap->arena);
    *heap = (Heap){0};
}
