// Matrix products: result[row, column] is the sum over the depth of left[row, :] * right[column,
// :], and an epilogue applies a bias, a scale or a fusion to it.
//
// Kernels multiply 32-bit words. A word is one float, or two int8 of consecutive depths widened to
// 16 bits each; a step is the depth of one word. So floats and integers share every loop.
#pragma once

#include "kernels/expression/epilogue_plan.h"

// The methods.
#define PRODUCT_PACKED 0 // both factors are copied into cache-sized panels: any size and layout
#define PRODUCT_STREAM 1 // few rows; the right factor is read in place, across its columns
#define PRODUCT_DOTS 2   // few rows; the right factor is read in place, along its depth
#define PRODUCT_PANELS \
    3                   // any rows; the right factor was packed ahead of time, and is read in place
#define PRODUCT_PAIRS 4 // large and floating: both factors are scaled, and steps summed in pairs

enum {
    PRODUCT_CACHE_LINE = 64,
    PRODUCT_PANEL = 16, // columns in a panel of a packed factor
    PRODUCT_GROUP = 48, // steps: a vector of pairs, and one of plain steps
    MICRO_MOST_ROWS = 12,
    MICRO_MOST_WIDTH = 8,
    MICRO_CHAIN = 256, // steps
    // The fallback has register tiles of its own, so scratch has room for the largest of any
    // target.
    PRODUCT_TALLEST_TILE = MICRO_MOST_ROWS,
    PRODUCT_WIDEST_TILE = 64,
};

// The code that a static kernel needs: the bits of its macro PRODUCT_FEATURES.
enum {
    PRODUCT_FLOATS = 1 << 0,
    PRODUCT_LEFT_COPY = 1 << 1,
    PRODUCT_LEFT_TRANSPOSE = 1 << 2,
    PRODUCT_RIGHT_COPY = 1 << 3,
    PRODUCT_RIGHT_TRANSPOSE = 1 << 4,
    PRODUCT_LEFT_GATHER = 1 << 5, // some vectors are partial or strided
    PRODUCT_RIGHT_GATHER = 1 << 6,
    PRODUCT_RESULT_SCATTER = 1 << 7,
    PRODUCT_BATCH = 1 << 8,
    PRODUCT_FACTOR_STRIPS = 1 << 9,
    PRODUCT_RESULT_STRIPS = 1 << 10,
    PRODUCT_SHORT_TILES = 1 << 11, // some tiles of panels have one row fewer
    PRODUCT_WIDENS = 1 << 12,      // 16-bit panels are widened once, for all the rows
    PRODUCT_PREFETCHES = 1 << 13,  // the next panels are fetched while these are multiplied
    PRODUCT_NARROW_END = 1 << 14,  // the last columns of panels take tiles of half the width
    PRODUCT_RESIDENT = 1 << 15,    // all the panels stay in the cache, and an item is one tile tall
};

// FRACTAL_NZ cuts one axis of a matrix into strips, within which that axis is contiguous. Its
// stride then holds only from the start of one strip to that of another, where items and passes
// begin.

// A line is a row of the left factor, or a column of the right one.
typedef struct {
    Operand operand; // strided over the batch
    int64_t line_stride, depth_stride;
    int64_t along_depth; // whether vectors are loaded along the depth, or else across the lines
    int64_t strip;       // the width of the strips that cut that same axis, or 0
} ProductFactor;

// An item is one rectangle of one matrix of the result. It is summed in passes over the depth.
typedef struct {
    int64_t method;
    int64_t rows, columns, depth;
    int64_t item_rows, item_columns, items, items_per_block;
    int64_t pass_steps;
    int64_t group_rows;    // packed: how many rows of the left factor are packed at once
    int64_t left_in_place; // packed, panels: whole groups of the left factor need no packing
    int64_t sums_in_place; // packed, panels: whole groups are summed in the result
    int64_t stream_steps;  // stream: how many steps of the right factor are read side by side
    // 0 for none. Skinny: how many bytes ahead the right factor is prefetched. Packed: how many
    // bytes of each row of the next group are, while a panel is multiplied.
    int64_t prefetch;
    // Scratch, in words: the packed left factor, then the packed right one, then the sums.
    int64_t left_stride, right_start, sums_start, sums_stride;
    int64_t result_strip, padded_rows; // of a result whose columns are cut into strips, or 0
    Nest batch;
    ProductFactor left, right;
    EpilogueMatrix result;
    Epilogue epilogue; // all zeros if the sums are stored as they are
} ProductTiling;
