// Conv2D: checks the call, and describes it for a plan.
#include "ops/operators.h"
#include "ops/attribute.h"
#include "ops/axes.h"
#include "ops/blocks.h"
#include "ops/convolution/plan.h"
#include "ops/expression/epilogue.h"

#include <inttypes.h>
#include <string.h>

enum {
    IMAGE_RANK = 4,
    LARGEST_ATTRIBUTE = 1 << 24, // so that no place in a padded image overflows
    MOST_TAPS = 1 << 18,         // since scratch holds a chunk
};

// Rearranges a view whose axes are in the order `from`, such as "NHWC".
static void view_reorder(View *view, const char *from, const char *to) {
    View old = *view;
    for (view->rank = 0; *to; to++) {
        ptrdiff_t axis = strchr(from, *to) - from;
        axes_append(view, old.shape[axis], old.stride[axis]);
    }
}

static const char *image_order(const Convolution *convolution) {
    return convolution->is_channels_last ? "NHWC" : "NCHW";
}

static bool image_check(Lowering *lowering, View *view, const char *order) {
    if (view->rank != IMAGE_RANK)
        return lowering_invalid(lowering, "%s has %d dims, not 4", view->label, view->rank);
    view_reorder(view, order, "NCHW");
    return true;
}

static bool images_read(Lowering *lowering, Convolution *convolution) {
    const char *order = "NHWC";
    if (!attribute_string(lowering, "data_format", &order))
        return false;
    convolution->is_channels_last = string_equal(order, "NHWC");
    if (!string_equal(order, image_order(convolution)))
        return lowering_invalid(lowering, "data_format is neither NCHW nor NHWC");

    return view_input(lowering, 0, VIEW_FLOATS, &convolution->x) &&
           view_output(lowering, 0, lowering->epilogue ? VIEW_REQUIRED : VIEW_FLOATS,
                       &convolution->y) &&
           image_check(lowering, &convolution->x, order) &&
           image_check(lowering, &convolution->y, order);
}

// Gives the shape that it had before packing.
static bool packed_filter_read(Lowering *lowering, Convolution *convolution,
                               int64_t shape[IMAGE_RANK]) {
    const View *filter = &convolution->filter;
    BlockedShapes shapes = {FORMAT_PANELS, filter->tensor->shape, filter->tensor->origin_shape};
    BlockedLayout layout;
    if (shapes.logical.count != PACKED_RANK)
        return lowering_invalid(lowering, "the origin of a packed filter does not have %d dims",
                                PACKED_RANK);
    if (!blocks_find(lowering, filter, shapes, &layout))
        return false;

    const int64_t *origin = shapes.logical.items;
    View panel = *filter;
    view_drop_axis(&panel, PACKED_CHANNEL);
    if (view_element_count(filter) == 0 || !view_is_dense_from(&panel, PACKED_ROW))
        return lowering_unsupported(lowering, "%s does not hold each panel's taps side by side",
                                    filter->label);
    if (origin[PACKED_GROUP] != convolution->groups)
        return lowering_invalid(lowering, "%s is packed for %" PRId64 " groups", filter->label,
                                origin[PACKED_GROUP]);

    convolution->packed_slice = origin[PACKED_CHANNEL];
    shape[0] = origin[PACKED_GROUP] * origin[PACKED_OUTPUT];
    shape[1] = origin[PACKED_SLICE] * origin[PACKED_CHANNEL];
    shape[2] = origin[PACKED_ROW];
    shape[3] = origin[PACKED_COLUMN];
    return true;
}

static bool filter_read(Lowering *lowering, Convolution *convolution, int64_t shape[IMAGE_RANK]) {
    View *filter = &convolution->filter;
    if (!view_input(lowering, CONVOLUTION_FILTER, VIEW_FLOATS | VIEW_BLOCKED, filter))
        return false;
    Format format = filter->tensor->format;
    if (format == FORMAT_PANELS)
        return packed_filter_read(lowering, convolution, shape);
    if (!format_is_plain(format))
        return lowering_unsupported(lowering, "%s has the format %s", filter->label,
                                    format_name(format));

    bool names_axes = format == FORMAT_NCHW || format == FORMAT_NHWC || format == FORMAT_HWCN;
    if (!image_check(lowering, filter, names_axes ? format_name(format) : image_order(convolution)))
        return false;
    memcpy(shape, filter->shape, IMAGE_RANK * sizeof *shape);
    return true;
}

