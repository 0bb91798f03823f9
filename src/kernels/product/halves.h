// Large products of bfloat16, by the instruction that multiplies two steps in each lane. Its sums
// are floats, but it takes subnormal numbers for zero. So an item with a value that is small enough
// to lead to one is summed again in the usual way.
#pragma once

#include "kernels/product/sweep.h"
#include "kernels/simd/lanes.h"

typedef uint16_t ProductHalves __attribute__((vector_size(VECTOR_BYTES), aligned(2)));

KERNEL_INLINE int product_halves_fit(const ProductTiling *tiling) {
    if (LANES != PRODUCT_PANEL)
        return 0;
    const ProductFactor *left = &tiling->left, *right = &tiling->right;
    if (!ELEMENT_IS(left->operand.element, ELEMENT_BFLOAT16) ||
        right->operand.element != ELEMENT_BFLOAT16 || left->depth_stride != 1 ||
        (tiling->depth | tiling->pass_steps) % ((int64_t)2 * LANES) != 0)
        return 0;
    if (right->along_depth)
        return right->depth_stride == 1;
    return right->strip || (right->line_stride == 1 && tiling->columns % LANES == 0);
}

KERNEL_INLINE VFloat product_halves_multiply_add(VFloat sum, __attribute__((unused)) VFloat a,
                                                 __attribute__((unused)) VFloat b) {
#ifdef __AVX512F__
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#else
    __builtin_trap();
#endif
    return sum;
}

// Sets the sign of each half that is not zero but below 2^-56. Products of larger ones, and so
// their sums, are multiples of the least normal float.
KERNEL_INLINE ProductHalves product_halves_tiny(ProductHalves x) {
    ProductHalves size = x & 0x7fff;
    return (size - ((127 - 56) << 7)) & -size;
}

KERNEL_INLINE void product_halves_tile(const ProductTiling *tiling, const ProductSweep *sweep,
                                       int64_t top) {
    const MicroTile tile = PRODUCT_PAIRS_TILE;
    const float *left = sweep->scratch + top * tiling->left_stride;
    const VFloat *right = (const VFloat *)(sweep->scratch + tiling->right_start);
    MicroSums sums;
    micro_clear(tile, sums);

    uint64_t share = (uint64_t)(top / tile.rows * (tiling->pass_steps / PRODUCT_GROUP));
    for (int64_t start = 0; start < sweep->steps; start += PRODUCT_GROUP) {
        ProductShare ahead = product_pairs_share(tiling, sweep->next, share++);
        uint32_t words = (uint32_t)lesser(PRODUCT_GROUP, sweep->steps - start) / 2;
        for (uint32_t word = 0; word < words; word++, left++, right += tile.width) {
            micro_prefetch(ahead.address + word * 2 / 3 * ahead.pace);
            UNROLL
            for (int i = 0; i < tile.rows * tile.width; i++) {
                int row = i / tile.width, vector = i % tile.width;
                sums[row][vector] = product_halves_multiply_add(
                    sums[row][vector], vector_of(left[row * tiling->left_stride]), right[vector]);
            }
        }
    }

    float *to = sweep->scratch + tiling->sums_start + top * tiling->sums_stride + sweep->column;
    micro_flush(tile, sums, micro_totals(to, tiling->sums_stride, sweep->first));
}

// Out of line, so that the tile has every register to itself.
KERNEL_OUTLINE void product_halves_sweep(const ProductTiling *tiling, ProductSweep sweep) {
    for (int64_t top = 0; top < sweep.rows; top += PRODUCT_PAIRS_TILE.rows)
        product_halves_tile(tiling, &sweep, top);
}

// These two return the marks of tiny values. The last row is repeated to complete its tile.
KERNEL_INLINE ProductHalves product_halves_pack_left(const ProductTiling *tiling,
                                                     ProductWindow left, float *scratch) {
    enum { AHEAD = 4 }; // rows
    ProductHalves tiny = {0};
    for (int64_t row = 0; row < round_up(left.lines, PRODUCT_PAIRS_TILE.rows); row++) {
        const char *from = left.origin + lesser(row, left.lines - 1) * left.line_stride;
        ProductHalves *to = (ProductHalves *)(scratch + row * tiling->left_stride);
        for (int64_t i = 0; i < left.depth / 2 / LANES; i++, from += VECTOR_BYTES) {
            product_prefetch(from, AHEAD * left.line_stride);
            to[i] = *(const ProductHalves *)from;
            tiny |= product_halves_tiny(to[i]);
        }
    }
    return tiny;
}

KERNEL_INLINE ProductHalves product_halves_pack_right(const ProductTiling *tiling,
                                                      ProductWindow right,
                                                      const ProductSweep *sweep) {
    int64_t vectors = PRODUCT_PAIRS_TILE.width, width = vectors * LANES, words = right.depth / 2;
    VBits *panel = (VBits *)(sweep->scratch + tiling->right_start);
    if (tiling->right.along_depth) { // the words are there already, and need only transposing
        ProductWindow whole = product_window_lines(right, sweep->column, width);
        whole.element = ELEMENT_FLOAT;
        whole.element_size = whole.depth_stride = 4;
        whole.depth = words;
        product_pack_right(tiling, whole, (ProductPanels){(float *)panel, width, 0, words, width});
    }

    ProductHalves tiny = {0};
    for (int64_t i = 0; i < vectors; i++) {
        // Vectors past the item's last column repeat its first, into totals that nobody reads.
        int64_t column = sweep->column + i * LANES < right.lines ? sweep->column + i * LANES : 0;
        const char *from = right.origin + product_pairs_offset(right, 0, column);
        ProductHalves marks = {0};
        for (int64_t word = 0; word < words; word++) {
            VBits *to = panel + word * vectors + i;
            if (!tiling->right.along_depth) {
                const char *even = from + 2 * word * right.depth_stride;
                *to = (VBits)floats_load(ELEMENT_BFLOAT16, even) >> 16 |
                      (VBits)floats_load(ELEMENT_BFLOAT16, even + right.depth_stride);
            }
            marks |= product_halves_tiny((ProductHalves)*to);
        }
        VInt inside = vector_lane_numbers() < (int32_t)(right.lines - sweep->column - i * LANES);
        tiny |= marks & (ProductHalves)inside;
    }
    return tiny;
}

// Returns whether the totals are good.
KERNEL_INLINE int product_halves_sum(const ProductTiling *tiling, const ProductItem *item) {
    int64_t width = (int64_t)PRODUCT_PAIRS_TILE.width * LANES, pass = tiling->pass_steps;
    for (int64_t step = 0; step < tiling->depth; step += pass) {
        ProductWindow left = product_window_steps(item->left, step, pass);
        ProductWindow right = product_window_steps(item->right, step, pass);
        ProductSweep sweep = {
            .scratch = item->scratch, .rows = left.lines, .steps = left.depth, .first = step == 0};
        ProductHalves tiny = product_halves_pack_left(tiling, left, item->scratch);

        for (; sweep.column < right.lines; sweep.column += width) {
            sweep.next = product_pairs_next(tiling, item, step, sweep.column);
            tiny |= product_halves_pack_right(tiling, right, &sweep);
            if (lanes_any_sign((VInt)((VBits)tiny | (VBits)tiny << 16)))
                return 0;
            product_halves_sweep(tiling, sweep);
        }
    }
    return 1;
}
