// Keeps e^x in range for factor / (1 + e^x), whose value may fit although e^x does not.
//
// A kernel asks whether any lane is far out, which costs about what clamping x would, and only then
// calls the rest. Those leave ordinary lanes alone, so no result depends on its neighbours.
#pragma once

#include "kernels/domain.h"
#include "kernels/math/exponential.h"
#include "kernels/simd/lanes.h"

// Where x is so large that no factor matters, a zero of the value's sign: infinity would give NaN.
#define LOGISTIC_TAME(value, x) \
    ((__typeof__(x))((VInt)(value) & (~(VInt)((x) > 4096) | (VInt)(-(__typeof__(x)){0}))))

KERNEL_INLINE int vector_any_far(VFloat x) {
    return lanes_any_sign((VInt)(86 * 86 - x * x));
}

// Returns an x within 87. Far out 1 + e^x is e^x, so the factor can take the excess, as 4^-m.
KERNEL_INLINE VFloat vector_bring_in(VFloat x, VFloat *factor) {
    x = vector_min(vector_of(260), vector_max(vector_of(-87), x));
    VFloat biased = vector_max(vector_of(ROUNDING_BIAS), x * 0x1.715476p-1F + (ROUNDING_BIAS - 62));
    VFloat shrink = (VFloat)((127 - (VBits)biased) << 23);
    *factor = *factor * shrink * shrink;
    return x - (biased - ROUNDING_BIAS) * 0x1.62e43p0F;
}

#if DOMAIN_USED(DOMAIN_DOUBLE)
KERNEL_INLINE int doubles_any_far(VDouble x) {
    return lanes_any_sign((VInt)(x * x > 700 * 700));
}

KERNEL_INLINE VDouble doubles_bring_in(VDouble x, VDouble *factor) {
    for (int i = 0; i < 3; i++) {
        *factor = SELECT(x > 700, *factor * 0x1.44109edb20931p-739, *factor); // e^-512
        x = SELECT(x > 700, x - 512, x);
    }
    return SELECT(x > 700, 700 - (VDouble){0}, x);
}
#endif
