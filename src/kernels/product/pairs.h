// Large products by Winograd's inner product (1968), for processors whose adders would otherwise
// idle beside their multipliers:
//
//     a0 * b0 + a1 * b1 = (a0 + b1) * (a1 + b0) - a0 * a1 - b0 * b1
//
// The last two terms belong to one line each, so two steps cost two additions and one multiply-add.
// A third step is taken plainly, and so three steps take the time of two. An item whose results
// turn out not to be accurate (balance.h) is summed again, with every step plain.
#pragma once

#include "kernels/product/balance.h"
#include "kernels/product/halves.h"
#include "kernels/simd/processor.h"

// The rows' records follow the packed rows, and the columns' follow the panel.
KERNEL_INLINE ProductLines product_pairs_lines(float *end, int64_t count) {
    return (ProductLines){end - 3 * count, end - 2 * count, end - count};
}

KERNEL_INLINE ProductLines product_pairs_rows(const ProductTiling *tiling, float *scratch) {
    return product_pairs_lines(scratch + tiling->right_start,
                               tiling->item_rows + PRODUCT_TALLEST_TILE);
}

KERNEL_INLINE ProductLines product_pairs_columns(const ProductTiling *tiling, float *scratch) {
    return product_pairs_lines(scratch + tiling->sums_start, tiling->sums_stride);
}

// Steps 0 and LANES of the rows as a pair, and step 2 * LANES plainly.
KERNEL_INLINE void product_pairs_step(MicroSums sums, const float *left, int64_t stride,
                                      const VFloat *right) {
    const MicroTile tile = PRODUCT_PAIRS_TILE;
    VFloat b[3][MICRO_MOST_WIDTH];
    UNROLL
    for (int i = 0; i < 3 * tile.width; i++)
        b[i / tile.width][i % tile.width] =
            right[i / tile.width * LANES * tile.width + i % tile.width];

    UNROLL
    for (int row = 0; row < tile.rows; row++) {
        const float *a = left + row * stride;
        VFloat first = vector_of(a[0]), second = vector_of(a[LANES]);
        UNROLL
        for (int i = 0; i < tile.width; i++)
            sums[row][i] =
                micro_multiply_add(ELEMENT_FLOAT, sums[row][i], first + b[1][i], second + b[0][i]);
        VFloat third = vector_of(a[(int64_t)2 * LANES]);
        UNROLL
        for (int i = 0; i < tile.width; i++)
            sums[row][i] = micro_multiply_add(ELEMENT_FLOAT, sums[row][i], third, b[2][i]);
    }
}

KERNEL_INLINE void product_pairs_tile(const ProductTiling *tiling, const ProductSweep *sweep,
                                      int64_t top) {
    const MicroTile tile = PRODUCT_PAIRS_TILE;
    ProductLines rows = product_pairs_rows(tiling, sweep->scratch);
    ProductLines columns = product_pairs_columns(tiling, sweep->scratch);
    const float *left = sweep->scratch + top * tiling->left_stride;
    const VFloat *right = (const VFloat *)(sweep->scratch + tiling->right_start);
    float *to = sweep->scratch + tiling->sums_start + top * tiling->sums_stride + sweep->column;

    MicroSums sums;
    UNROLL
    for (int i = 0; i < tile.rows * tile.width; i++) {
        int row = i / tile.width, vector = i % tile.width;
        sums[row][vector] =
            ((const VFloat *)(columns.terms + sweep->column))[vector] + rows.terms[top + row];
    }

    uint64_t share = (uint64_t)(top / tile.rows * (tiling->pass_steps / PRODUCT_GROUP));
    int64_t step = 0;
    for (; step < sweep->groups * PRODUCT_GROUP; step += (int64_t)3 * LANES) {
        ProductShare ahead = product_pairs_share(tiling, sweep->next, share++);
        MICRO_UNROLL_BY(MICRO_UNROLL)
        for (int64_t i = step; i < step + LANES; i++, ahead.address += ahead.pace) {
            micro_prefetch(ahead.address);
            product_pairs_step(sums, left + i, tiling->left_stride, right + i * tile.width);
        }
    }

    MicroOperands operands;
    micro_set_rows(tile, &operands, left, tiling->left_stride, 0);
    while (step < sweep->steps) {
        ProductShare ahead = product_pairs_share(tiling, sweep->next, share++);
        for (int64_t end = lesser(step + PRODUCT_GROUP, sweep->steps); step < end; step++) {
            micro_prefetch(ahead.address + (uint64_t)(end - 1 - step) / 3 * ahead.pace);
            micro_step(tile, sums, operands.rows, step, right + step * tile.width);
        }
    }

    MicroTotals totals = micro_totals(to, tiling->sums_stride, sweep->first);
    UNROLL
    for (int i = 0; i < tile.rows * tile.width; i++) {
        int row = i / tile.width, vector = i % tile.width;
        VFloat sum = sums[row][vector] * ((const VFloat *)(columns.units + sweep->column))[vector];
        ((VFloat *)(to + row * totals.to_stride))[vector] =
            ((const VFloat *)(totals.from + row * totals.from_stride))[vector] +
            sum * rows.units[top + row];
    }
}

