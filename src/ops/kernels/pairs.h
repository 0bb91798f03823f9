// Two vectors of bfloat16 at once, as the even elements and the odd ones. They then need no
// shuffling between lanes, and are rounded together, in little more than half the instructions.
#pragma once

#include "floats.h"

typedef int16_t VShort __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t VShortBits __attribute__((vector_size(VECTOR_BYTES)));

KERNEL_INLINE void pairs_load(const void *from, VBits *even, VBits *odd) {
    VBits both = (VBits)floats_load(ELEMENT_FLOAT, from);
    *even = both << 16;
    *odd = both & 0xffff0000;
}

// The low half of each lane of `low`, and the high half of each lane of `high`.
KERNEL_INLINE VShortBits pairs_join(VBits low, VBits high) {
#if VECTOR_BYTES == 32
    __asm__("vpblendw $0xaa, %2, %1, %0" : "=x"(low) : "x"(low), "x"(high));
    return (VShortBits)low;
#else
    return (VShortBits)((low & 0xffff) | (high & 0xffff0000));
#endif
}

// To nearest, ties to even. A NaN's low half must be 0, as it is in those that come from bfloat16
// and in those that arithmetic makes.
KERNEL_INLINE void pairs_store(void *to, VBits even, VBits odd) {
    VShortBits kept = pairs_join(even >> 16, odd), cut = pairs_join(even, odd << 16);
    VShort rounds_up = (VShort)((cut | (kept & 1)) ^ 0x8000) > 0;
    floats_store(ELEMENT_FLOAT, to, (VFloat)(kept - (VShortBits)rounds_up));
}
