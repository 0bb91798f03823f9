// Plans for the gather and scatter families.
//
// The knob "tile_bytes" is the width of the columns that one thread of a scatter updates.
#pragma once

#include "kernels/gather/picks.h"
#include "ops/axes.h"

// All the views have the shape of `slices`, with strides of 0 where they do not vary.
typedef struct {
    View table;  // what is indexed, without the indexed axes
    View slices; // what is gathered into, or scattered from
    View indices[PICKS_MOST_INDICES];
    Axis axes[PICKS_MOST_INDICES]; // of the table, that each of `indices` indexes
    int index_count;
    bool counts_from_end; // for a negative index; otherwise that is out of range
} Indexing;

void indexing_add_gather(Lowering *lowering, Indexing *indexing);
// `reduction` is one of kernels/scatter/tiling.h.
void indexing_add_scatter(Lowering *lowering, Indexing *indexing, int reduction);
