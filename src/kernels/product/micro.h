// The micro-kernel: a register tile of outer products. It knows no tiling and no macro of a family,
// so one kernel may use it in several shapes.
//
//     MicroSums sums;
//     micro_clear(tile, sums);
//     micro_accumulate(tile, sums, &operands, steps); // once for each segment of the depth
//     micro_flush(tile, sums, totals);
//
// The contract:
// - The tile is a constant, within MICRO_MOST_ROWS by MICRO_MOST_WIDTH. It stays in registers if
//   the target has (rows + 1) * width + 1 of them, or for one row width + 2.
// - Each row is `steps` consecutive words. Each vector is LANES consecutive elements at every step.
//   Nothing else is read, nothing needs alignment, and rows or vectors may repeat.
// - A sum is one chain, in the order of the steps, whatever the tile. Flushing every MICRO_CHAIN
//   steps keeps a long one accurate.
#pragma once

#include "kernels/product/tiling.h"
#include "kernels/simd/floats.h"

#ifndef MICRO_UNROLL // affects only speed
#define MICRO_UNROLL 1
#endif
#define MICRO_PRAGMA(text) _Pragma(#text)
#define MICRO_UNROLL_BY(count) MICRO_PRAGMA(GCC unroll count)

typedef float MicroUnaligned __attribute__((vector_size(VECTOR_BYTES), aligned(4)));

typedef struct {
    int rows, width; // the width is in vectors
    // Of the right factor: a floating one, or ELEMENT_INT8 if both hold words of two 16-bit
    // integers, which give int32 sums.
    int64_t element;
    int streams; // how many of the operands' `ahead` are prefetched
    // Whether each odd vector of bfloat16 follows the even one in memory. One load then gives both,
    // as even and odd columns, which widens them most cheaply. Flushing puts the columns in order.
    int paired;
} MicroTile;

typedef VFloat MicroSums[MICRO_MOST_ROWS][MICRO_MOST_WIDTH];

typedef struct {
    const float *rows[MICRO_MOST_ROWS];    // of the left factor, at the first step
    const char *vectors[MICRO_MOST_WIDTH]; // of the right factor, at the first step
    int64_t step_stride;                   // of the vectors, in bytes
    uintptr_t ahead[MICRO_MOST_WIDTH];     // any addresses, to be fetched meanwhile
    int64_t pace;                          // how many bytes those advance in a step
} MicroOperands;

// Where a tile's sums go: `to` becomes `from` plus the tile.
typedef struct {
    float *to;
    const float *from;
    int64_t to_stride, from_stride; // between rows, in words
    int64_t spare_rows;             // the tile's last ones, which are dropped
} MicroTotals;

// Adds to the totals, or sets them if these sums are their `first`.
KERNEL_INLINE MicroTotals micro_totals(float *to, int64_t stride, int first) {
    static const VFloat zeros[MICRO_MOST_WIDTH];
    return (MicroTotals){to, first ? (const float *)zeros : to, stride, first ? 0 : stride, 0};
}

KERNEL_INLINE void micro_assert(int holds) {
    if (!holds)
        __builtin_trap();
}

KERNEL_INLINE void micro_prefetch(uintptr_t address) {
    __builtin_prefetch((const void *)address, 0, 3); // NOLINT(performance-no-int-to-ptr)
    __asm__ volatile(""); // or gcc drops the calls of a function that only prefetches
}

// Integer sums wrap.
KERNEL_INLINE VFloat micro_add(int64_t element, VFloat a, VFloat b) {
    return ELEMENT_IS(element, ELEMENT_INT8) ? (VFloat)((VBits)a + (VBits)b) : a + b;
}

