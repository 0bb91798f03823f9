// Vectors of the words that products multiply (see tiling.h), and register tiles of their
// sums. Words travel as floats, whatever they hold.
#pragma once

#include "kernels/product/tiling.h"
#include "kernels/simd/floats.h"

#ifndef PRODUCT_FEATURES // the fallback
#define PRODUCT_FEATURES (-1)
#define PRODUCT_TILE_ROWS 6
#define PRODUCT_TILE_WIDTH 4
#define PRODUCT_PACKED_WIDTH 2
#define PRODUCT_UNROLL 1
#else
#define PRODUCT_PACKED_WIDTH PRODUCT_TILE_WIDTH
#endif
#define PRODUCT_HAS(feature) ((PRODUCT_FEATURES & (feature)) != 0)
#define PRODUCT_IS_INTEGER(element) \
    (!PRODUCT_HAS(PRODUCT_FLOATS) || (PRODUCT_FEATURES == -1 && (element) == ELEMENT_INT8))
#define PRODUCT_STEP_DEPTH(element) (PRODUCT_IS_INTEGER(element) ? 2 : 1)

#define PRODUCT_PRAGMA(text) _Pragma(#text)
#define PRODUCT_UNROLL_BY(count) PRODUCT_PRAGMA(GCC unroll count)

typedef int8_t ProductBytes __attribute__((vector_size(LANES), aligned(1)));
typedef int8_t ProductBytePairs __attribute__((vector_size(2 * LANES), aligned(1)));
typedef float ProductUnaligned __attribute__((vector_size(VECTOR_BYTES), aligned(4)));

// The shape of a register tile. It must be constant where it is used.
typedef struct {
    int rows, width; // the width is in vectors, or for dot products in columns
} ProductTile;

// The spare row serves dot products of a single row.
typedef VFloat ProductSums[PRODUCT_TILE_ROWS + 1][PRODUCT_TILE_WIDTH];

// The address may lie past the tensor, so it is worked out as an integer.
KERNEL_INLINE void product_prefetch(const char *from, int64_t distance) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch((const void *)((uintptr_t)from + (uintptr_t)distance), 0, 3);
}

// LANES steps of one line.
KERNEL_INLINE VFloat product_load_steps(int64_t element, const char *from) {
    if (!PRODUCT_IS_INTEGER(element))
        return floats_load(element, from);
    const ProductBytePairs *bytes = (const ProductBytePairs *)from;
    VFloat words;
#if defined(__AVX2__)
    __asm__("vpmovsxbw %1, %0" : "=v"(words) : "m"(*bytes));
#elif defined(__x86_64__)
    __asm__("pmovsxbw %1, %0" : "=x"(words) : "m"(*bytes));
#else
    __asm__("sxtl %0.8h, %1.8b" : "=w"(words) : "w"(*bytes));
#endif
    return words;
}

// One step of LANES lines.
KERNEL_INLINE VFloat product_load_lines(int64_t element, const char *from, int64_t depth_stride) {
    if (!PRODUCT_IS_INTEGER(element))
        return floats_load(element, from);
    const ProductBytes *first = (const ProductBytes *)from;
    const ProductBytes *second = (const ProductBytes *)(from + depth_stride);
    VFloat words, other;
#if VECTOR_BYTES == 64
    __asm__("vpmovsxbd %2, %0\n\tvpmovsxbd %3, %1\n\tvpslld $16, %1, %1"
            : "=v"(words), "=v"(other)
            : "m"(*first), "m"(*second));
    words = (VFloat)(((VBits)words & 0xffff) | (VBits)other);
#elif VECTOR_BYTES == 32
    __asm__("vmovq %2, %x0\n\tvmovq %3, %x1\n\tvpunpcklbw %x1, %x0, %x0\n\tvpmovsxbw %x0, %0"
            : "=x"(words), "=x"(other)
            : "m"(*first), "m"(*second));
#elif defined(__x86_64__)
    __asm__("movd %2, %0\n\tmovd %3, %1\n\tpunpcklbw %1, %0\n\tpmovsxbw %0, %0"
            : "=x"(words), "=x"(other)
            : "m"(*first), "m"(*second));
#else
    __asm__("ldr %s0, %2\n\tldr %s1, %3\n\tzip1 %0.8b, %0.8b, %1.8b\n\tsxtl %0.8h, %0.8b"
            : "=w"(words), "=w"(other)
            : "Q"(*first), "Q"(*second));
#endif
    return words;
}

// Integer sums wrap.
KERNEL_INLINE VFloat product_add(int64_t element, VFloat a, VFloat b) {
    return PRODUCT_IS_INTEGER(element) ? (VFloat)((VBits)a + (VBits)b) : a + b;
}

KERNEL_INLINE VFloat product_multiply_add(int64_t element, VFloat sum, VFloat a, VFloat b) {
    if (!PRODUCT_IS_INTEGER(element)) {
#if defined(__AVX2__)
        // Some compilers' tunings would leave a chain of sums unfused.
        __asm__("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
        return sum;
#else
        return sum + a * b;
#endif
    }
#if defined(__AVX2__)
    VFloat pairs;
    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+v"(sum), "=&v"(pairs) : "v"(a), "v"(b));
#elif defined(__x86_64__)
    __asm__("pmaddwd %2, %1\n\tpaddd %1, %0" : "+x"(sum), "+&x"(a) : "x"(b));
#else
    VFloat low, high;
    __asm__("smull %1.4s, %3.4h, %4.4h\n\tsmull2 %2.4s, %3.8h, %4.8h\n\t"
            "addp %1.4s, %1.4s, %2.4s\n\tadd %0.4s, %0.4s, %1.4s"
            : "+w"(sum), "=&w"(low), "=&w"(high)
            : "w"(a), "w"(b));
#endif
    return sum;
}

KERNEL_INLINE void product_tile_clear(ProductTile tile, ProductSums sums) {
    UNROLL
    for (int row = 0; row < tile.rows; row++) {
        UNROLL
        for (int i = 0; i < tile.width; i++)
            sums[row][i] = (VFloat){0};
    }
}

// One step of an outer product: a word of each row, times the vectors of `right`.
KERNEL_INLINE void product_tile_step(ProductTile tile, int64_t element, ProductSums sums,
                                     const float *left, int64_t left_stride, const VFloat *right) {
    UNROLL
    for (int row = 0; row < tile.rows; row++) {
        VFloat word = vector_of(left[row * left_stride]);
        UNROLL
        for (int i = 0; i < tile.width; i++)
            sums[row][i] = product_multiply_add(element, sums[row][i], word, right[i]);
    }
}

// Where a tile's sums go: `to` becomes `from` plus the tile.
typedef struct {
    float *to;
    const float *from;
    int64_t to_stride, from_stride;
    int64_t spare_rows; // the tile's last ones, which are dropped
} ProductTotals;

// Summing in two levels keeps long sums accurate.
KERNEL_INLINE void product_tile_flush(ProductTile tile, int64_t element, ProductSums sums,
                                      ProductTotals totals) {
    UNROLL
    for (int row = 0; row < tile.rows; row++) {
        if (row + totals.spare_rows == tile.rows)
            break;
        const ProductUnaligned *from =
            (const ProductUnaligned *)(totals.from + row * totals.from_stride);
        ProductUnaligned *to = (ProductUnaligned *)(totals.to + row * totals.to_stride);
        UNROLL
        for (int i = 0; i < tile.width; i++)
            to[i] = product_add(element, from[i], sums[row][i]);
    }
}
