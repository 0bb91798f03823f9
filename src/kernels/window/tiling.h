// Pooling and resizing. Each pixel of y [N,C,H,W] combines a window of x, which is a run of rows
// by a run of columns. All strides are in bytes.
#pragma once

#include "kernels/operand.h"

// How a window is combined. Bits of the macro WINDOW_COMBINES.
enum {
    WINDOW_MAXIMUM = 1,
    WINDOW_ARGMAX = 2, // the maximum, and where it is
    WINDOW_MEAN = 4,
    WINDOW_BLEND = 8, // one or two taps on each axis, weighted by their distance
};

// Where the windows lie on an axis. Bits of the macro WINDOW_PLACES.
enum {
    WINDOW_SLIDING = 1,
    WINDOW_ADAPTIVE = 2,
    WINDOW_NEAREST = 4,
    WINDOW_LINEAR = 8,
};

// What the lanes of a vector hold. Bits of the macro WINDOW_WAYS.
enum { WINDOW_BY_CHANNELS = 1, WINDOW_BY_COLUMNS = 2 };

enum { WINDOW_STRIP = 4 }; // the vectors of channels that advance together, if there are as many

typedef struct {
    int64_t input, output;         // extents
    int64_t size;                  // the most taps that a window has
    int64_t stride, dilation;      // between sliding windows, and between taps
    int64_t pad_before, pad_after; // of sliding windows
    int64_t counts_padding;        // whether a mean's divisor includes it
    int64_t step;                  // of a resize: the real distance in x between pixels of y
    int64_t is_centred;            // whether a resize measures from the middle of a pixel
} WindowAxis;

typedef struct {
    int64_t argument, element, offset;
    int64_t image_stride, channel_stride, row_stride, column_stride;
} WindowOperand;

typedef struct {
    int64_t combine, place, way;
    int64_t channels;
    int64_t divisor;                // of a mean, or 0 to count each window's taps
    int64_t items, items_per_block; // pixels of y by channels, and rows of y by columns
    WindowAxis rows, columns;
    WindowOperand x, y, argmax;
} WindowTiling;

// By columns, scratch has a row of x as floats, with room to read past its end, and then these
// arrays, each with an entry for every column of y.
enum { WINDOW_STARTS, WINDOW_COUNTS, WINDOW_FACTORS, WINDOW_TABLES };

KERNEL_INLINE int64_t window_row_capacity(const WindowTiling *tiling, int64_t lanes) {
    return round_up(tiling->columns.input, lanes) + 2 * lanes;
}
