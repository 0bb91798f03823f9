// 3x3 convolutions by Winograd's F(4x4, 3x3). A *patch* of 6x6 inputs and a filter are each
// transformed into 36 *points*. Each point is a product over the channels, and the 36 sums give a
// *tile* of 4x4 results: a quarter of the direct method's multiplications.
//
// An item is a range of tiles, which may span images, for some outputs of a group. Its patches
// are transformed once. The filter is the direct method's, and is transformed as it is used, one
// row of a chunk's points at a time: storing its points would make four times as much to fetch.
#pragma once

#include "kernels/convolution/tiling.h"

enum {
    WINOGRAD_TAPS = 3,
    WINOGRAD_TILE = 4,
    WINOGRAD_PATCH = WINOGRAD_TILE + WINOGRAD_TAPS - 1,
    WINOGRAD_POINTS = WINOGRAD_PATCH * WINOGRAD_PATCH,
};

// A group's channels are contiguous, and are whole slices of at least a vector.
typedef struct {
    int64_t down, across; // tiles in an image
    int64_t tiles, item_tiles;
    // Scratch, in words: the patches' points as [slice][point][tile][channel], a pixel of zeros, a
    // row of the filter's points as [channel][point][output], a chunk as floats, and the sums as
    // [point][tile][output].
    int64_t point_stride, zeros_start, row_start;
    ConvolutionTiling direct; // its `sums_stride` is between points, and it has no stage
} WinogradTiling;
