// AdamW's step. What is the same for all elements is worked out once for a block, in double.
#pragma once

#include "kernels/elementwise/tiling.h"
#include "kernels/simd/floats.h"

typedef struct {
    float beta_1, beta_2, gain_1, gain_2; // a moment is beta * itself + gain * the gradient's power
    float retained, rate, epsilon;
    float correction; // of the second moment's root: the moment itself could overflow
} AdamFactors;

KERNEL_INLINE double adam_read(const AdamSetting *setting, void *const args[]) {
    if (setting->argument < 0)
        return tiling_real(setting->value);
    const void *from = (const char *)args[setting->argument] + setting->value;
    if (ELEMENT_IS(setting->element, ELEMENT_DOUBLE))
        return *(const double *)from;
    if (ELEMENT_IS(setting->element, ELEMENT_INT64))
        return (double)*(const int64_t *)from;
    if (ELEMENT_IS(setting->element, ELEMENT_INT32))
        return *(const int32_t *)from;
    if (ELEMENT_IS_HALF(setting->element))
        return floats_load(setting->element, &(VBits){*(const uint16_t *)from})[0];
    return *(const float *)from;
}

// 1 - power * beta^(steps + 1). Negative steps count as 0.
KERNEL_INLINE double adam_bias(double power, double beta, double steps) {
    uint64_t count = steps > 0 ? (uint64_t)(steps < 0x1p62 ? steps : 0x1p62) : 0;
    for (count++; count > 0; count /= 2) {
        power *= count % 2 ? beta : 1;
        beta *= beta;
    }
    return 1 - power;
}

// The first constant is the sign of the gradient.
KERNEL_INLINE AdamFactors adam_factors(const ElementwiseTiling *tiling, void *const args[]) {
    double given[ADAM_SETTINGS];
    UNROLL
    for (int i = 0; i < ADAM_SETTINGS; i++)
        given[i] = adam_read(&tiling->adam[i], args);
    double beta_1 = given[ADAM_BETA_1], beta_2 = given[ADAM_BETA_2], steps = given[ADAM_STEPS];
    float unbiased = (float)(1 / adam_bias(given[ADAM_POWER_2], beta_2, steps));
    return (AdamFactors){
        .beta_1 = (float)beta_1,
        .beta_2 = (float)beta_2,
        .gain_1 = (float)((1 - beta_1) * tiling_real(tiling->constants[0])),
        .gain_2 = (float)(1 - beta_2),
        .retained = (float)(1 - given[ADAM_RATE] * given[ADAM_DECAY]),
        .rate = (float)(given[ADAM_RATE] / adam_bias(given[ADAM_POWER_1], beta_1, steps)),
        .correction = vector_sqrt(vector_of(unbiased))[0],
        .epsilon = (float)given[ADAM_EPSILON],
    };
}

KERNEL_INLINE void adam_moments(const AdamFactors *factors, VFloat gradient, VFloat first,
                                VFloat second, VFloat *new_first, VFloat *new_second) {
    *new_first = factors->beta_1 * first + factors->gain_1 * gradient;
    *new_second = factors->beta_2 * second + factors->gain_2 * gradient * gradient;
}

KERNEL_INLINE VFloat adam_step(const AdamFactors *factors, VFloat weight, VFloat first,
                               VFloat second) {
    VFloat spread = vector_sqrt(second) * factors->correction + factors->epsilon;
    return weight * factors->retained - factors->rate * (first / spread);
}
