#include "ops/window/plan.h"

#include "ops/attribute.h"
#include "ops/axes.h"

static bool expect_images(Lowering *lowering, const View *view) {
    if (view->rank != 4)
        return lowering_invalid(lowering, "%s has %d dims, not the 4 of [N,C,H,W]", view->label,
                                view->rank);
    if (view->shape[2] == 0 || view->shape[3] == 0)
        return lowering_invalid(lowering, "%s has no rows or no columns", view->label);
    if (view->shape[2] > WINDOW_LONGEST || view->shape[3] > WINDOW_LONGEST)
        return lowering_unsupported(lowering, "%s has more than 2^28 rows or columns", view->label);
    return true;
}

static bool read_argmax(Lowering *lowering, Windows *windows) {
    View *argmax = &windows->argmax;
    if (!view_output(lowering, 1, VIEW_OPTIONAL, argmax))
        return false;
    if (!argmax->tensor)
        return true;
    if (windows->x.shape[2] * windows->x.shape[3] > INT32_MAX)
        return lowering_unsupported(lowering, "a plane of %s has 2^31 elements or more",
                                    windows->x.label);

    windows->combine = WINDOW_ARGMAX;
    return axes_expect_indices(lowering, argmax) &&
           view_expect_shape(lowering, argmax, view_shape(&windows->y));
}

bool windows_read(Lowering *lowering, Windows *windows, bool has_argmax) {
    View *x = &windows->x, *y = &windows->y;
    if (!view_input(lowering, 0, VIEW_FLOATS, x) || !expect_images(lowering, x) ||
        !view_output(lowering, 0, VIEW_FLOATS, y) || !expect_images(lowering, y))
        return false;
    if (x->tensor->format == FORMAT_NHWC)
        return lowering_unsupported(lowering, "%s is NHWC; give it as [N,C,H,W] with strides",
                                    x->label);

    for (int i = 0; i < 2; i++)
        windows->axes[i] = (WindowAxis){
            .input = x->shape[2 + i], .output = y->shape[2 + i], .size = 1, .dilation = 1};
    return windows_expect_output(lowering, windows, &y->shape[2]) &&
           (!has_argmax || read_argmax(lowering, windows));
}

bool windows_expect_output(Lowering *lowering, const Windows *windows, const int64_t extents[2]) {
    int64_t shape[] = {windows->x.shape[0], windows->x.shape[1], extents[0], extents[1]};
    return view_expect_shape(lowering, &windows->y, (Integers){shape, 4});
}

bool windows_expect_stated_output(Lowering *lowering, const Windows *windows) {
    Integers stated = {&windows->y.shape[2], 2};
    if (!attribute_integers(lowering, "output_size", &stated))
        return false;
    if (stated.count != 2)
        return lowering_invalid(lowering, "output_size has %zu values, not 2", stated.count);
    return windows_expect_output(lowering, windows, stated.items);
}

static WindowOperand window_operand(const View *view) {
    if (!view->tensor)
        return (WindowOperand){.argument = -1};
    int64_t size = dtype_size(view->dtype);
    return (WindowOperand){.argument = view->argument,
                           .element = view->dtype,
                           .offset = view->offset * size,
                           .image_stride = view->stride[0] * size,
                           .channel_stride = view->stride[1] * size,
                           .row_stride = view->stride[2] * size,
                           .column_stride = view->stride[3] * size};
}

// Lanes follow the axis on which x is contiguous, unless few of them would be filled.
static int64_t choose_way(Lowering *lowering, const Windows *windows) {
    if (windows->combine == WINDOW_ARGMAX)
        return WINDOW_BY_CHANNELS;

    const View *x = &windows->x;
    int64_t lanes = lowering->target->lanes;
    bool is_channels_last = x->stride[1] == 1 && x->shape[1] > 2;
    bool is_narrow = x->shape[3] < lanes && x->shape[1] >= lanes;
    int64_t usual = is_channels_last || is_narrow ? WINDOW_BY_CHANNELS : WINDOW_BY_COLUMNS;
    return lowering_choose(lowering, "window_way", usual, WINDOW_BY_CHANNELS, WINDOW_BY_COLUMNS);
}

void windows_add_part(Lowering *lowering, const Windows *windows) {
    const View *x = &windows->x, *y = &windows->y;
    int64_t results = view_element_count(y), lanes = lowering->target->lanes;
    if (results == 0)
        return;

    WindowTiling tiling = {.combine = windows->combine,
                           .place = windows->place,
                           .way = choose_way(lowering, windows),
                           .channels = y->shape[1],
                           .divisor = windows->divisor,
                           .rows = windows->axes[0],
                           .columns = windows->axes[1],
                           .x = window_operand(x),
                           .y = window_operand(y),
                           .argmax = window_operand(&windows->argmax)};
    int64_t scratch_floats = 0;
    tiling.items = results / tiling.channels;
    if (tiling.way == WINDOW_BY_COLUMNS) {
        tiling.items = results / y->shape[3];
        scratch_floats =
            window_row_capacity(&tiling, lanes) + WINDOW_TABLES * round_up(y->shape[3], lanes);
    }
    int64_t bytes = (view_element_count(x) + results) * dtype_size(x->dtype);
    tiling.items_per_block = lowering_items_per_block(lowering, tiling.items, bytes / tiling.items);

    lowering->operations = (double)results * (double)(tiling.rows.size * tiling.columns.size);
    lowering_define(lowering, "WINDOW_COMBINES", tiling.combine);
    lowering_define(lowering, "WINDOW_PLACES", tiling.place);
    lowering_define(lowering, "WINDOW_WAYS", tiling.way);
    lowering_add_part(lowering, "window", &tiling, sizeof tiling,
                      divide_up(tiling.items, tiling.items_per_block),
                      scratch_floats * (int64_t)sizeof(float));
}
