// Two vectors, the step of a sweep. float16 and bfloat16 are held as float, and any other type as
// its own bits.
#pragma once

#include "kernels/simd/interleaved.h"

typedef struct {
    VFloat first, second;
} Pair;

KERNEL_INLINE Pair pair_of(VFloat x) {
    return (Pair){x, x};
}

KERNEL_INLINE Pair pair_add(Pair a, Pair b) {
    return (Pair){a.first + b.first, a.second + b.second};
}

KERNEL_INLINE Pair pair_multiply(Pair a, Pair b) {
    return (Pair){a.first * b.first, a.second * b.second};
}

KERNEL_INLINE Pair pair_load(int64_t element, const char *from) {
    int64_t held = ELEMENT_IS_HALF(element) ? element : ELEMENT_FLOAT;
    return (Pair){floats_load(held, from), floats_load(held, from + LANES * floats_size(held))};
}

KERNEL_INLINE void pair_store(int64_t element, char *to, Pair x) {
    int64_t held = ELEMENT_IS_HALF(element) ? element : ELEMENT_FLOAT;
    floats_store(held, to, x.first);
    floats_store(held, to + LANES * floats_size(held), x.second);
}

// The first `size` bytes, and then zeros. A copy through memory would stall the load that follows,
// and short rows are little else.
KERNEL_INLINE Pair pair_load_bytes(const char *from, int64_t size) {
    Pair x = pair_of(vector_of(0));
#if VECTOR_BYTES == 32
    if (size % 4 == 0) {
        typedef const char Bytes[VECTOR_BYTES];
        VInt left = (int32_t)(size / 4) - vector_lane_numbers();
        __asm__("vmaskmovps %2, %1, %0" : "=x"(x.first) : "x"(left > 0), "m"(*(Bytes *)from));
        if (size > VECTOR_BYTES)
            __asm__("vmaskmovps %2, %1, %0"
                    : "=x"(x.second)
                    : "x"(left > LANES), "m"(*(Bytes *)(from + VECTOR_BYTES)));
        return x;
    }
#endif
    __builtin_memcpy(&x, from, (uint64_t)size);
    return x;
}

// From bfloat16: the even elements, then the odd ones.
KERNEL_INLINE Pair pair_load_interleaved(const char *from) {
    VBits even, odd;
    interleaved_load(from, &even, &odd);
    return (Pair){(VFloat)even, (VFloat)odd};
}

// A compensated (Kahan) sum, whose error does not grow with the number of terms.
KERNEL_INLINE void vector_accumulate(VFloat *sum, VFloat *excess, VFloat term) {
    VFloat corrected = term - *excess, next = *sum + corrected;
    VInt finite = vector_abs(next) < __builtin_inff();
    *excess = (VFloat)((VInt)(next - *sum - corrected) & finite);
    *sum = next;
}
