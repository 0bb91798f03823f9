// Plans for the window family.
//
// Without an argmax, the knob "window_way" puts channels or columns in a vector's lanes.
#pragma once

#include "kernels/window/tiling.h"
#include "ops/view.h"

// No extent, size, stride or padding is larger, so positions on an axis fit 32 bits.
enum { WINDOW_LONGEST = 1 << 28 };

typedef struct {
    View x, y, argmax;               // [N,C,H,W]; argmax may be absent
    WindowAxis axes[2];              // for H and W
    int64_t combine, place, divisor; // as in WindowTiling
} Windows;

// Reads the views. Each axis gets its extents, a size of 1 and a dilation of 1.
bool windows_read(Lowering *lowering, Windows *windows, bool has_argmax);
// Fails unless y has this height and width.
bool windows_expect_output(Lowering *lowering, const Windows *windows, const int64_t extents[2]);
// The same for the attribute output_size, if it is given.
bool windows_expect_stated_output(Lowering *lowering, const Windows *windows);
void windows_add_part(Lowering *lowering, const Windows *windows);
