// Vectors of the words that products multiply (see tiling.h). Words travel as floats, whatever
// they hold.
#pragma once

#include "kernels/product/micro.h"

#ifndef PRODUCT_FEATURES // the fallback
#define PRODUCT_FEATURES (-1)
#define PRODUCT_TILE_ROWS 6
#define PRODUCT_TILE_WIDTH 4
#define PRODUCT_PACKED_WIDTH 2
#else
#define PRODUCT_PACKED_WIDTH PRODUCT_TILE_WIDTH
#endif
#define PRODUCT_HAS(feature) ((PRODUCT_FEATURES & (feature)) != 0)
#define PRODUCT_IS_INTEGER(element) \
    (!PRODUCT_HAS(PRODUCT_FLOATS) || (PRODUCT_FEATURES == -1 && (element) == ELEMENT_INT8))
#define PRODUCT_STEP_DEPTH(element) (PRODUCT_IS_INTEGER(element) ? 2 : 1)

typedef int8_t ProductBytes __attribute__((vector_size(LANES), aligned(1)));
typedef int8_t ProductBytePairs __attribute__((vector_size(2 * LANES), aligned(1)));

// The address may lie past the tensor, so it is worked out as an integer.
KERNEL_INLINE void product_prefetch(const char *from, int64_t distance) {
    micro_prefetch((uintptr_t)from + (uintptr_t)distance);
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
