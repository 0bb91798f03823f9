// A sigmoid for results that are rounded to 16 bits.
#pragma once

#include "kernels/math/logistic.h"

// numerator / (1 + e^-x) for |x| <= 87, within 5e-6: a hundredth of float16's rounding error.
KERNEL_INLINE VFloat vector_sigmoid_coarse(VFloat numerator, VFloat x) {
    VFloat biased = x * -0x1.715476p0F + (ROUNDING_BIAS + 127);
    VFloat r = x * -0x1.715476p0F - (biased - (ROUNDING_BIAS + 127));
    VFloat sum = ((r * 0x1.39965p-7F + 0x1.ca13ecp-5F) * r + 0x1.ec06dep-3F) * r + 0x1.62e0dep-1F;
    return numerator / ((sum * r + 0x1.ffffe8p-1F) * (VFloat)((VBits)biased << 23) + 1.0F);
}
