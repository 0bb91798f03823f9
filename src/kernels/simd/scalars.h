// One number of any element type, for loops whose steps depend on each other.
#pragma once

#include "kernels/simd/floats.h"

#define ELEMENT_IS_FLOATS(element) (ELEMENT_IS(element, ELEMENT_FLOAT) || ELEMENT_IS_HALF(element))
#define ELEMENT_IS_REAL(element) (ELEMENT_IS_FLOATS(element) || ELEMENT_IS(element, ELEMENT_DOUBLE))

KERNEL_INLINE double scalar_load_real(int64_t element, const void *from) {
    if (ELEMENT_IS(element, ELEMENT_DOUBLE))
        return *(const double *)from;
    if (!ELEMENT_IS_HALF(element))
        return *(const float *)from;
    VHalf half = {*(const uint16_t *)from};
    VFloat x = ELEMENT_IS(element, ELEMENT_FLOAT16) ? vector_from_float16(half)
                                                    : vector_from_bfloat16(half);
    return x[0];
}

KERNEL_INLINE void scalar_store_real(int64_t element, void *to, double x) {
    if (ELEMENT_IS(element, ELEMENT_DOUBLE)) {
        *(double *)to = x;
    } else if (ELEMENT_IS_HALF(element)) {
        VFloat single = {(float)x};
        VHalf half = ELEMENT_IS(element, ELEMENT_FLOAT16) ? vector_to_float16(single)
                                                          : vector_to_bfloat16(single);
        *(uint16_t *)to = half[0];
    } else {
        *(float *)to = (float)x;
    }
}

// A bool becomes 0 or 1, and a uint64 keeps its bits.
KERNEL_INLINE int64_t scalar_load_integer(int64_t element, const void *from) {
    if (ELEMENT_IS(element, ELEMENT_INT32))
        return *(const int32_t *)from;
    if (ELEMENT_IS(element, ELEMENT_UINT32))
        return *(const uint32_t *)from;
    if (ELEMENT_IS(element, ELEMENT_INT16))
        return *(const int16_t *)from;
    if (ELEMENT_IS(element, ELEMENT_UINT16))
        return *(const uint16_t *)from;
    if (ELEMENT_IS(element, ELEMENT_INT8))
        return *(const int8_t *)from;
    if (ELEMENT_IS(element, ELEMENT_UINT8))
        return *(const uint8_t *)from;
    if (ELEMENT_IS(element, ELEMENT_BOOL))
        return *(const uint8_t *)from != 0;
    return *(const int64_t *)from;
}

// Wraps, but for a bool, which says whether x is non-zero.
KERNEL_INLINE void scalar_store_integer(const Operand *operand, void *to, uint64_t x) {
    if (ELEMENT_IS(operand->element, ELEMENT_BOOL))
        *(uint8_t *)to = x != 0;
    else if (operand->element_size == 1)
        *(uint8_t *)to = (uint8_t)x;
    else if (operand->element_size == 2)
        *(uint16_t *)to = (uint16_t)x;
    else if (operand->element_size == 4)
        *(uint32_t *)to = (uint32_t)x;
    else
        *(uint64_t *)to = x;
}

// An unsigned number that is in the order of the integers of this type.
KERNEL_INLINE uint64_t scalar_integer_order(int64_t element, int64_t x) {
    return ELEMENT_IS(element, ELEMENT_UINT64) ? (uint64_t)x : (uint64_t)x ^ 1ULL << 63;
}
