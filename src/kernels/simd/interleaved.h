// Two vectors of bfloat16 at once, as the even elements and the odd ones. They then need no
// shuffling between lanes, and are rounded together, in little more than half the instructions.
#pragma once

#include "kernels/simd/floats.h"

typedef uint16_t VShorts __attribute__((vector_size(VECTOR_BYTES)));

KERNEL_INLINE void interleaved_load(const void *from, VBits *even, VBits *odd) {
    VBits both = (VBits)floats_load(ELEMENT_FLOAT, from);
    *even = both << 16;
    *odd = both & 0xffff0000;
}

// The low half of each lane of `low`, and the high half of each lane of `high`.
KERNEL_INLINE VShorts interleaved_join(VBits low, VBits high) {
#if VECTOR_BYTES == 32
    __asm__("vpblendw $0xaa, %2, %1, %0" : "=x"(low) : "x"(low), "x"(high));
    return (VShorts)low;
#else
    return (VShorts)((low & 0xffff) | (high & 0xffff0000));
#endif
}

// Rounds floats, given as their upper and lower halves, to nearest with ties to even.
KERNEL_INLINE VShorts interleaved_round(VShorts kept, VShorts cut) {
#if VECTOR_BYTES == 32
    // A saturating step down leaves a tie its top bit only if `kept` is odd.
    __asm__("vpsubusw %2, %1, %0" : "=x"(cut) : "x"(cut), "x"(~kept & 1));
    __asm__("vpaddusw %2, %1, %0" : "=x"(kept) : "x"(kept), "x"(cut >> 15));
    return kept;
#else
    typedef int16_t Signed __attribute__((vector_size(VECTOR_BYTES)));
    return kept - (VShorts)((Signed)((cut | (kept & 1)) ^ 0x8000) > 0);
#endif
}

// A NaN's low half must be 0, as it is in those that come from bfloat16 and in those that
// arithmetic makes.
KERNEL_INLINE void interleaved_store(void *to, VBits even, VBits odd) {
    VShorts both =
        interleaved_round(interleaved_join(even >> 16, odd), interleaved_join(even, odd << 16));
    floats_store(ELEMENT_FLOAT, to, (VFloat)both);
}

// As two calls of floats_store, for vectors that hold consecutive elements, and any NaN.
KERNEL_INLINE void interleaved_store_in_order(char *to, VFloat first, VFloat second) {
#if VECTOR_BYTES == 32
    // Within 16 bytes: the lower halves and then the upper ones, or the other way round.
    typedef uint64_t Picks __attribute__((vector_size(VECTOR_BYTES)));
    const uint64_t lower = 0x0d0c090805040100, upper = 0x0f0e0b0a07060302;
    const Picks rising = {lower, upper, lower, upper}, falling = {upper, lower, upper, lower};
    VShorts left, right, kept, cut;
    // A NaN becomes all ones, which the saturating addition in interleaved_round leaves alone.
    __asm__("vpshufb %2, %1, %0" : "=x"(left) : "x"((VInt)first | IS_NAN(first)), "x"(rising));
    __asm__("vpshufb %2, %1, %0" : "=x"(right) : "x"((VInt)second | IS_NAN(second)), "x"(falling));
    __asm__("vpblendd $0xcc, %2, %1, %0" : "=x"(cut) : "x"(left), "x"(right));
    __asm__("vpalignr $8, %1, %2, %0" : "=x"(kept) : "x"(left), "x"(right));
    __asm__("vpermq $0xd8, %1, %0" : "=x"(first) : "x"(interleaved_round(kept, cut)));
    floats_store(ELEMENT_FLOAT, to, first);
#else
    floats_store(ELEMENT_BFLOAT16, to, first);
    floats_store(ELEMENT_BFLOAT16, to + VECTOR_BYTES / 2, second);
#endif
}