// Out of line, so that the tile has every register to itself.
KERNEL_OUTLINE void product_pairs_sweep(const ProductTiling *tiling, ProductSweep sweep) {
    for (int64_t top = 0; top < sweep.rows; top += PRODUCT_PAIRS_TILE.rows)
        product_pairs_tile(tiling, &sweep, top);
}

// Rows of zeros complete the last tile.
KERNEL_INLINE void product_pairs_pack_left(const ProductTiling *tiling, ProductWindow left,
                                           const ProductSweep *sweep) {
    enum { AHEAD = 4 }; // rows
    int64_t height = round_up(left.lines, PRODUCT_PAIRS_TILE.rows);
    if (!tiling->left_in_place)
        product_pack_left(tiling, left, left.lines, sweep->scratch);
    for (int64_t row = 0; row < height; row++) {
        float *to = sweep->scratch + row * tiling->left_stride;
        const float *from = to;
        if (row >= left.lines) {
            __builtin_memset(to, 0, (uint64_t)left.depth * 4);
        } else if (tiling->left_in_place) {
            from = (const float *)(left.origin + row * left.line_stride);
            for (int64_t i = 0; i < left.depth * 4; i += PRODUCT_CACHE_LINE)
                product_prefetch((const char *)from, AHEAD * left.line_stride + i);
        }
        product_balance_row(from, to, left.depth, sweep->groups,
                            product_pairs_rows(tiling, sweep->scratch), row);
    }
}

KERNEL_INLINE void product_pairs_pack_right(const ProductTiling *tiling, ProductWindow right,
                                            const ProductSweep *sweep) {
    int64_t vectors = PRODUCT_PAIRS_TILE.width, width = vectors * LANES;
    float *panel = sweep->scratch + tiling->right_start;
    if (!right.strip)
        product_pack_right(tiling, product_window_lines(right, sweep->column, width),
                           (ProductPanels){panel, width, 0, right.depth, width});

    for (int64_t i = 0; i < vectors; i++) {
        VFloat *to = (VFloat *)panel + i;
        int64_t column = sweep->column + i * LANES;
        ProductLines columns = product_pairs_columns(tiling, sweep->scratch);
        if (!right.strip) {
            product_balance_columns(ELEMENT_FLOAT, (const char *)to, width * 4, to, vectors,
                                    right.depth, sweep->groups, columns, column);
            continue;
        }
        // Vectors past the item's last column repeat its first, into totals that nobody reads.
        int64_t offset = product_pairs_offset(right, 0, column < right.lines ? column : 0);
        product_balance_columns(right.element, right.origin + offset, right.depth_stride, to,
                                vectors, right.depth, sweep->groups, columns, column);
    }
}

KERNEL_INLINE void product_pairs_sum(const ProductTiling *tiling, const ProductItem *item,
                                     int pairs) {
    int64_t width = (int64_t)PRODUCT_PAIRS_TILE.width * LANES, pass = tiling->pass_steps;
    for (int64_t step = 0; step < tiling->depth; step += pass) {
        ProductWindow left = product_window_steps(item->left, step, pass);
        ProductWindow right = product_window_steps(item->right, step, pass);
        if (tiling->depth % pass == 0) // for the compiler to see
            left.depth = right.depth = pass;
        ProductSweep sweep = {.scratch = item->scratch,
                              .rows = left.lines,
                              .steps = left.depth,
                              .groups = pairs ? left.depth / PRODUCT_GROUP : 0,
                              .first = step == 0};
        product_pairs_pack_left(tiling, left, &sweep);

        for (; sweep.column < right.lines; sweep.column += width) {
            sweep.next = product_pairs_next(tiling, item, step, sweep.column);
            product_pairs_pack_right(tiling, right, &sweep);
            product_pairs_sweep(tiling, sweep);
        }
    }
}

// Sums the item by the quickest way that the processor has. Returns whether the totals are good.
KERNEL_INLINE int product_pairs_try(const ProductTiling *tiling, const ProductItem *item,
                                    int quickly) {
    if (product_halves_fit(tiling)) {
        if (quickly && processor_has(PROCESSOR_BFLOAT16))
            return product_halves_sum(tiling, item);
        quickly = 0;
    }

    ProductLines rows = product_pairs_rows(tiling, item->scratch);
    ProductLines columns = product_pairs_columns(tiling, item->scratch);
    __builtin_memset(rows.peaks, 0, (uint64_t)(tiling->item_rows + PRODUCT_TALLEST_TILE) * 4);
    __builtin_memset(columns.peaks, 0, (uint64_t)tiling->sums_stride * 4);
    // Only for packed weights. Two activations may hold exact zeros or ones that callers rely on.
    int pairs = quickly && item->right.strip && processor_has(PROCESSOR_SPARE_ADDERS);
    product_pairs_sum(tiling, item, pairs);
    return !pairs ||
           product_balance_held(item->scratch + tiling->sums_start, tiling->sums_stride,
                                tiling->depth, rows, item->left.lines, columns, item->right.lines);
}

KERNEL_INLINE void product_pairs(const ProductTiling *tiling, const ProductItem *item) {
    for (int quickly = 1; !product_pairs_try(tiling, item, quickly);)
        quickly = 0;
    product_store(tiling, item, item->scratch + tiling->sums_start, 0, item->left.lines);
}
