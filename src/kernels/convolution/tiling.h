// Dense and grouped convolutions, as products whose left factor is never formed: a row of the
// micro-kernel is a pointer into the stage, where the taps of a filter's row are one run.
//
// A group's input channels are summed a *slice* at a time. A *chunk* of the filter, all the taps of
// one slice for one tile of outputs, stays in the first-level cache while the item's pixels sweep
// over it. Its steps are in the order row, column, channel.
#pragma once

#include "kernels/convolution/geometry.h"
#include "kernels/product/tiling.h"

// The axes of a packed filter's operand. A panel holds its steps in order, with no gaps.
enum { CONVOLUTION_GROUP, CONVOLUTION_SLICE, CONVOLUTION_PANEL };

// An item has whole groups, or else a part of one that starts with a panel.
typedef struct {
    int64_t group_inputs, group_outputs; // channels
    int64_t slice;                       // channels in a slice; the last is filled with zeros
    int64_t is_packed;                   // the filter is in panels
    // Scratch, in words: the stage, each pixel's place in it, a chunk as floats, and the sums.
    int64_t places_start, chunk_start, sums_start, sums_stride;
    ConvolutionGeometry geometry;
} ConvolutionTiling;
