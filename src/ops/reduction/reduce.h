// A reduction that is part of another operator.
#pragma once

#include "ops/axes.h"

// y is the sum over `reduced` of x * factor * scale. All have the shape of x, as after
// sweep_align_result. scale is float, and varies only along the reduced axes.
typedef struct {
    View x, factor, scale, y;
    Axes reduced;
} ProductSum;

void reduction_add_product_sum(Lowering *lowering, const ProductSum *sum);
