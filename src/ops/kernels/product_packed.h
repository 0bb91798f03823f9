// Products of any size and layout. In each pass the right factor is packed once and stays in the
// second-level cache, while a few rows of the left one at a time sweep over it from the first.
#pragma once

#include "product_store.h"

// The rows of the left factor that the next group will want, which the tiles prefetch as they go.
typedef struct {
    const char *origin;
    int64_t distance, line_stride, step_stride;
} ProductAhead;

enum { PRODUCT_PREFETCH_STEPS = 16 }; // a cache line of floats

KERNEL_INLINE void product_packed_tile(ProductTile tile, int64_t element, const float *left,
                                       int64_t left_stride, const VFloat *right, int64_t steps,
                                       ProductAhead ahead, float *totals, int64_t totals_stride) {
    ProductSums sums;
    product_tile_clear(tile, sums);
    for (int64_t step = 0; step < steps;) {
        int64_t distance = ahead.distance + step * ahead.step_stride;
        for (int row = 0; row < tile.rows; row++, distance += ahead.line_stride)
            product_prefetch(ahead.origin, distance);
        int64_t end = lesser(steps, step + PRODUCT_PREFETCH_STEPS);
        PRODUCT_UNROLL_BY(PRODUCT_UNROLL)
        for (; step < end; step++, right += tile.width)
            product_tile_step(tile, element, sums, left + step, left_stride, right);
    }
    product_tile_flush(tile, element, sums, totals, totals_stride);
}

// Adds a group of rows, times all the panels, to `totals`. Out of line, so that the tile has every
// register to itself.
static __attribute__((noinline)) void product_packed_group(const ProductTiling *tiling,
                                                           const float *left, int64_t left_stride,
                                                           int64_t rows, const ProductPanels *right,
                                                           ProductAhead ahead, float *totals) {
    const ProductTile tile = {PRODUCT_TILE_ROWS, PRODUCT_PACKED_WIDTH};
    int64_t stride = tiling->sums_stride;
    for (int64_t row = 0; row < rows; row += tile.rows) {
        const float *panel = right->words, *from = left + row * left_stride;
        for (int64_t i = 0; i < right->columns; i += right->width, panel += right->panel_stride) {
            float *to = totals + row * stride + i;
            if (PRODUCT_IS_INTEGER(tiling->left.operand.element))
                product_packed_tile(tile, ELEMENT_INT8, from, left_stride, (const VFloat *)panel,
                                    right->rows, ahead, to, stride);
            else
                product_packed_tile(tile, ELEMENT_FLOAT, from, left_stride, (const VFloat *)panel,
                                    right->rows, ahead, to, stride);
        }
    }
}

KERNEL_INLINE ProductAhead product_packed_ahead(const ProductTiling *tiling, ProductWindow group) {
    int64_t step_stride = group.depth_stride * PRODUCT_STEP_DEPTH(group.element);
    return (ProductAhead){group.origin, tiling->group_rows * group.line_stride, group.line_stride,
                          tiling->left.along_depth ? step_stride : 0};
}

// Sweeps the item's rows over one pass's panels. The last pass stores each group while it is hot.
KERNEL_INLINE void product_packed_pass(const ProductTiling *tiling, const ProductItem *item,
                                       ProductWindow left, const ProductPanels *right, int first,
                                       int last) {
    for (int64_t row = 0; row < left.lines; row += tiling->group_rows) {
        ProductWindow group = product_window_lines(left, row, tiling->group_rows);
        int64_t rows = round_up(group.lines, PRODUCT_TILE_ROWS);
        float *totals = item->scratch + tiling->sums_start;
        totals += first && last ? 0 : row * tiling->sums_stride;
        if (first)
            __builtin_memset(totals, 0, rows * tiling->sums_stride * 4);
        int in_place = tiling->left_in_place && rows == group.lines;
        if (!in_place)
            product_pack_left(tiling, group, rows, item->scratch);
        product_packed_group(tiling, in_place ? (const float *)group.origin : item->scratch,
                             in_place ? tiling->left.line_stride : tiling->left_stride, rows, right,
                             product_packed_ahead(tiling, group), totals);
        if (last)
            product_store(tiling, item, totals, row, group.lines);
    }
}

KERNEL_INLINE void product_packed(const ProductTiling *tiling, const ProductItem *item) {
    int64_t width = (int64_t)PRODUCT_PACKED_WIDTH * LANES, pass = tiling->pass_steps;
    int64_t steps = product_step_count(item->left), step = 0;
    do {
        ProductWindow right = product_window_steps(item->right, step, pass);
        // The spare row keeps the panels from sharing cache sets.
        ProductPanels panels = {item->scratch + tiling->right_start, width, (pass + 1) * width,
                                product_step_count(right), round_up(right.lines, width)};
        product_pack_right(tiling, right, panels);
        product_packed_pass(tiling, item, product_window_steps(item->left, step, pass), &panels,
                            step == 0, step + pass >= steps);
    } while ((step += pass) < steps);
}
