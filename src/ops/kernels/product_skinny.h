// Products with few rows, where packing the right factor would cost as much as using it. It is read
// once, in the order that it has in memory, and widened in registers.
#pragma once

#include "product_store.h"

// One pass: `left` is packed, and `totals` takes the sums.
typedef struct {
    const float *left;
    int64_t rows; // a whole number of tiles
    ProductWindow right;
    float *totals;
} ProductPass;

// A tile of outer products over a few steps. It prefetches the same columns of the next few.
KERNEL_INLINE void product_stream_tile(const ProductTiling *tiling, ProductTile tile,
                                       int64_t element, const float *left, ProductWindow right,
                                       int64_t steps, float *totals) {
    int64_t step_stride = right.depth_stride * PRODUCT_STEP_DEPTH(element);
    const char *from = right.origin;
    ProductSums sums;
    product_tile_clear(tile, sums);
    PRODUCT_UNROLL_BY(PRODUCT_UNROLL)
    for (int64_t step = 0; step < steps; step++, from += step_stride) {
        VFloat vectors[PRODUCT_TILE_WIDTH];
        UNROLL
        for (int64_t i = 0; i < tile.width; i++)
            vectors[i] = product_load_lines(element, from + i * LANES * right.element_size,
                                            right.depth_stride);
        for (int i = 0; tiling->prefetch && i < PRODUCT_STEP_DEPTH(element); i++)
            product_prefetch(from, tiling->prefetch + i * right.depth_stride);
        product_tile_step(tile, element, sums, left + step, tiling->left_stride, vectors);
    }
    int64_t stride = tiling->sums_stride;
    product_tile_flush(tile, element, sums, (ProductTotals){totals, totals, stride, stride});
}

// A last, partial tile moves back to end at the last column, and so never reads past it. The
// lowering sees to it that the factor is wide enough, and that integers have whole steps.
KERNEL_INLINE void product_stream(const ProductTiling *tiling, ProductTile tile, int64_t element,
                                  ProductPass pass) {
    int64_t width = (int64_t)tile.width * LANES, steps = product_step_count(pass.right);
    for (int64_t step = 0; step < steps; step += tiling->stream_steps) {
        ProductWindow band = product_window_steps(pass.right, step, tiling->stream_steps);
        // The compiler sees that the count is constant, if all bands are alike.
        int alike = tiling->depth % (tiling->stream_steps * PRODUCT_STEP_DEPTH(element)) == 0;
        int64_t count = alike ? tiling->stream_steps : product_step_count(band);
        for (int64_t column = 0; column < band.lines; column += width) {
            ProductWindow right =
                product_window_lines(band, lesser(column, band.lines - width), width);
            for (int64_t row = 0; row < pass.rows; row += tile.rows)
                product_stream_tile(tiling, tile, element,
                                    pass.left + row * tiling->left_stride + step, right, count,
                                    pass.totals + row * tiling->sums_stride + column);
        }
    }
}

// Puts the sums of a tile that was moved back where they belong.
KERNEL_INLINE void product_stream_realign(const ProductTiling *tiling, ProductTile tile,
                                          const ProductItem *item, float *totals) {
    int64_t width = (int64_t)tile.width * LANES, rest = item->right.lines % width;
    totals += item->right.lines - rest;
    for (int64_t row = 0; row < item->left.lines; row++, totals += tiling->sums_stride)
        for (int64_t i = 0; i < rest; i += LANES)
            *(VFloat *)(totals + i) = *(const ProductUnaligned *)(totals + i + width - rest);
}

KERNEL_INLINE void product_dots_step(ProductTile tile, int64_t element, ProductSums sums,
                                     const float *left, int64_t left_stride, const VFloat *right) {
    UNROLL
    for (int row = 0; row < tile.rows; row++) {
        VFloat words = *(const VFloat *)(left + row * left_stride);
        UNROLL
        for (int i = 0; i < tile.width; i++)
            sums[row][i] = product_multiply_add(element, sums[row][i], words, right[i]);
    }
}

// Adds up the lanes of each sum, into `totals`.
KERNEL_INLINE void product_dots_flush(ProductTile tile, int64_t element, ProductSums sums,
                                      float *totals, int64_t stride) {
    // The loops below are not worth unrolling, but must not force the sums themselves into memory.
    ProductSums copy;
    UNROLL
    for (int i = 0; i < tile.rows * tile.width; i++)
        copy[i / tile.width][i % tile.width] = sums[i / tile.width][i % tile.width];
    for (int row = 0; row < tile.rows; row++) {
        for (int i = 0; i < tile.width; i++) {
            VFloat x = copy[row][i];
#define PRODUCT_COMBINE(a, b) product_add(element, a, b)
            VECTOR_FOLD(x, PRODUCT_COMBINE);
            float *to = totals + row * stride + i;
            *to = product_add(element, x, vector_of(*to))[0];
        }
    }
}

