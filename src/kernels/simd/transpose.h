// Transposes squares in registers. A line of a square is 16 bytes at every level: that is the
// width within which all of them interleave in one instruction.
#pragma once

#include "kernels/simd/vector.h"

enum { TRANSPOSE_LINE = 16 };

typedef uint8_t TransposeLine __attribute__((vector_size(TRANSPOSE_LINE)));
typedef uint16_t TransposeLine2 __attribute__((vector_size(TRANSPOSE_LINE)));
typedef uint32_t TransposeLine4 __attribute__((vector_size(TRANSPOSE_LINE)));
typedef uint64_t TransposeLine8 __attribute__((vector_size(TRANSPOSE_LINE)));

#ifdef __clang__
#define TRANSPOSE_PICK(Line, a, b, ...) \
    (TransposeLine) __builtin_shufflevector((Line)(a), (Line)(b), __VA_ARGS__)
#else
#define TRANSPOSE_PICK(Line, a, b, ...) \
    (TransposeLine) __builtin_shuffle((Line)(a), (Line)(b), (Line){__VA_ARGS__})
#endif

// Takes units from `a` and `b` in turn.
KERNEL_INLINE void transpose_interleave(TransposeLine a, TransposeLine b, int64_t unit,
                                        TransposeLine mixed[2]) {
    if (unit == 1) {
        mixed[0] = TRANSPOSE_PICK(TransposeLine, a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6,
                                  22, 7, 23);
        mixed[1] = TRANSPOSE_PICK(TransposeLine, a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29,
                                  14, 30, 15, 31);
    } else if (unit == 2) {
        mixed[0] = TRANSPOSE_PICK(TransposeLine2, a, b, 0, 8, 1, 9, 2, 10, 3, 11);
        mixed[1] = TRANSPOSE_PICK(TransposeLine2, a, b, 4, 12, 5, 13, 6, 14, 7, 15);
    } else if (unit == 4) {
        mixed[0] = TRANSPOSE_PICK(TransposeLine4, a, b, 0, 4, 1, 5);
        mixed[1] = TRANSPOSE_PICK(TransposeLine4, a, b, 2, 6, 3, 7);
    } else {
        mixed[0] = TRANSPOSE_PICK(TransposeLine8, a, b, 0, 2);
        mixed[1] = TRANSPOSE_PICK(TransposeLine8, a, b, 1, 3);
    }
}

// `unit` must be a constant. Each round is a perfect shuffle, and log2(side) of those transpose.
KERNEL_INLINE void transpose_square(char *to, int64_t to_stride, const char *from,
                                    int64_t from_stride, int64_t unit) {
    const int64_t side = TRANSPOSE_LINE / unit, rounds = __builtin_ctzll((uint64_t)side);
    TransposeLine lines[5][TRANSPOSE_LINE];
    UNROLL
    for (int64_t i = 0; i < side; i++)
        __builtin_memcpy(&lines[0][i], from + i * from_stride, TRANSPOSE_LINE);
    UNROLL
    for (int64_t round = 0; round < rounds; round++) {
        UNROLL
        for (int64_t i = 0; i < side / 2; i++)
            transpose_interleave(lines[round][i], lines[round][i + side / 2], unit,
                                 &lines[round + 1][2 * i]);
    }
    UNROLL
    for (int64_t i = 0; i < side; i++)
        __builtin_memcpy(to + i * to_stride, &lines[rounds][i], TRANSPOSE_LINE);
}
