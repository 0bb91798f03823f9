// The normal distribution's cumulative function and the error function, on float vectors.
#pragma once

#include "kernels/math/exponential.h"

// The tail beyond s is e^(-s^2/2) t P(t), for t = 1 / (1 + s/4) and a minimax polynomial P. Unlike
// 1 + erf, this does not cancel for negative x.
KERNEL_INLINE VFloat vector_normal_cdf(VFloat x) {
    VFloat t = 1 / (1 + 0.25F * vector_abs(x));
    VFloat sum = (t * 0x1.9c7a6p-6F - 0x1.337008p-3F) * t + 0x1.29748ep-2F;
    sum = ((sum * t - 0x1.9807b8p-3F) * t + 0x1.93c3aap-3F) * t + 0x1.1e2d18p-5F;
    sum = ((sum * t + 0x1.a6ca3cp-4F) * t + 0x1.93d628p-4F) * t + 0x1.98c064p-4F;
    VFloat tail = vector_exp_negative(-0.5F * x * x) * (t * sum);
    return vector_select(x < 0, tail, 1 - tail);
}

// Near 0, where 1 - erfc cancels, Taylor's polynomial takes over.
KERNEL_INLINE VFloat vector_erf(VFloat x) {
    VFloat size = vector_abs(x), square = x * x;
    VFloat sum = (square * (1.0F / 685440) - 1.0F / 75600) * square + 1.0F / 9360;
    sum = (((sum * square - 1.0F / 1320) * square + 1.0F / 216) * square - 1.0F / 42) * square;
    sum = (((sum + 0.1F) * square - 1.0F / 3) * square + 1) * 0x1.20dd76p0F * size;
    VFloat far = 1 - 2 * vector_normal_cdf(-0x1.6a09e6p0F * size);
    return (VFloat)((VBits)vector_select(size < 0.875F, sum, far) | ((VBits)x & 0x80000000));
}
