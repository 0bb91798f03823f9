// Hands out offsets in a block that does not exist yet, each in constant time. Free spans merge
// with their neighbours, and the one freed last is tried first, since it is likeliest to be cached.
#pragma once

#include "base/memory.h"

#include <stdint.h>

enum { HEAP_BINS = 64 };

// No machine has this much, so a plan that reaches it is never used. Sums stop here.
#define LARGEST_HEAP ((int64_t)1 << 60)

typedef struct HeapSpan {
    int64_t offset, size;
    bool is_free;
    struct HeapSpan *below, *above; // its neighbours in the block
    struct HeapSpan *newer, *older; // in its bin, while it is free
} HeapSpan;

// Empty when zeroed.
typedef struct {
    int64_t size;              // that the block needs
    HeapSpan *top;             // the highest span
    HeapSpan *bins[HEAP_BINS]; // the newest free span, by the highest bit of the size
    Arena arena;               // owns the spans
} Heap;

// `size` is above 0. If all sizes are multiples of an alignment, so are the offsets.
HeapSpan *heap_take(Heap *heap, int64_t size);
void heap_give(Heap *heap, HeapSpan *span);
void heap_free(Heap *heap);