// A tile of dot products. Columns past the last repeat it, into totals that nobody reads.
KERNEL_INLINE void product_dots_tile(const ProductTiling *tiling, ProductTile tile, int64_t element,
                                     const float *left, ProductWindow right, float *totals) {
    int64_t step_size = right.element_size * PRODUCT_STEP_DEPTH(element), step = 0;
    int64_t whole_steps = right.depth / PRODUCT_STEP_DEPTH(element);
    VFloat vectors[PRODUCT_TILE_WIDTH];
    ProductSums sums;
    product_tile_clear(tile, sums);
    PRODUCT_UNROLL_BY(PRODUCT_UNROLL)
    for (; step + LANES <= whole_steps; step += LANES) {
        UNROLL
        for (int i = 0; i < tile.width; i++) {
            const char *from = right.origin + lesser(i, right.lines - 1) * right.line_stride;
            vectors[i] = product_load_steps(element, from + step * step_size);
            if (tiling->prefetch)
                product_prefetch(from + step * step_size, tiling->prefetch);
        }
        product_dots_step(tile, element, sums, left + step, tiling->left_stride, vectors);
    }
    if (PRODUCT_HAS(PRODUCT_RIGHT_GATHER) && step < product_step_count(right)) {
        UNROLL
        for (int i = 0; i < tile.width; i++)
            vectors[i] = product_read_steps(right, 1, i, step);
        product_dots_step(tile, element, sums, left + step, tiling->left_stride, vectors);
    }
    product_dots_flush(tile, element, sums, totals, tiling->sums_stride);
}

KERNEL_INLINE void product_dots(const ProductTiling *tiling, ProductTile tile, int64_t element,
                                ProductPass pass) {
    for (int64_t column = 0; column < pass.right.lines; column += tile.width)
        for (int64_t row = 0; row < pass.rows; row += tile.rows)
            product_dots_tile(tiling, tile, element, pass.left + row * tiling->left_stride,
                              product_window_lines(pass.right, column, tile.width),
                              pass.totals + row * tiling->sums_stride + column);
}

#ifdef PRODUCT_METHOD

KERNEL_INLINE ProductTile product_skinny_tile(__attribute__((unused)) const ProductTiling *tiling) {
    return (ProductTile){PRODUCT_TILE_ROWS, PRODUCT_TILE_WIDTH};
}

KERNEL_INLINE void product_skinny_pass(const ProductTiling *tiling, ProductPass pass) {
    if (PRODUCT_METHOD == PRODUCT_STREAM)
        product_stream(tiling, product_skinny_tile(tiling), pass.right.element, pass);
    else
        product_dots(tiling, product_skinny_tile(tiling), pass.right.element, pass);
}

#else // The fallback picks among loops that are compiled for a constant tile and element.

KERNEL_INLINE ProductTile product_skinny_tile(const ProductTiling *tiling) {
    return tiling->rows <= 2 ? (ProductTile){1, 4} : (ProductTile){4, 2};
}

KERNEL_INLINE void product_skinny_pass_of(const ProductTiling *tiling, int64_t element,
                                          ProductPass pass) {
    int single = product_skinny_tile(tiling).rows == 1;
    pass.right.element = element;
    pass.right.element_size = element == ELEMENT_INT8 ? 1 : floats_size(element);
    if (tiling->method == PRODUCT_STREAM && single)
        product_stream(tiling, (ProductTile){1, 4}, element, pass);
    else if (tiling->method == PRODUCT_STREAM)
        product_stream(tiling, (ProductTile){4, 2}, element, pass);
    else if (single)
        product_dots(tiling, (ProductTile){1, 4}, element, pass);
    else
        product_dots(tiling, (ProductTile){4, 2}, element, pass);
}

KERNEL_OUTLINE void product_skinny_pass(const ProductTiling *tiling, ProductPass pass) {
    switch (pass.right.element) {
    case ELEMENT_INT8: product_skinny_pass_of(tiling, ELEMENT_INT8, pass); break;
    case ELEMENT_FLOAT16: product_skinny_pass_of(tiling, ELEMENT_FLOAT16, pass); break;
    case ELEMENT_BFLOAT16: product_skinny_pass_of(tiling, ELEMENT_BFLOAT16, pass); break;
    default: product_skinny_pass_of(tiling, ELEMENT_FLOAT, pass);
    }
}

#endif

KERNEL_INLINE void product_skinny(const ProductTiling *tiling, const ProductItem *item) {
    ProductTile tile = product_skinny_tile(tiling);
    int64_t rows = round_up(item->left.lines, tile.rows), pass = tiling->pass_steps;
    float *totals = item->scratch + tiling->sums_start;
    __builtin_memset(totals, 0, rows * tiling->sums_stride * 4);
    for (int64_t step = 0; step < product_step_count(item->left); step += pass) {
        ProductWindow right = product_window_steps(item->right, step, pass);
        product_pack_left(tiling, product_window_steps(item->left, step, pass), rows,
                          item->scratch);
        product_skinny_pass(tiling, (ProductPass){item->scratch, rows, right, totals});
    }
    if (PRODUCT_HAS(PRODUCT_RIGHT_GATHER) && tiling->method == PRODUCT_STREAM)
        product_stream_realign(tiling, tile, item, totals);
    product_store(tiling, item, totals, 0, item->left.lines);
}
