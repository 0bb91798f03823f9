// Nearest and bilinear resizing.
#include "ops/attribute.h"
#include "ops/operators.h"
#include "ops/window/plan.h"

// Steps are floats, as in PyTorch, whose choice of pixels depends on their rounding.
static bool read_step(Lowering *lowering, const char *name, WindowAxis *axis) {
    double step = 0;
    if (!attribute_real(lowering, name, &step))
        return false;
    if (!(step >= 0 && step <= WINDOW_LONGEST))
        return lowering_invalid(lowering, "%s is %g, not 0 to 2^28", name, step);
    axis->step = real_to_bits(step > 0 ? (float)step : (float)axis->input / (float)axis->output);
    return true;
}

static bool read_resize(Lowering *lowering, Windows *windows) {
    return windows_read(lowering, windows, false) &&
           windows_expect_stated_output(lowering, windows) &&
           read_step(lowering, "step_h", &windows->axes[0]) &&
           read_step(lowering, "step_w", &windows->axes[1]);
}

// The nearest pixel is the maximum of a window of one.
static bool lower_nearest(Lowering *lowering) {
    Windows windows = {.combine = WINDOW_MAXIMUM, .place = WINDOW_NEAREST};
    bool is_exact = false;
    if (!read_resize(lowering, &windows) || !attribute_bool(lowering, "exact", &is_exact))
        return false;

    windows.axes[0].is_centred = windows.axes[1].is_centred = is_exact;
    windows_add_part(lowering, &windows);
    return true;
}

static void place_linear(WindowAxis *axis, bool aligns_corners) {
    axis->size = 2;
    axis->is_centred = !aligns_corners;
    if (axis->input == axis->output) {
        axis->size = 1;
        axis->step = real_to_bits(1);
    } else if (aligns_corners) {
        axis->step = real_to_bits((float)(axis->input - 1) / (float)MAX(axis->output - 1, 1));
    }
}

static bool lower_bilinear(Lowering *lowering) {
    Windows windows = {.combine = WINDOW_BLEND, .place = WINDOW_LINEAR};
    bool aligns_corners = false;
    if (!read_resize(lowering, &windows) ||
        !attribute_bool(lowering, "align_corners", &aligns_corners))
        return false;

    place_linear(&windows.axes[0], aligns_corners);
    place_linear(&windows.axes[1], aligns_corners);
    windows_add_part(lowering, &windows);
    return true;
}

const Operator resizing_operators[] = {
    {"UpsampleBilinear2d", lower_bilinear, "output_size step_h step_w align_corners"},
    {"UpsampleNearest2d", lower_nearest, "output_size step_h step_w exact"},
    {0},
};
