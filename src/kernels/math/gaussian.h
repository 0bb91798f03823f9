// The normal distribution's cumulative function, on float vectors.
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
