// A depthwise convolution of an expansion: a pointwise convolution of x, and an activation. It is
// the staged method of kernels/depthwise, but computes each row of the ring instead of copying it,
// so the expanded image never leaves the caches of the thread that reads it. Items span whole rows.
#pragma once

#include "kernels/depthwise/tiling.h"

enum { EXPANDED_LONGEST_TILE = 14 }; // pixels of the depthwise sums

typedef struct {
    DepthwiseTiling depthwise; // its geometry's x is the image before the expansion
    int64_t depth;             // the channels of x
    Operand weights, bias;     // of the expansion: [depth, channels], and [channels] or absent
    ExpressionHandle activation;
} ExpandedTiling;
