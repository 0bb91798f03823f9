// Loading and storing the first few 32-bit lanes of a vector, without touching the memory beyond.
#pragma once

#include "kernels/simd/vector.h"

// Tells the compiler which bytes a line of assembly may touch.
typedef struct {
    char bytes[VECTOR_BYTES];
} PartialMemory;

// The other lanes are 0. Filling a vector in memory piece by piece would stall its load.
KERNEL_INLINE VBits partial_load(const void *from, int64_t count) {
    VBits x = {0};
#if VECTOR_BYTES == 64
    __asm__("vmovups %1, %0%{%2%}%{z%}"
            : "=v"(x)
            : "m"(*(const PartialMemory *)from), "Yk"((uint16_t)((1U << count) - 1)));
#elif VECTOR_BYTES == 32
    __asm__("vmaskmovps %1, %2, %0"
            : "=x"(x)
            : "m"(*(const PartialMemory *)from), "x"(vector_lane_numbers() < (int32_t)count));
#else
    UNROLL
    for (int64_t i = 0; i < LANES; i++) {
        uint32_t lane = 0;
        if (i < count)
            __builtin_memcpy(&lane, (const char *)from + 4 * i, 4);
        x[i] = lane;
    }
#endif
    return x;
}

// For fewer than LANES. AVX2 has a masked store too, but AMD's processors take long over it.
KERNEL_INLINE void partial_store(void *to, int64_t count, VBits x) {
#if VECTOR_BYTES == 64
    __asm__("vmovups %1, %0%{%2%}"
            : "+m"(*(PartialMemory *)to)
            : "v"(x), "Yk"((uint16_t)((1U << count) - 1)));
#else
    UNROLL
    for (int64_t piece = LANES / 2; piece > 0; piece /= 2) {
        int64_t start = 4 * (count & -2 * piece);
        if (count & piece)
            __builtin_memcpy((char *)to + start, (const char *)&x + start, (uint64_t)(4 * piece));
    }
#endif
}
