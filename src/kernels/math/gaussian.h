// The normal distribution's cumulative function and the error function, on float vectors.
#pragma once

#include "kernels/math/exponential.h"

// Within 1e-5. The tail beyond s is e^(-s^2/2) P(s) / Q(s), which unlike 1 + erf does not cancel
// for negative x. P / Q and 2^r are minimax fits, and P holds all their leading coefficients.
KERNEL_INLINE VFloat vector_normal_cdf(VFloat x) {
    VFloat s = vector_min(vector_of(13.27F), vector_abs(x)); // there the scale becomes 0
    VFloat p = ((s * 0x1.15a742p-11F + 0x1.e98b98p-9F) * s + 0x1.740368p-7F) * s + 0x1.024758p-6F;
    VFloat q = (((s + 0x1.c2f7dp2F) * s + 0x1.684f7cp4F) * s + 0x1.2065a2p5F) * s + 0x1.7bf55ap4F;

    VFloat square = s * s, biased = square * -0x1.715476p-1F + (ROUNDING_BIAS + 127);
    VFloat r = square * -0x1.715476p-1F - (biased - (ROUNDING_BIAS + 127));
    VFloat power = ((r + 0x1.d26a42p2F) * r + 0x1.4e781ap5F) * r + 0x1.69e002p7F;
    power = (power * r + 0x1.050b18p9F) * r + 0x1.789b28p9F;

    VFloat tail = p / q * power * (VFloat)((VBits)biased << 23);
    return vector_select(x < 0, tail, 1 - tail);
}

// The same tail to the last bits: e^(-s^2/2) t P(t), for t = 1 / (1 + s/4).
KERNEL_INLINE VFloat gaussian_tail(VFloat s) {
    VFloat t = 1 / (1 + 0.25F * s);
    VFloat sum = (t * 0x1.9c7a6p-6F - 0x1.337008p-3F) * t + 0x1.29748ep-2F;
    sum = ((sum * t - 0x1.9807b8p-3F) * t + 0x1.93c3aap-3F) * t + 0x1.1e2d18p-5F;
    sum = ((sum * t + 0x1.a6ca3cp-4F) * t + 0x1.93d628p-4F) * t + 0x1.98c064p-4F;
    return vector_exp_negative(-0.5F * s * s) * (t * sum);
}

// Near 0, where 1 - erfc cancels, Taylor's polynomial takes over.
KERNEL_INLINE VFloat vector_erf(VFloat x) {
    VFloat size = vector_abs(x), square = x * x;
    VFloat sum = (square * (1.0F / 685440) - 1.0F / 75600) * square + 1.0F / 9360;
    sum = (((sum * square - 1.0F / 1320) * square + 1.0F / 216) * square - 1.0F / 42) * square;
    sum = (((sum + 0.1F) * square - 1.0F / 3) * square + 1) * 0x1.20dd76p0F * size;
    VFloat far = 1 - 2 * gaussian_tail(0x1.6a09e6p0F * size);
    return (VFloat)((VBits)vector_select(size < 0.875F, sum, far) | ((VBits)x & 0x80000000));
}