KERNEL_INLINE VFloat micro_multiply_add(int64_t element, VFloat sum, VFloat a, VFloat b) {
    if (!ELEMENT_IS(element, ELEMENT_INT8)) {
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

KERNEL_INLINE void micro_clear(MicroTile tile, MicroSums sums) {
    micro_assert(tile.rows <= MICRO_MOST_ROWS && tile.width <= MICRO_MOST_WIDTH);
    // clang would make a memset of a loop over one row, and then keep the sums in memory.
    UNROLL
    for (int i = 0; i < tile.rows * tile.width; i++)
        sums[i / tile.width][i % tile.width] = (VFloat){0};
}

// One outer product: word `step` of each row, times the vectors of `right`.
KERNEL_INLINE void micro_step(MicroTile tile, MicroSums sums, const float *const *rows,
                              int64_t step, const VFloat *right) {
    UNROLL
    for (int row = 0; row < tile.rows; row++) {
        VFloat word = vector_of(rows[row][step]);
        UNROLL
        for (int i = 0; i < tile.width; i++)
            sums[row][i] = micro_multiply_add(tile.element, sums[row][i], word, right[i]);
    }
}

KERNEL_INLINE VFloat micro_load(MicroTile tile, const MicroOperands *operands, int64_t step,
                                int i) {
    if (!tile.paired)
        return floats_load(tile.element, operands->vectors[i] + step * operands->step_stride);
    VBits pairs;
    __builtin_memcpy(&pairs, operands->vectors[i & ~1] + step * operands->step_stride,
                     sizeof pairs);
    return (VFloat)(i % 2 ? pairs & 0xffff0000 : pairs << 16);
}

// A single row multiplies each vector as it loads it: there may be no registers to hold them all.
KERNEL_INLINE void micro_step_row(MicroTile tile, MicroSums sums, const MicroOperands *operands,
                                  int64_t step) {
    VFloat word = vector_of(operands->rows[0][step]);
    UNROLL
    for (int i = 0; i < tile.width; i++)
        sums[0][i] =
            micro_multiply_add(tile.element, sums[0][i], word, micro_load(tile, operands, step, i));
}

KERNEL_INLINE void micro_accumulate(MicroTile tile, MicroSums sums, const MicroOperands *operands,
                                    int64_t steps) {
    micro_assert(steps >= 0 && tile.streams <= MICRO_MOST_WIDTH);
    MICRO_UNROLL_BY(MICRO_UNROLL)
    for (int64_t step = 0; step < steps; step++) {
        UNROLL
        for (int i = 0; i < tile.streams; i++)
            micro_prefetch(operands->ahead[i] + (uintptr_t)(step * operands->pace));
        if (tile.rows == 1) {
            micro_step_row(tile, sums, operands, step);
            continue;
        }

        VFloat right[MICRO_MOST_WIDTH];
        UNROLL
        for (int i = 0; i < tile.width; i++)
            right[i] = micro_load(tile, operands, step, i);
        micro_step(tile, sums, operands->rows, step, right);
    }
}

#define MICRO_INTERLEAVE(lane, half) ((lane) / 2 + (lane) % 2 * LANES + (half)*LANES / 2)

// The sums of a row's `i`th vector of columns.
KERNEL_INLINE VFloat micro_columns(MicroTile tile, const VFloat *row, int i) {
    if (!tile.paired)
        return row[i];
    if (i % 2)
        return SHUFFLE(row[i - 1], row[i], EACH_LANE(MICRO_INTERLEAVE, 1));
    return SHUFFLE(row[i], row[i + 1], EACH_LANE(MICRO_INTERLEAVE, 0));
}

KERNEL_INLINE void micro_flush(MicroTile tile, MicroSums sums, MicroTotals totals) {
    micro_assert(totals.spare_rows < tile.rows);
    UNROLL
    for (int row = 0; row < tile.rows; row++) {
        if (row + totals.spare_rows == tile.rows)
            break;
        const MicroUnaligned *from =
            (const MicroUnaligned *)(totals.from + row * totals.from_stride);
        MicroUnaligned *to = (MicroUnaligned *)(totals.to + row * totals.to_stride);
        UNROLL
        for (int i = 0; i < tile.width; i++)
            to[i] = micro_add(tile.element, from[i], micro_columns(tile, sums[row], i));
    }
}

// Points at rows that are `stride` words apart. The `spare` last ones repeat the one before them.
KERNEL_INLINE void micro_set_rows(MicroTile tile, MicroOperands *operands, const float *first,
                                  int64_t stride, int64_t spare) {
    UNROLL
    for (int row = 0; row < tile.rows; row++)
        operands->rows[row] = first + lesser(row, tile.rows - 1 - spare) * stride;
}

// Points at a panel of words that is just as wide as the tile.
KERNEL_INLINE void micro_set_panel(MicroTile tile, MicroOperands *operands, const VFloat *panel) {
    UNROLL
    for (int i = 0; i < tile.width; i++)
        operands->vectors[i] = (const char *)(panel + i);
    operands->step_stride = (int64_t)tile.width * VECTOR_BYTES;
}
