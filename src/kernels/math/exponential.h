// e^x on vectors, and what is built directly on it.
#pragma once

#include "kernels/simd/vector.h"

// Adding this rounds to an integer, which then lies in the low bits of the sum.
#define ROUNDING_BIAS 0x1.8p23F

// e^r for x = r + n ln 2. The polynomial is Taylor's, within 1e-8 for |r| <= ln(2)/2.
KERNEL_INLINE VFloat exponential_reduced(VFloat x, VFloat n) {
    VFloat r = x - n * 0x1.62e4p-1F - n * 0x1.7f7d1cp-20F;
    VFloat sum = r * (1.0F / 5040) + 1.0F / 720;
    sum = sum * r + 1.0F / 120;
    sum = sum * r + 1.0F / 24;
    sum = sum * r + 1.0F / 6;
    sum = sum * r + 0.5F;
    sum = sum * r + 1.0F;
    return sum * r + 1.0F;
}

// Right over the whole range: subnormal results, overflow and NaN.
KERNEL_INLINE VFloat vector_exp(VFloat x) {
    x = vector_min(vector_of(89.0F), vector_max(vector_of(-104.0F), x));
    VFloat biased = x * 0x1.715476p0F + ROUNDING_BIAS;
    VBits n = (VBits)biased - (VBits)vector_of(ROUNDING_BIAS), half = (VBits)((VInt)n >> 1);
    // 2^n is applied in two steps, since it may itself be out of range.
    return exponential_reduced(x, biased - ROUNDING_BIAS) * (VFloat)((half + 127) << 23) *
           (VFloat)((n - half + 127) << 23);
}

// e^x - 1 = 2^n (e^r - 1) + (2^n - 1), summed at half its size since 2^n may be out of range.
KERNEL_INLINE VFloat vector_expm1(VFloat x) {
    VFloat bounded = vector_min(vector_of(89.0F), vector_max(vector_of(-20.0F), x));
    VFloat biased = bounded * 0x1.715476p0F + (ROUNDING_BIAS + 126);
    VFloat n = biased - (ROUNDING_BIAS + 126), half = (VFloat)((VBits)biased << 23);
    VFloat r = bounded - n * 0x1.62e4p-1F - n * 0x1.7f7d1cp-20F;
    VFloat sum = ((r * (1.0F / 40320) + 1.0F / 5040) * r + 1.0F / 720) * r + 1.0F / 120;
    sum = (((sum * r + 1.0F / 24) * r + 1.0F / 6) * r + 0.5F) * r * r + r;
    return vector_select(vector_abs(x) < 0x1p-30F, x, 2 * (half * sum + (half - 0.5F)));
}

// e^r for x = r + n ln 2. The polynomial is a minimax one, within 2e-9, and is summed in pairs to
// keep the chain of dependent instructions short.
KERNEL_INLINE VFloat exponential_paired(VFloat x, VFloat n) {
    VFloat r = x - n * 0x1.62e4p-1F - n * 0x1.7f7d1cp-20F, square = r * r;
    VFloat high = square * 0x1.6ae71p-10F + (r * 0x1.1267a4p-7F + 0x1.555822p-5F);
    return (high * square + (r * 0x1.55541ap-3F + 0x1.fffffcp-2F)) * square + (r + 1.0F);
}

// Quicker, for x <= 0, as in a softmax. Results below 1e-38 become 0.
KERNEL_INLINE VFloat vector_exp_negative(VFloat x) {
    x = vector_max(vector_of(-88.0F), x);
    VFloat biased = x * 0x1.715476p0F + (ROUNDING_BIAS + 127);
    return exponential_paired(x, biased - (ROUNDING_BIAS + 127)) * (VFloat)((VBits)biased << 23);
}

// numerator / (1 + e^x). For |x| <= 87: logistic.h brings it there.
KERNEL_INLINE VFloat vector_logistic(VFloat numerator, VFloat x) {
    VFloat biased = x * 0x1.715476p0F + (ROUNDING_BIAS + 127), n = biased - (ROUNDING_BIAS + 127);
    return numerator / (exponential_paired(x, n) * (VFloat)((VBits)biased << 23) + 1.0F);
}

// Right down to the least subnormal: both sides of the quotient are scaled by 2^-24.
KERNEL_INLINE VFloat vector_sigmoid(VFloat x) {
    x = vector_min(vector_of(105.0F), vector_max(vector_of(-70.0F), -x));
    VFloat biased = x * 0x1.715476p0F + (ROUNDING_BIAS + 103), n = biased - (ROUNDING_BIAS + 103);
    return 0x1p-24F / (exponential_paired(x, n) * (VFloat)((VBits)biased << 23) + 0x1p-24F);
}
