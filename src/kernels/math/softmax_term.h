// The terms of a softmax: e^x for x <= 0, times 2^24. That gain cancels in the quotient, and keeps
// normal every term whose share is not 0.
#pragma once

#include "kernels/math/exponential.h"

#define SOFTMAX_GAIN 0x1p24F
#define SOFTMAX_BIAS (ROUNDING_BIAS + 127 + 24)
#define SOFTMAX_LOWEST (-104.7F) // its term has an exponent field of 0, and so is 0

KERNEL_INLINE VFloat softmax_term(VFloat x) {
    x = vector_max(vector_of(SOFTMAX_LOWEST), x);
    VFloat biased = x * 0x1.715476p0F + SOFTMAX_BIAS;
    return exponential_paired(x, biased - SOFTMAX_BIAS) * (VFloat)((VBits)biased << 23);
}
