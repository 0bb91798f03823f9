// The three transforms along one axis. They evaluate polynomials at 0, NEAR, -NEAR, FAR, -FAR and
// infinity, and interpolate the product. These places round less than the usual 1 and 2 do.
#pragma once

#include "kernels/product/micro.h"
#include "kernels/winograd/tiling.h"

#define WINOGRAD_NEAR 0.75F
#define WINOGRAD_FAR 1.5F

#define WINOGRAD_LOOP MICRO_UNROLL_BY(1) // unrolling it would only take time to compile

// a + factor * b
KERNEL_INLINE VFloat winograd_add(VFloat a, float factor, VFloat b) {
    return a + factor * b;
}

KERNEL_INLINE void winograd_from_pixels(const VFloat x[WINOGRAD_PATCH],
                                        VFloat points[WINOGRAD_PATCH]) {
    const float a = WINOGRAD_NEAR, b = WINOGRAD_FAR, aa = a * a, bb = b * b;
    VFloat near_even = winograd_add(x[4], -bb, x[2]), near_odd = winograd_add(x[3], -bb, x[1]);
    VFloat far_even = winograd_add(x[4], -aa, x[2]), far_odd = winograd_add(x[3], -aa, x[1]);

    points[0] = winograd_add(winograd_add(x[4], -aa - bb, x[2]), aa * bb, x[0]);
    points[1] = winograd_add(near_even, a, near_odd);
    points[2] = winograd_add(near_even, -a, near_odd);
    points[3] = winograd_add(far_even, b, far_odd);
    points[4] = winograd_add(far_even, -b, far_odd);
    points[5] = winograd_add(winograd_add(x[5], -aa - bb, x[3]), aa * bb, x[1]);
}

KERNEL_INLINE void winograd_from_taps(const VFloat taps[WINOGRAD_TAPS],
                                      VFloat points[WINOGRAD_PATCH]) {
    const float a = WINOGRAD_NEAR, b = WINOGRAD_FAR;
    VFloat near_even = winograd_add(taps[0], a * a, taps[2]);
    VFloat far_even = winograd_add(taps[0], b * b, taps[2]);

    points[0] = taps[0];
    points[1] = winograd_add(near_even, a, taps[1]);
    points[2] = winograd_add(near_even, -a, taps[1]);
    points[3] = winograd_add(far_even, b, taps[1]);
    points[4] = winograd_add(far_even, -b, taps[1]);
    points[5] = taps[2];
}

// Just one of those points, which is neither the first nor the last.
KERNEL_INLINE VFloat winograd_inner_point(int64_t point, VFloat first, VFloat second,
                                          VFloat third) {
    static const float places[] = {0, WINOGRAD_NEAR, -WINOGRAD_NEAR, WINOGRAD_FAR, -WINOGRAD_FAR};
    return winograd_add(first, places[point], winograd_add(second, places[point], third));
}

// Interpolation's divisors are all here, where they cost the least.
KERNEL_INLINE void winograd_to_pixels(const VFloat sums[WINOGRAD_PATCH], VFloat y[WINOGRAD_TILE]) {
    const float a = WINOGRAD_NEAR, b = WINOGRAD_FAR, aa = a * a, bb = b * b;
    const float near = 1 / (2 * aa * (aa - bb)), far = 1 / (2 * bb * (bb - aa));
    VFloat near_even = sums[1] + sums[2], near_odd = sums[1] - sums[2];
    VFloat far_even = sums[3] + sums[4], far_odd = sums[3] - sums[4];

    y[0] = winograd_add(winograd_add(1 / (aa * bb) * sums[0], near, near_even), far, far_even);
    y[1] = winograd_add(a * near * near_odd, b * far, far_odd);
    y[2] = winograd_add(aa * near * near_even, bb * far, far_even);
    y[3] = winograd_add(winograd_add(sums[5], a * aa * near, near_odd), b * bb * far, far_odd);
}
