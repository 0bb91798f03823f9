// A scatter: each pick updates a row of columns of the table.
//
// Picks may meet in the table, so all that can are in one item, which makes them in order. An item
// is a tile of columns, on a group of consecutive lines.
#pragma once

#include "kernels/gather/picks.h"

enum { SCATTER_REPLACE, SCATTER_ADD, SCATTER_MULTIPLY, SCATTER_MAX, SCATTER_MIN };

typedef struct {
    int64_t reduction;
    int64_t has_runs; // a pick's columns share their indices, and are contiguous on both sides
    int64_t columns, tile_columns;
    int64_t group_lines;
    int64_t items, items_per_block;
    Picks picks;
} ScatterTiling;
