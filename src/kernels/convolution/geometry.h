// What dense and depthwise convolutions share: the shapes, and how the result is cut into items.
// An item is a rectangle of one image's pixels, for a range of output channels.
#pragma once

#include "kernels/expression/epilogue_plan.h"

// The axes of x's operand. Those of a plain filter are its outputs, and then the same.
enum { CONVOLUTION_IMAGE, CONVOLUTION_CHANNEL, CONVOLUTION_ROW, CONVOLUTION_COLUMN };

enum { CONVOLUTION_WIDEST_VECTOR = 16 }; // of any target, in floats

// The code that a static kernel needs: the bits of its macro CONVOLUTION_FEATURES.
enum {
    CONVOLUTION_STAGES_PIXELS = 1 << 0, // x's channels are contiguous
    CONVOLUTION_STAGES_PLANES = 1 << 1, // its rows are
    CONVOLUTION_PLAIN_FILTER = 1 << 2,
    CONVOLUTION_SHORT_TILES = 1 << 3, // some tiles have one pixel fewer
};

// Kernels read x from a *stage*: a copy of what an item needs, as floats, channels-last, and with
// its padding. So they need know nothing of x's layout and dtype, or of its edges.
typedef struct {
    int64_t input, output; // extents
    int64_t taps, stride, dilation;
    int64_t pad;      // before the first input
    int64_t item;     // outputs in an item
    int64_t tap_step; // in the stage: the dilation, or less if that leaves gaps which no tap reads
    int64_t staged;   // the stage's extent
} ConvolutionAxis;

typedef struct {
    ConvolutionAxis rows, columns;
    int64_t outputs;      // channels of the result
    int64_t item_outputs; // and of an item
    int64_t items, items_per_block;
    int64_t multiplier; // how many times the stage repeats each channel of x
    Operand x, filter;
    Nest lines;        // the images and their rows, which are the epilogue's batch
    Epilogue epilogue; // its rows are the pixels of a line, and its columns their channels
} ConvolutionGeometry;
