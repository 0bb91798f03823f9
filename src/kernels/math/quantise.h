// Rounding floats to the values of int8.
#pragma once

#include "kernels/elementwise/tiling.h"
#include "kernels/math/exponential.h"

// Saturates. NaN stays NaN.
KERNEL_INLINE VFloat quantise_to_int8(VFloat x, int rounding) {
    x = vector_min(vector_of(INT8_MAX), vector_max(vector_of(INT8_MIN), x));
    VFloat nearest = x + ROUNDING_BIAS - ROUNDING_BIAS;
    if (rounding == ROUND_TO_EVEN)
        return nearest;
    VFloat down = vector_select(nearest > x, nearest - 1, nearest);
    VFloat up = vector_select(nearest < x, nearest + 1, nearest);
    if (rounding == ROUND_TOWARDS_ZERO)
        return vector_select(x < 0, up, down);
    return rounding == ROUND_DOWN ? down : up;
}
