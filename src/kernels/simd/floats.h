// Loading and storing float, float16 and bfloat16 as vectors of float. Addresses need no alignment.
#pragma once

#include "kernels/simd/vector.h"

#define ELEMENT_IS_HALF(element) \
    (ELEMENT_IS(element, ELEMENT_BFLOAT16) || ELEMENT_IS(element, ELEMENT_FLOAT16))

KERNEL_INLINE int64_t floats_size(int64_t element) {
    return ELEMENT_IS_HALF(element) ? 2 : 4;
}

KERNEL_INLINE VFloat floats_load(int64_t element, const void *from) {
    if (ELEMENT_IS_HALF(element)) {
        VHalf half;
        __builtin_memcpy(&half, from, sizeof half);
        return ELEMENT_IS(element, ELEMENT_FLOAT16) ? vector_from_float16(half)
                                                    : vector_from_bfloat16(half);
    }
    VFloat x;
    __builtin_memcpy(&x, from, sizeof x);
    return x;
}

KERNEL_INLINE void floats_store(int64_t element, void *to, VFloat x) {
    if (ELEMENT_IS_HALF(element)) {
        VHalf half =
            ELEMENT_IS(element, ELEMENT_FLOAT16) ? vector_to_float16(x) : vector_to_bfloat16(x);
        __builtin_memcpy(to, &half, sizeof half);
    } else {
        __builtin_memcpy(to, &x, sizeof x);
    }
}

// The first `count` lanes from elements `stride` apart, and zeros in the rest.
KERNEL_INLINE VFloat floats_gather(int64_t element, const void *from, int64_t stride,
                                   int64_t count) {
    if (stride == 1 && count == LANES)
        return floats_load(element, from);
    char packed[VECTOR_BYTES] = {0};
    for (int64_t i = 0; i < count; i++) {
        if (ELEMENT_IS_HALF(element))
            __builtin_memcpy(packed + 2 * i, (const char *)from + 2 * i * stride, 2);
        else
            __builtin_memcpy(packed + 4 * i, (const char *)from + 4 * i * stride, 4);
    }
    return floats_load(element, packed);
}

KERNEL_INLINE void floats_scatter(int64_t element, void *to, int64_t stride, int64_t count,
                                  VFloat x) {
    if (stride == 1 && count == LANES) {
        floats_store(element, to, x);
        return;
    }
    char packed[VECTOR_BYTES];
    floats_store(element, packed, x);
    for (int64_t i = 0; i < count; i++) {
        if (ELEMENT_IS_HALF(element))
            __builtin_memcpy((char *)to + 2 * i * stride, packed + 2 * i, 2);
        else
            __builtin_memcpy((char *)to + 4 * i * stride, packed + 4 * i, 4);
    }
}
