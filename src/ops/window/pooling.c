// Max, average and adaptive pooling.
#include "ops/attribute.h"
#include "ops/operators.h"
#include "ops/window/plan.h"

#include <inttypes.h>

static const int64_t ones[] = {1, 1, 1, 1}, zeros[] = {0, 0, 0, 0};

// An attribute of four values, of which those from `first` up to `end` are used.
static bool read_four(Lowering *lowering, const char *name, int first, int end, int64_t least,
                      const int64_t **values) {
    Integers four = {*values, 4};
    if ((!*values && !attribute_require(lowering, name)) ||
        !attribute_integers(lowering, name, &four))
        return false;
    if (four.count != 4)
        return lowering_invalid(lowering, "%s has %zu values, not 4", name, four.count);

    for (int i = 0; i < 4; i++) {
        int64_t value = four.items[i];
        if (i >= first && i < end && (value < least || value > WINDOW_LONGEST))
            return lowering_invalid(lowering, "%s holds %" PRId64 ", not %" PRId64 " to 2^28", name,
                                    value, least);
        if ((i < first || i >= end) && value != 1 && value != least)
            return lowering_unsupported(lowering, "%s pools over images or channels", name);
    }
    *values = four.items + first;
    return true;
}

// With `rounds_up`, a last window may overhang, as long as it starts before the end of x.
static bool count_windows(Lowering *lowering, const WindowAxis *axis, bool rounds_up,
                          int64_t *count) {
    int64_t span = (axis->size - 1) * axis->dilation + 1;
    if (span > WINDOW_LONGEST)
        return lowering_unsupported(lowering, "a window spans more than 2^28 elements");
    if (MAX(axis->pad_before, axis->pad_after) >= span)
        return lowering_invalid(lowering, "the padding covers a whole window of %" PRId64, span);

    int64_t padded = axis->input + axis->pad_before + axis->pad_after;
    int64_t room = padded - span + (rounds_up ? axis->stride - 1 : 0);
    if (room < 0)
        return lowering_invalid(
            lowering, "a window spans %" PRId64 " elements, but the padded axis has %" PRId64, span,
            padded);
    *count = room / axis->stride + 1;
    if (rounds_up && (*count - 1) * axis->stride >= axis->input + axis->pad_before)
        --*count;
    return true;
}

static bool add_sliding(Lowering *lowering, const Windows *windows, bool rounds_up) {
    int64_t counts[2] = {0};
    if (!count_windows(lowering, &windows->axes[0], rounds_up, &counts[0]) ||
        !count_windows(lowering, &windows->axes[1], rounds_up, &counts[1]) ||
        !windows_expect_output(lowering, windows, counts))
        return false;
    windows_add_part(lowering, windows);
    return true;
}

static bool lower_max_pool(Lowering *lowering) {
    Windows windows = {.combine = WINDOW_MAXIMUM, .place = WINDOW_SLIDING};
    const int64_t *sizes = NULL, *strides = NULL, *pads = NULL, *dilations = ones;
    bool rounds_up = false;
    if (!windows_read(lowering, &windows, true) || !read_four(lowering, "ksize", 1, 3, 1, &sizes) ||
        !read_four(lowering, "strides", 1, 3, 1, &strides) ||
        !read_four(lowering, "pads", 1, 3, 0, &pads) ||
        !read_four(lowering, "dilation", 1, 3, 1, &dilations) ||
        !attribute_bool(lowering, "ceil_mode", &rounds_up))
        return false;
    if (windows.argmax.tensor && !view_expect_stated_dtype(lowering, "dtype", &windows.argmax))
        return false;

    for (int i = 0; i < 2; i++) {
        WindowAxis *axis = &windows.axes[i];
        axis->size = sizes[i];
        axis->stride = strides[i];
        axis->dilation = dilations[i];
        axis->pad_before = axis->pad_after = pads[i];
    }
    return add_sliding(lowering, &windows, rounds_up);
}

static bool expect_string(Lowering *lowering, const char *name, const char *expected) {
    const char *given = expected;
    if (!attribute_string(lowering, name, &given))
        return false;
    return string_equal(given, expected) ||
           lowering_unsupported(lowering, "%s is not %s", name, expected);
}

static bool lower_average_pool(Lowering *lowering) {
    Windows windows = {.combine = WINDOW_MEAN, .place = WINDOW_SLIDING};
    const int64_t *sizes = NULL, *strides = NULL, *pads = zeros;
    bool is_global = false, rounds_up = false, is_exclusive = true;
    if (!expect_string(lowering, "padding_mode", "CALCULATED") ||
        !expect_string(lowering, "data_format", "NCHW") ||
        !windows_read(lowering, &windows, false) ||
        !read_four(lowering, "ksize", 2, 4, 1, &sizes) ||
        !read_four(lowering, "strides", 2, 4, 1, &strides) ||
        !read_four(lowering, "pads", 0, 4, 0, &pads) ||
        !attribute_bool(lowering, "global_pooling", &is_global) ||
        !attribute_bool(lowering, "ceil_mode", &rounds_up) ||
        !attribute_bool(lowering, "exclusive", &is_exclusive) ||
        !attribute_integer(lowering, "divisor_override", &windows.divisor))
        return false;

    for (size_t i = 0; i < 2; i++) {
        WindowAxis *axis = &windows.axes[i];
        axis->size = is_global ? axis->input : sizes[i];
        axis->stride = strides[i];
        axis->pad_before = is_global ? 0 : pads[2 * i];
        axis->pad_after = is_global ? 0 : pads[2 * i + 1];
        axis->counts_padding = !is_exclusive;
    }
    return add_sliding(lowering, &windows, rounds_up);
}

// Unless the windows divide the axis, one may take in a part of an element at each end.
static int64_t widest_adaptive(const WindowAxis *axis) {
    if (axis->input % axis->output == 0)
        return axis->input / axis->output;
    return MIN(axis->input, divide_up(axis->input + axis->output - 1, axis->output));
}

static bool lower_adaptive_pool(Lowering *lowering) {
    Windows windows = {.combine = lowering->operator_row->variant, .place = WINDOW_ADAPTIVE};
    if (!windows_read(lowering, &windows, windows.combine == WINDOW_MAXIMUM) ||
        !windows_expect_stated_output(lowering, &windows))
        return false;

    for (int i = 0; i < 2; i++)
        windows.axes[i].size = widest_adaptive(&windows.axes[i]);
    windows_add_part(lowering, &windows);
    return true;
}

const Operator pooling_operators[] = {
    {"AdaptiveAvgPool2d", lower_adaptive_pool, "output_size", WINDOW_MEAN},
    {"AdaptiveMaxPool2d", lower_adaptive_pool, "output_size", WINDOW_MAXIMUM},
    {"AvgPoolV2", lower_average_pool,
     "ksize strides padding_mode pads data_format global_pooling ceil_mode exclusive "
     "divisor_override"},
    {"MaxPoolWithArgmaxV1", lower_max_pool, "ksize strides pads dtype dilation ceil_mode"},
    {0},
};
