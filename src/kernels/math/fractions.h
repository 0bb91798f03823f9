// 64-bit integers times a binary fraction, exactly.
#pragma once

#include "kernels/simd/lanes.h"

__extension__ typedef __int128 FractionWide;

// a + b * numerator / 2^shift, truncated. The numerator has at most 57 bits, and the shift is
// below 127.
KERNEL_INLINE FractionWide fraction_add(FractionWide a, FractionWide b, int64_t numerator,
                                        uint64_t shift) {
    FractionWide product = b * numerator, sum = a + (product >> shift);
    int inexact = (product & (((FractionWide)1 << shift) - 1)) != 0;
    return sum + (inexact && sum < 0);
}

// Defines prefix_add_fraction, which saturates as a Cast from a real does. The last 7 bits of
// `fraction` are the shift, and the rest the numerator.
#define FRACTIONS_DEFINE(prefix, Integer, lowest, highest)                                        \
    KERNEL_INLINE VLongBits prefix##_add_fraction(VLongBits a, VLongBits b, VLongBits fraction) { \
        for (int i = 0; i < LANES / 2; i++) {                                                     \
            int64_t word = (int64_t)fraction[i];                                                  \
            FractionWide sum = fraction_add((Integer)a[i], (Integer)b[i], word >> 7,              \
                                            (uint64_t)lesser(word & 127, 126));                   \
            sum = sum < (lowest) ? (lowest) : sum;                                                \
            a[i] = (uint64_t)(sum > (highest) ? (highest) : sum);                                 \
        }                                                                                         \
        return a;                                                                                 \
    }

FRACTIONS_DEFINE(int64s, int64_t, INT64_MIN, INT64_MAX)
FRACTIONS_DEFINE(uint64s, uint64_t, 0, UINT64_MAX)
