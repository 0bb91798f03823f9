// Depthwise convolutions, vectorised over channels. An item goes down its rows, and stages each row
// of x as it is first needed, in a ring that stays in the first-level cache.
#pragma once

#include "kernels/convolution/geometry.h"

enum {
    DEPTHWISE_LONGEST_TILE = 8, // pixels
    DEPTHWISE_MOST_ROWS = 64,   // of the filter
};

typedef struct {
    int64_t width; // floats in a pixel of the scratch: an item's channels, in whole vectors
    // Scratch, in words: the ring, with a slot for each row of the filter; the filter; a row's
    // sums.
    int64_t slot_size, filter_start, sums_start;
    ConvolutionGeometry geometry;
} DepthwiseTiling;
