// Functions of double vectors. The transcendental ones are the C library's, lane by lane.
#pragma once

#include "kernels/simd/lanes.h"

#define DOUBLES_FROM_LIBRARY(name)                    \
    KERNEL_INLINE VDouble doubles_##name(VDouble x) { \
        for (int i = 0; i < LANES / 2; i++)           \
            x[i] = __builtin_##name(x[i]);            \
        return x;                                     \
    }

DOUBLES_FROM_LIBRARY(sin)
DOUBLES_FROM_LIBRARY(cos)
DOUBLES_FROM_LIBRARY(tanh)
DOUBLES_FROM_LIBRARY(exp)
DOUBLES_FROM_LIBRARY(expm1)
DOUBLES_FROM_LIBRARY(log)
DOUBLES_FROM_LIBRARY(erf)
DOUBLES_FROM_LIBRARY(erfc)

KERNEL_INLINE VDouble doubles_normal_cdf(VDouble x) {
    return 0.5 * doubles_erfc(x * -0x1.6a09e667f3bcdp-1);
}

KERNEL_INLINE VDouble doubles_pow(VDouble x, VDouble y) {
    for (int i = 0; i < LANES / 2; i++)
        x[i] = __builtin_pow(x[i], y[i]);
    return x;
}

KERNEL_INLINE VDouble doubles_fmod(VDouble x, VDouble y) {
    for (int i = 0; i < LANES / 2; i++)
        x[i] = __builtin_fmod(x[i], y[i]);
    return x;
}

KERNEL_INLINE VDouble doubles_sqrt(VDouble x) {
#if defined(__AVX2__)
    __asm__("vsqrtpd %1, %0" : "=v"(x) : "v"(x));
#elif defined(__x86_64__)
    __asm__("sqrtpd %0, %0" : "+x"(x));
#else
    __asm__("fsqrt %0.2d, %1.2d" : "=w"(x) : "w"(x));
#endif
    return x;
}

KERNEL_INLINE VDouble doubles_abs(VDouble x) {
    return (VDouble)((VLong)x & INT64_MAX);
}

KERNEL_INLINE VDouble doubles_logistic(VDouble numerator, VDouble x) {
    return numerator / (1 + doubles_exp(x));
}

KERNEL_INLINE VDouble doubles_sigmoid(VDouble x) {
    VDouble decay = doubles_exp(-doubles_abs(x));
    return SELECT(x < 0, decay, 1 - (VDouble){0}) / (1 + decay);
}

KERNEL_INLINE VDouble doubles_at_least(VDouble x, VDouble least) {
    return SELECT(x < least, least, x);
}

KERNEL_INLINE VDouble doubles_at_most(VDouble x, VDouble most) {
    return SELECT(x > most, most, x);
}

KERNEL_INLINE VDouble doubles_divide(VDouble a, VDouble b, int integer_rounding) {
    (void)integer_rounding;
    return a / b;
}

// Each pair (a, b) becomes (-b, a).
KERNEL_INLINE VDouble doubles_turn_pairs(VDouble x) {
    VLong even = (VLong)((vector_lane_numbers() & 2) == 0);
    VLong swapped = (VLong)SHUFFLE((VInt)x, (VInt)x, EACH_LANE(LANE_XOR, 2));
    return (VDouble)(swapped ^ (even & INT64_MIN));
}
