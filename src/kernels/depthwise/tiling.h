// Depthwise convolutions, vectorised over channels, by one of two methods: direct.h or staged.h.
#pragma once

#include "kernels/convolution/geometry.h"

enum {
    DEPTHWISE_LONGEST_TILE = 8, // pixels, when it stages
    DEPTHWISE_MOST_ROWS = 64,   // of the filter
};

typedef struct {
    int64_t width; // floats in a pixel of the scratch: an item's channels, in whole vectors
    // Scratch, in words: the ring, with a slot for each row of the filter; the filter; a row's
    // sums.
    int64_t slot_size, filter_start, sums_start;
    ConvolutionGeometry geometry;
} DepthwiseTiling;