static bool list_read(Lowering *lowering, const char *name, int64_t least, Integers *list) {
    if (!attribute_integers(lowering, name, list))
        return false;
    if (list->count != IMAGE_RANK)
        return lowering_invalid(lowering, "%s does not have 4 entries", name);
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i] < least)
            return lowering_invalid(lowering, "%s has an entry below %" PRId64, name, least);
        if (list->items[i] > LARGEST_ATTRIBUTE)
            return lowering_unsupported(lowering, "%s has an entry above %d", name,
                                        LARGEST_ATTRIBUTE);
    }
    return true;
}

// Reads strides or dilations, and gives those of the rows and the columns.
static bool steps_read(Lowering *lowering, const Convolution *convolution, const char *name,
                       int64_t steps[2]) {
    Integers list = {(const int64_t[]){1, 1, 1, 1}, IMAGE_RANK};
    if (!list_read(lowering, name, 1, &list))
        return false;
    bool last = convolution->is_channels_last;
    if (list.items[0] != 1 || list.items[last ? 3 : 1] != 1)
        return lowering_invalid(lowering, "%s is not 1 for the batch and the channels", name);
    memcpy(steps, list.items + (last ? 1 : 2), 2 * sizeof *steps);
    return true;
}

static bool axes_read(Lowering *lowering, Convolution *convolution, const int64_t taps[2]) {
    int64_t strides[2] = {0}, dilations[2] = {0};
    Integers pads = {0};
    if (!attribute_require(lowering, "strides") || !attribute_require(lowering, "pads") ||
        !steps_read(lowering, convolution, "strides", strides) ||
        !steps_read(lowering, convolution, "dilations", dilations) ||
        !list_read(lowering, "pads", 0, &pads))
        return false;
    if (taps[0] == 0 || taps[1] == 0)
        return lowering_invalid(lowering, "the filter has no taps");
    if (taps[0] > MOST_TAPS / taps[1])
        return lowering_unsupported(lowering, "the filter has more than %d taps", MOST_TAPS);

    ConvolutionAxis *axes[] = {&convolution->rows, &convolution->columns};
    for (size_t i = 0; i < COUNT_OF(axes); i++) {
        int64_t input = convolution->x.shape[CONVOLUTION_ROW + i];
        int64_t padded = input + pads.items[2 * i] + pads.items[2 * i + 1];
        int64_t reach = dilations[i] * (taps[i] - 1) + 1;
        if (reach > padded)
            return lowering_invalid(
                lowering, "the filter spans %" PRId64 " pixels, and the padded input only %" PRId64,
                reach, padded);
        *axes[i] = (ConvolutionAxis){.input = input,
                                     .output = (padded - reach) / strides[i] + 1,
                                     .taps = taps[i],
                                     .stride = strides[i],
                                     .dilation = taps[i] > 1 ? dilations[i] : 1,
                                     .pad = pads.items[2 * i]};
    }
    return true;
}

static bool channels_check(Lowering *lowering, Convolution *convolution, int64_t outputs,
                           int64_t group_inputs) {
    int64_t groups = convolution->groups, inputs = convolution->x.shape[CONVOLUTION_CHANNEL];
    if (groups < 1 || inputs % groups != 0 || outputs % groups != 0)
        return lowering_invalid(lowering,
                                "%" PRId64 " groups do not divide %" PRId64 " input and %" PRId64
                                " output channels",
                                groups, inputs, outputs);
    if (inputs / groups != group_inputs)
        return lowering_invalid(lowering,
                                "a group has %" PRId64 " channels, but the filter takes %" PRId64,
                                inputs / groups, group_inputs);
    convolution->group_inputs = group_inputs;
    convolution->group_outputs = outputs / groups;

    View *bias = &convolution->bias;
    return view_input(lowering, CONVOLUTION_BIAS, VIEW_OPTIONAL | VIEW_FLOATS, bias) &&
           (!bias->tensor || view_expect_shape(lowering, bias, (Integers){&outputs, 1}));
}

static bool result_check(Lowering *lowering, const Convolution *convolution) {
    View wanted = convolution->x, y = convolution->y;
    wanted.shape[CONVOLUTION_CHANNEL] = convolution->groups * convolution->group_outputs;
    wanted.shape[CONVOLUTION_ROW] = convolution->rows.output;
    wanted.shape[CONVOLUTION_COLUMN] = convolution->columns.output;
    view_reorder(&wanted, "NCHW", image_order(convolution));
    view_reorder(&y, "NCHW", image_order(convolution));
    return view_expect_shape(lowering, &y, view_shape(&wanted));
}

