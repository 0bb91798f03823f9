// Products with few rows, where packing the right factor would cost as much as using it. It is read
// once, in the order that it has in memory, and widened in registers.
#pragma once

#include "kernels/product/store.h"

// The shape of a register tile. It must be constant where it is used.
typedef struct {
    int rows, width; // the width is in vectors, or for dot products in columns
} ProductTile;

// The spare row serves dot products of a single row.
typedef VFloat ProductSums[PRODUCT_TILE_ROWS + 1][PRODUCT_TILE_WIDTH];

// One pass: `left` is packed, and `totals` takes the sums.
typedef struct {
    float *left;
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
    const MicroTile micro = {tile.rows, tile.width, element, 0};
    MicroOperands operands;
    micro_set_rows(micro, &operands, left, tiling->left_stride, 0);

    MicroSums sums;
    micro_clear(micro, sums);
    MICRO_UNROLL_BY(MICRO_UNROLL)
    for (int64_t step = 0; step < steps; step++, from += step_stride) {
        VFloat vectors[PRODUCT_TILE_WIDTH];
        UNROLL
        for (int64_t i = 0; i < tile.width; i++)
            vectors[i] = product_load_lines(element, from + i * LANES * right.element_size,
                                            right.depth_stride);
        for (int i = 0; tiling->prefetch && i < PRODUCT_STEP_DEPTH(element); i++)
            for (int64_t j = 0; j < tile.width * right.element_size * LANES;
                 j += PRODUCT_CACHE_LINE)
                product_prefetch(from, tiling->prefetch + i * right.depth_stride + j);
        micro_step(micro, sums, operands.rows, step, vectors);
    }
    micro_flush(micro, sums, micro_totals(totals, tiling->sums_stride, 0));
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
            *(VFloat *)(totals + i) = *(const MicroUnaligned *)(totals + i + width - rest);
}

KERNEL_INLINE void product_dots_step(ProductTile tile, int64_t element, ProductSums sums,
                                     const float *left, int64_t left_stride, const VFloat *right) {
    UNROLL
    for (int row = 0; row < tile.rows; row++) {
        VFloat words = *(const VFloat *)(left + row * left_stride);
        UNROLL
        for (int i = 0; i < tile.width; i++)
            sums[row][i] = micro_multiply_add(element, sums[row][i], words, right[i]);
    }
}

KERNEL_INLINE VFloat product_zip_add(int64_t element, VFloat a, VFloat b) {
    product_zip(&a, &b);
    return micro_add(element, a, b);
}

// Adds up the lanes of each sum, into `totals`: a row's four at once, with zeros for any it lacks.
KERNEL_INLINE void product_dots_flush(ProductTile tile, int64_t element, ProductSums sums,
                                      float *totals, int64_t stride) {
    typedef float Quad __attribute__((vector_size(16), aligned(4)));
    // The loop below is not worth unrolling, but must not force the sums themselves into memory.
    ProductSums copy;
    UNROLL
    for (int i = 0; i < tile.rows * tile.width; i++)
        copy[i / tile.width][i % tile.width] = sums[i / tile.width][i % tile.width];
    for (int row = 0; row < tile.rows; row++, totals += stride) {
#define PRODUCT_SUM(i) ((i) < tile.width ? copy[row][(i) % PRODUCT_TILE_WIDTH] : (VFloat){0})
        VFloat x =
            product_zip_add(element, product_zip_add(element, PRODUCT_SUM(0), PRODUCT_SUM(2)),
                            product_zip_add(element, PRODUCT_SUM(1), PRODUCT_SUM(3)));
        if (LANES > 8)
            x = micro_add(element, x, SHUFFLE(x, x, EACH_LANE(LANE_XOR, 8 % LANES)));
        if (LANES > 4)
            x = micro_add(element, x, SHUFFLE(x, x, EACH_LANE(LANE_XOR, 4 % LANES)));
        x = micro_add(element, x, (VFloat){totals[0], totals[1], totals[2], totals[3]});
        *(Quad *)totals = (Quad){x[0], x[1], x[2], x[3]};
    }
}

// A vector of bfloat16 widens most cheaply into its even and its odd elements. So dot products
// take the steps of each double vector in that order, and the left factor is sorted to match.
#define PRODUCT_DOTS_HALVES(element) (ELEMENT_IS(element, ELEMENT_BFLOAT16) ? 2 : 1)
#define PRODUCT_ALTERNATE(lane, half) (2 * (lane) + (half))

KERNEL_INLINE void product_dots_sort(const ProductTiling *tiling, ProductPass pass) {
    for (int64_t row = 0; row < pass.rows; row++) {
        VFloat *words = (VFloat *)(pass.left + row * tiling->left_stride);
        for (int64_t i = 0; i + 1 < pass.right.depth / LANES; i += 2) {
            VFloat even = SHUFFLE(words[i], words[i + 1], EACH_LANE(PRODUCT_ALTERNATE, 0));
            words[i + 1] = SHUFFLE(words[i], words[i + 1], EACH_LANE(PRODUCT_ALTERNATE, 1));
            words[i] = even;
        }
    }
}

