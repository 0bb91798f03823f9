// The mean and variance of groups of channels, and from them the coefficients of a norm.
//
// A sample is an image, or the whole batch. Each of its channels is lines of points. An item is a
// tile of a sample's channels, made of whole groups.
#pragma once

#include "kernels/operand.h"

// The small tensors, in the order of the operator's slots. Those up to MOMENTS_SHIFT have an
// element for each channel, and the rest one for each group.
enum {
    MOMENTS_GAMMA,
    MOMENTS_BETA,
    MOMENTS_CENTRE,
    MOMENTS_SCALE,
    MOMENTS_SHIFT,
    MOMENTS_MEAN,
    MOMENTS_VARIANCE,
    MOMENTS_RSTD,
    MOMENTS_OPERANDS
};

// Scratch has these arrays of doubles, with `capacity` entries each.
enum { MOMENTS_PIVOTS, MOMENTS_SUMS, MOMENTS_SQUARES, MOMENTS_ARRAYS };

typedef struct {
    int64_t argument, element;             // -1 if absent
    int64_t offset, sample_stride, stride; // in elements
} MomentsOperand;

typedef struct {
    int64_t by_channels; // whether lanes hold channels, which are then contiguous, or points
    int64_t channels, group_size;
    int64_t tile_size, capacity; // in channels; the second is a multiple of the lanes
    int64_t items, items_per_block;
    int64_t line_count, line_length;
    int64_t sample_stride, channel_stride, point_stride; // of x, in elements
    int64_t epsilon;                                     // a real
    Nest lines;
    Operand x;
    MomentsOperand operands[MOMENTS_OPERANDS];
} MomentsTiling;
