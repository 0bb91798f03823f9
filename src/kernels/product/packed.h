// Products of any size and layout. In each pass the right factor is packed once and stays in the
// second-level cache, while a few rows of the left one at a time sweep over it from the first.
#pragma once

#include "kernels/product/store.h"

// A group of rows in one pass.
typedef struct {
    const float *left; // its words
    int64_t left_stride;
    const char *source; // the same rows in the left factor
    int64_t rows;       // a whole number of tiles
    int64_t lines;      // those of them that are not padding
    float *totals;
    int64_t totals_stride;
    int first; // in the first pass, the totals are not yet set
} ProductGroup;

// Fetches one panel's share of the next group's rows, so that memory works while the tiles do.
KERNEL_INLINE void product_packed_prefetch(const ProductTiling *tiling, const char *source,
                                           int64_t panel) {
    int64_t stride = tiling->left.line_stride * tiling->left.operand.element_size;
    for (int64_t i = 0; i < tiling->prefetch; i += PRODUCT_CACHE_LINE)
        for (int row = 0; row < PRODUCT_TILE_ROWS; row++)
            product_prefetch(source,
                             (tiling->group_rows + row) * stride + panel * tiling->prefetch + i);
}

KERNEL_INLINE void product_packed_tile(int64_t element, const ProductGroup *group, int64_t row,
                                       const VFloat *right, int64_t steps, MicroTotals totals) {
    const MicroTile tile = {PRODUCT_TILE_ROWS, PRODUCT_PACKED_WIDTH, element, 0};
    MicroOperands operands;
    micro_set_rows(tile, &operands, group->left + row * group->left_stride, group->left_stride, 0);
    micro_set_panel(tile, &operands, right);

    MicroSums sums;
    micro_clear(tile, sums);
    micro_accumulate(tile, sums, &operands, steps);
    micro_flush(tile, sums, totals);
}

// Multiplies a group by all the panels. Out of line, so that the tile has every register to itself.
KERNEL_OUTLINE void product_packed_group(const ProductTiling *tiling, const ProductGroup *group,
                                         const ProductPanels *right) {
    int64_t stride = tiling->sums_in_place ? group->totals_stride : tiling->sums_stride;
    for (int64_t row = 0; row < group->lines; row += PRODUCT_TILE_ROWS) {
        const VFloat *panel = (const VFloat *)right->words;
        for (int64_t i = 0; i < right->columns; i += right->width) {
            float *to = group->totals + row * stride + i;
            MicroTotals totals = micro_totals(to, stride, group->first);
#ifndef PRODUCT_METHOD
            // The fallback's tiles need not divide a group. Rows of padding would then add to the
            // next group's totals, and 0 times infinity is NaN.
            totals.spare_rows = greater(0, row + PRODUCT_TILE_ROWS - group->lines);
#endif
            for (int j = 0; j < PRODUCT_TILE_ROWS; j++)
                product_prefetch((const char *)to, (j * stride + right->width) * 4 - 1);
            product_packed_prefetch(tiling, group->source, i / LANES / PRODUCT_PACKED_WIDTH);
            if (PRODUCT_IS_INTEGER(tiling->left.operand.element))
                product_packed_tile(ELEMENT_INT8, group, row, panel, right->rows, totals);
            else
                product_packed_tile(ELEMENT_FLOAT, group, row, panel, right->rows, totals);
            panel += right->panel_stride / LANES;
        }
    }
}

// Sweeps the item's rows over one pass's panels. The last pass stores each group while it is hot.
KERNEL_INLINE void product_packed_pass(const ProductTiling *tiling, const ProductItem *item,
                                       ProductWindow left, const ProductPanels *right, int first,
                                       int last) {
    for (int64_t row = 0; row < left.lines; row += tiling->group_rows) {
        ProductWindow source = product_window_lines(left, row, tiling->group_rows);
        int64_t totals = tiling->sums_start + (first && last ? 0 : row * tiling->sums_stride);
        ProductGroup group = {.left = item->scratch,
                              .left_stride = tiling->left_stride,
                              .source = source.origin,
                              .rows = round_up(source.lines, PRODUCT_TILE_ROWS),
                              .lines = source.lines,
                              .totals = item->scratch + totals,
                              .totals_stride = tiling->sums_stride,
                              .first = first};
        int whole = group.rows == source.lines, in_place = tiling->sums_in_place && whole;
#ifndef PRODUCT_METHOD
        // The fallback's tiles need not divide an item, and would then write beyond it.
        in_place = in_place && right->columns == item->right.lines;
#endif
        if (in_place) {
            group.totals = (float *)product_result_at(tiling, item, item->row + row, item->column);
            group.totals_stride = tiling->result.row_stride;
        }
        if (tiling->left_in_place && whole) {
            group.left = (const float *)source.origin;
            group.left_stride = tiling->left.line_stride;
        } else {
            product_pack_left(tiling, source, group.rows, item->scratch);
        }
        product_packed_group(tiling, &group, right);
        if (last && !in_place)
            product_store(tiling, item, group.totals, row, source.lines);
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
