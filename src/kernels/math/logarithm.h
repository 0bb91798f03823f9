// Logarithms and powers of float vectors, over the whole range and with C's special cases.
#pragma once

#include "kernels/simd/lanes.h"

// Splits |x| into mantissa * 2^exponent, with the mantissa between sqrt(1/2) and sqrt(2). The
// exponent of zero is -infinity, and that of infinity or NaN is the number itself.
KERNEL_INLINE VFloat logarithm_split(VFloat x, VFloat *exponent) {
    const uint32_t root_half = 0x3f3504f3;
    VFloat size = vector_abs(x);
    VInt subnormal = size < 0x1p-126F;
    VBits bits = (VBits)vector_select(subnormal, size * 0x1p23F, size) - root_half;
    VFloat finite = CONVERT(((VInt)bits >> 23) - (subnormal & 23), VFloat);
    *exponent = vector_select(size == 0, vector_of(-__builtin_inff()),
                              vector_select(size < __builtin_inff(), finite, size));
    return (VFloat)((bits & 0x7fffff) + root_half);
}

// ln(1 + f) = 2 atanh(s) for s = f / (2 + f), summed so that the exact f is the leading term.
KERNEL_INLINE VFloat vector_log(VFloat x) {
    VFloat exponent, f = logarithm_split(x, &exponent) - 1;
    VFloat s = f / (2 + f), square = s * s;
    VFloat rest = square * (2.0F / 9) + 2.0F / 7;
    rest = rest * square + 2.0F / 5;
    rest = rest * square + 2.0F / 3;
    VFloat small = exponent * 0x1.7f7d1cp-20F - s * (f - rest * square);
    return vector_select(x < 0, vector_of(__builtin_nanf("")),
                         exponent * 0x1.62e4p-1F + (f + small));
}

// |x|^y, in double: the exponential magnifies the logarithm's error by up to 150.
KERNEL_INLINE VFloat logarithm_power(VFloat x, VFloat y) {
    const double ln2 = 0x1.62e42fefa39efp-1, bias = 0x1.8p52 + 1023;
    VFloat exponent, mantissa = logarithm_split(x, &exponent);
    WideDouble m = CONVERT(mantissa, WideDouble), s = (m - 1) / (m + 1), square = s * s;
    WideDouble sum = square * (1.0 / 13) + 1.0 / 11;
    sum = (((sum * square + 1.0 / 9) * square + 1.0 / 7) * square + 1.0 / 5) * square + 1.0 / 3;
    sum = (sum * square + 1) * s * (2 / ln2) + CONVERT(exponent, WideDouble);

    WideDouble binary = sum * CONVERT(y, WideDouble), biased = binary + bias;
    WideDouble r = (binary - (biased - bias)) * ln2;
    sum = ((r * (1.0 / 40320) + 1.0 / 5040) * r + 1.0 / 720) * r + 1.0 / 120;
    sum = ((((sum * r + 1.0 / 24) * r + 1.0 / 6) * r + 0.5) * r + 1) * r + 1;
    VFloat power = CONVERT(sum * (WideDouble)((WideLongBits)biased << 52), VFloat);
    VFloat rough = CONVERT(binary, VFloat);
    return vector_select(rough > 200, vector_of(__builtin_inff()),
                         vector_select(rough < -200, vector_of(0), power));
}

KERNEL_INLINE VFloat vector_pow(VFloat x, VFloat y) {
    // From 2^24 on, every float is even.
    VFloat small = vector_select(vector_abs(y) < 0x1p24F, y, vector_of(0));
    VInt whole = CONVERT(small, VInt), is_whole = CONVERT(whole, VFloat) == small;
    VBits sign = (VBits)x & (VBits)(whole & is_whole) << 31;
    VInt undefined = (x < 0) & (x > -__builtin_inff()) & ~is_whole;
    VInt one = (y == 0) | (x == 1) | ((x == -1) & (vector_abs(y) == __builtin_inff()));
    VFloat power = (VFloat)((VBits)logarithm_power(x, y) | sign);
    return vector_select(one, vector_of(1),
                         vector_select(undefined, vector_of(__builtin_nanf("")), power));
}
