// The small functions of float vectors that every domain has under the same names.
#pragma once

#include "kernels/simd/vector.h"

KERNEL_INLINE VFloat vector_divide(VFloat a, VFloat b, int integer_rounding) {
    (void)integer_rounding;
    return a / b;
}

// In these two, a NaN in x stays.
KERNEL_INLINE VFloat vector_at_least(VFloat x, VFloat least) {
    return vector_max(least, x);
}

KERNEL_INLINE VFloat vector_at_most(VFloat x, VFloat most) {
    return vector_min(most, x);
}

// Each pair (a, b) becomes (-b, a).
KERNEL_INLINE VFloat vector_turn_pairs(VFloat x) {
    VBits even_signs = ~(VBits)vector_lane_numbers() << 31;
    return (VFloat)((VBits)SHUFFLE(x, x, EACH_LANE(LANE_XOR, 1)) ^ even_signs);
}
