// Two vectors, the step of a sweep. float16 and bfloat16 are held as float, and any other type as
// its own bits.
#pragma once

#include "floats.h"

typedef uint16_t VShorts __attribute__((vector_size(VECTOR_BYTES)));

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
    VBits bits;
    __builtin_memcpy(&bits, from, sizeof bits);
    return (Pair){(VFloat)(bits << 16), (VFloat)(bits & 0xffff0000)};
}

#if VECTOR_BYTES == 32
// The lower half of each lane of `low`, with the upper half of that of `high`.
KERNEL_INLINE VBits pair_join_halves(VBits low, VBits high) {
    __asm__("vpblendw $0xaa, %2, %1, %0" : "=x"(low) : "x"(low), "x"(high));
    return low;
}
#endif

// To nearest, ties to even. Arithmetic on bfloat16 only makes NaNs whose lower half is 0, so no
// carry can turn one into something else.
KERNEL_INLINE void pair_store_interleaved(char *to, Pair x) {
    VBits even = (VBits)x.first, odd = (VBits)x.second;
#if VECTOR_BYTES == 32
    // Both vectors round at once. What is dropped carries if it is at least a half, after losing 1
    // where what is kept is even.
    VShorts kept = (VShorts)pair_join_halves(even >> 16, odd);
    VShorts dropped = (VShorts)pair_join_halves(even, odd << 16);
    __asm__("vpsubusw %2, %1, %0" : "=x"(dropped) : "x"(dropped), "x"(~kept & 1));
    VBits bits = (VBits)(kept + (dropped >> 15));
#else
    VBits bits =
        (even + 0x7fff + (even >> 16 & 1)) >> 16 | ((odd + 0x7fff + (odd >> 16 & 1)) & 0xffff0000);
#endif
    __builtin_memcpy(to, &bits, sizeof bits);
}

// A compensated (Kahan) sum, whose error does not grow with the number of terms.
KERNEL_INLINE void vector_accumulate(VFloat *sum, VFloat *excess, VFloat term) {
    VFloat corrected = term - *excess, next = *sum + corrected;
    VInt finite = vector_abs(next) < __builtin_inff();
    *excess = (VFloat)((VInt)(next - *sum - corrected) & finite);
    *sum = next;
}