KERNEL_INLINE VFloat product_dots_load(int64_t element, const char *from, int half) {
    if (PRODUCT_DOTS_HALVES(element) == 1)
        return product_load_steps(element, from);
    VFloat x;
#if VECTOR_BYTES == 32 && (PRODUCT_TILE_ROWS + 2) * PRODUCT_TILE_WIDTH > 14
    // A large tile has no register to keep the pairs, or the mask.
    static const VBits mask = {EACH_LANE(LANE_SAME, 0xffff0000)};
    if (half)
        __asm__("vmovups %1, %0\n\tvpand %2, %0, %0"
                : "=x"(x)
                : "m"(*(const MicroUnaligned *)from), "m"(mask));
    else
        __asm__("vmovups %1, %0\n\tvpslld $16, %0, %0"
                : "=x"(x)
                : "m"(*(const MicroUnaligned *)from));
#else
    __builtin_memcpy(&x, from, sizeof x);
    x = (VFloat)(half ? (VBits)x & 0xffff0000 : (VBits)x << 16);
#endif
    return x;
}

// The whole vectors of a tile. Returns how many steps those are. Columns past the last repeat it,
// into totals that nobody reads.
KERNEL_INLINE int64_t product_dots_sweep(const ProductTiling *tiling, ProductTile tile,
                                         int64_t element, ProductSums sums, const float *left,
                                         ProductWindow right, int64_t turn) {
    int64_t step_size = right.element_size * PRODUCT_STEP_DEPTH(element);
    int halves = PRODUCT_DOTS_HALVES(element);
    int64_t unit = (int64_t)halves * LANES;
    int64_t steps = right.depth / PRODUCT_STEP_DEPTH(element) / unit * unit;
    // The next columns usually follow these, so one stream fetches them, a share in each turn.
    int64_t pace =
        divide_up(tile.width * unit * step_size, divide_up(tiling->item_rows, tile.rows));
    int64_t ahead = tiling->prefetch + turn * pace * (steps / unit);
    MICRO_UNROLL_BY(MICRO_UNROLL)
    for (int64_t step = 0; step < steps; step += unit, ahead += pace) {
        UNROLL
        for (int half = 0; half < halves; half++) {
            VFloat vectors[PRODUCT_TILE_WIDTH];
            UNROLL
            for (int i = 0; i < tile.width; i++) {
                const char *from = right.origin + lesser(i, right.lines - 1) * right.line_stride;
                vectors[i] = product_dots_load(element, from + step * step_size, half);
            }
            // One row has too few sums to hide their latency, so each half gets its own.
            product_dots_step(tile, element, sums + (tile.rows == 1 ? half : 0),
                              left + step + (int64_t)half * LANES, tiling->left_stride, vectors);
        }
        for (int64_t i = 0; tiling->prefetch && i < pace; i += PRODUCT_CACHE_LINE)
            product_prefetch(right.origin, ahead + i);
    }
    return steps;
}

KERNEL_INLINE void product_dots_tile(const ProductTiling *tiling, ProductTile tile, int64_t element,
                                     const float *left, ProductWindow right, float *totals,
                                     int64_t turn) {
    ProductSums sums;
    UNROLL
    for (int row = 0; row <= tile.rows; row++) {
        UNROLL
        for (int i = 0; i < tile.width; i++)
            sums[row][i] = (VFloat){0};
    }

    int64_t step = product_dots_sweep(tiling, tile, element, sums, left, right, turn);
    for (; PRODUCT_HAS(PRODUCT_RIGHT_GATHER) && step < product_step_count(right); step += LANES) {
        VFloat vectors[PRODUCT_TILE_WIDTH];
        UNROLL
        for (int i = 0; i < tile.width; i++)
            vectors[i] = product_read_steps(right, 1, i, step);
        product_dots_step(tile, element, sums, left + step, tiling->left_stride, vectors);
    }
    if (tile.rows < PRODUCT_DOTS_HALVES(element)) {
        UNROLL
        for (int i = 0; i < tile.width; i++)
            sums[0][i] += sums[1][i];
    }
    product_dots_flush(tile, element, sums, totals, tiling->sums_stride);
}

KERNEL_INLINE void product_dots(const ProductTiling *tiling, ProductTile tile, int64_t element,
                                ProductPass pass) {
    if (PRODUCT_DOTS_HALVES(element) == 2)
        product_dots_sort(tiling, pass);
    for (int64_t column = 0; column < pass.right.lines; column += tile.width)
        for (int64_t row = 0, turn = 0; row < pass.rows; row += tile.rows, turn++)
            product_dots_tile(tiling, tile, element, pass.left + row * tiling->left_stride,
                              product_window_lines(pass.right, column, tile.width),
                              pass.totals + row * tiling->sums_stride + column, turn);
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