bool convolution_read(Lowering *lowering, Convolution *convolution) {
    *convolution = (Convolution){.groups = 1};
    int64_t filter[IMAGE_RANK] = {0};
    return attribute_integer(lowering, "groups", &convolution->groups) &&
           attribute_bool(lowering, "winograd", &convolution->allows_winograd) &&
           images_read(lowering, convolution) && filter_read(lowering, convolution, filter) &&
           axes_read(lowering, convolution, filter + CONVOLUTION_ROW) &&
           channels_check(lowering, convolution, filter[0], filter[CONVOLUTION_CHANNEL]) &&
           result_check(lowering, convolution) && view_expect_no_offsets(lowering);
}

static bool is_one_tap(const ConvolutionAxis *axis) {
    return axis->taps == 1 && axis->pad == 0 && axis->stride == 1 && axis->output == axis->input;
}

bool convolution_is_pointwise(const Convolution *convolution) {
    return convolution->groups == 1 && convolution->packed_slice == 0 &&
           is_one_tap(&convolution->rows) && is_one_tap(&convolution->columns);
}

// The bias and any fusion, over views that are [N,H,W,C].
static bool epilogue_describe(Lowering *lowering, const Convolution *convolution,
                              ConvolutionGeometry *geometry) {
    const char *order = image_order(convolution);
    View result = convolution->y, bias = convolution->bias;
    view_reorder(&result, "NCHW", "NHWC");
    geometry->lines = (Nest){2, {result.shape[0], result.shape[1]}};

    // A fusion's views have the call's own order, so all others take that until the end.
    ExpressedCall epilogue;
    int value = epilogue_begin(&epilogue, DTYPE_FLOAT);
    if (bias.tensor) {
        if (!view_broadcast(lowering, &bias, view_shape(&result)))
            return false;
        view_reorder(&bias, "NHWC", order);
        int term = epilogue_read(&epilogue, &bias);
        value = expression_apply(&epilogue.expression, PRIMITIVE_ADD, value, term);
    }
    view_reorder(&result, "NHWC", order);
    if (!epilogue_end(lowering, &epilogue, value, &result))
        return false;

    View *views[EPILOGUE_MOST_VIEWS];
    for (size_t i = epilogue_views(&epilogue, views); i > 0; i--)
        view_reorder(views[i - 1], order, "NHWC");
    epilogue_lower(lowering, &epilogue, &geometry->epilogue);
    return true;
}

// With one tap and no padding, a stride is only a view of x.
static void fold_stride(ConvolutionAxis *axis, int64_t *x_stride) {
    if (axis->taps > 1 || axis->pad > 0)
        return;
    axis->input = divide_up(axis->input, axis->stride);
    *x_stride *= axis->input > 1 ? axis->stride : 1;
    axis->stride = 1;
}

static bool lower_convolution(Lowering *lowering) {
    Convolution convolution;
    if (!convolution_read(lowering, &convolution))
        return false;
    if (view_element_count(&convolution.y) == 0)
        return true;
    if (view_element_count(&convolution.x) == 0)
        return lowering_unsupported(lowering, "its input is empty, and its result is not");

    ConvolutionGeometry geometry = {.rows = convolution.rows,
                                    .columns = convolution.columns,
                                    .outputs = convolution.y.shape[CONVOLUTION_CHANNEL],
                                    .multiplier = 1,
                                    .x = operand_of(&convolution.x),
                                    .filter = operand_of(&convolution.filter)};
    fold_stride(&geometry.rows, &geometry.x.stride[CONVOLUTION_ROW]);
    fold_stride(&geometry.columns, &geometry.x.stride[CONVOLUTION_COLUMN]);
    if (!epilogue_describe(lowering, &convolution, &geometry))
        return false;

    lowering->operations = 2 * (double)view_element_count(&convolution.y) *
                           (double)convolution.group_inputs *
                           (double)(geometry.rows.taps * geometry.columns.taps);
    if (convolution_is_depthwise(&convolution))
        convolution_plan_depthwise(lowering, &convolution, &geometry);
    else if (convolution_uses_winograd(&convolution))
        convolution_plan_winograd(lowering, &convolution, &geometry);
    else
        return convolution_plan_dense(lowering, &convolution, &geometry);
    return true;
}

const Operator convolution_operators[] = {
    {"Conv2D", lower_convolution, "strides pads dilations groups data_format offset_x winograd",
     .fuses = FUSES_EPILOGUE},
    {0},
};
