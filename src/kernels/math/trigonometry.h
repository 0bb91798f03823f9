// Sine, cosine and hyperbolic tangent of float vectors, over the whole range.
#pragma once

#include "kernels/math/exponential.h"
#include "kernels/simd/lanes.h"

// size = angle + quadrant * pi/2, with |angle| <= pi/4. Only a quadrant's last two bits count.
typedef struct {
    VFloat angle;
    VBits quadrant;
} ReducedAngles;

#define TRIGONOMETRY_IS_HUGE(size) (((size) >= 0x1p28F) & ((size) < __builtin_inff()))

// Payne and Hanek's reduction: of the bits of 2/pi, those before a window that the exponent picks
// add only whole turns, and those after it are too small to matter.
KERNEL_OUTLINE void trigonometry_reduce_huge(const VFloat *size, ReducedAngles *reduced) {
    static const uint64_t digits[] = {0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
                                      0xfe5163abdebbc561};
    for (int i = 0; i < LANES; i++) {
        if (!TRIGONOMETRY_IS_HUGE((*size)[i]))
            continue;
        uint32_t bits = ((VBits)*size)[i], skipped = (bits >> 23) - 152, shift = skipped % 64;
        const uint64_t *window = digits + skipped / 64;
        uint64_t high = window[0] << shift | window[1] >> 1 >> (63 - shift);
        uint64_t low = window[1] << shift | window[2] >> 1 >> (63 - shift);
        uint64_t mantissa = (bits & 0x7fffff) | 0x800000;
        uint64_t turn = mantissa * high + (mantissa * (low >> 32) >> 32); // in units of 2^-64
        reduced->quadrant[i] = (uint32_t)((turn + (1ULL << 61)) >> 62);
        reduced->angle[i] = (float)((double)(int64_t)(turn << 2) * 0x1.921fb54442d18p-64);
    }
}

KERNEL_INLINE ReducedAngles trigonometry_reduce(VFloat size) {
    WideDouble x = CONVERT(size, WideDouble);
    WideDouble biased = x * 0x1.45f306dc9c883p-1 + 0x1.8p52, n = biased - 0x1.8p52;
    // The first piece of pi/2 has 25 bits, so that its product with n is exact.
    ReducedAngles reduced = {CONVERT(x - n * 0x1.921fb5p0 - n * 0x1.110b4611a6263p-26, VFloat),
                             CONVERT((WideLongBits)biased, VBits)};
    if (!lanes_any(TRIGONOMETRY_IS_HUGE(size)))
        return reduced;
    // Copies, so that the usual path keeps its values in registers.
    VFloat sizes = size;
    ReducedAngles mended = reduced;
    trigonometry_reduce_huge(&sizes, &mended);
    return mended;
}

// sin(|x| + quarter_turns * pi/2). The polynomials are Taylor's.
KERNEL_INLINE VFloat trigonometry_sine(VFloat x, uint32_t quarter_turns) {
    ReducedAngles reduced = trigonometry_reduce(vector_abs(x));
    VFloat r = reduced.angle, square = r * r;
    VFloat sine = (square * (1.0F / 362880) - 1.0F / 5040) * square + 1.0F / 120;
    sine = (sine * square - 1.0F / 6) * square * r + r;
    VFloat cosine = (square * (-1.0F / 3628800) + 1.0F / 40320) * square - 1.0F / 720;
    cosine = ((cosine * square + 1.0F / 24) * square - 0.5F) * square + 1;
    VBits quadrant = reduced.quadrant + quarter_turns;
    return (VFloat)((VBits)vector_select((quadrant & 1) == 0, sine, cosine) ^ quadrant >> 1 << 31);
}

// Extends an odd function from |x| to x.
KERNEL_INLINE VFloat trigonometry_odd(VFloat of_size, VFloat x) {
    return (VFloat)((VBits)of_size ^ ((VBits)x & 0x80000000));
}

KERNEL_INLINE VFloat vector_sin(VFloat x) {
    return trigonometry_odd(trigonometry_sine(x, 0), x);
}

KERNEL_INLINE VFloat vector_cos(VFloat x) {
    return trigonometry_sine(x, 1);
}

// Near 0, where 1 - e^-2x cancels, Taylor's polynomial takes over.
KERNEL_INLINE VFloat vector_tanh(VFloat x) {
    VFloat size = vector_abs(x), square = x * x, decay = vector_exp_negative(-2 * size);
    VFloat sum = (square * (-1382.0F / 155925) + 62.0F / 2835) * square - 17.0F / 315;
    sum = ((sum * square + 2.0F / 15) * square - 1.0F / 3) * square * size + size;
    return trigonometry_odd(vector_select(size < 0.35F, sum, (1 - decay) / (1 + decay)), x);
}
