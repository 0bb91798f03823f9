#include "graph/traits.h"

#include "graph/region.h"
#include "kernels/copy/tiling.h"
#include "ops/attribute.h"
#include "ops/axes.h"
#include "ops/fusion/fusion.h"
#include "ops/operators.h"

#include <string.h>

enum { ROTARY_REORDERS = 3 }; // the mode that reads neighbours and writes halves

static bool is_in_table(const Node *node, const Operator *table) {
    for (; table->type; table++)
        if (node_is(node, table->type))
            return true;
    return false;
}

static bool is_listed(const Node *node, const char *const *types) {
    for (; *types; types++)
        if (node_is(node, *types))
            return true;
    return false;
}

bool node_is_elementwise(const Node *node) {
    return node_is(node, FUSION_ELEMENTWISE) || is_in_table(node, elementwise_operators);
}

bool node_is_product(const Node *node) {
    return is_in_table(node, product_operators);
}

bool node_is_reduction(const Node *node) {
    static const char *const types[] = {"ReduceSum", "ReduceSumD", "ReduceMean",     "ReduceMax",
                                        "ReduceMin", "LpNormV2",   "LpNormReduceV2", NULL};
    return is_listed(node, types);
}

bool node_only_moves(const Node *node) {
    static const char *const types[] = {"TensorMove",    "Transpose",   "Slice",     "StridedSlice",
                                        "StridedSliceD", "BroadcastTo", "AsStrided", "Tile",
                                        "Fill",          "ConcatD",     NULL};
    return is_listed(node, types);
}

bool node_is_convolution(const Node *node) {
    if (!node_is(node, "Conv2D"))
        return false;
    CALL_EACH_TENSOR (&node->call, tensor)
        if (tensor->present && (tensor->format == FORMAT_NHWC || tensor->format == FORMAT_HWCN))
            return false;

    Error error;
    Lowering reader = node_reader(node, &error);
    const char *format = "";
    attribute_string(&reader, "data_format", &format);
    return string_equal(format, "NCHW");
}

static bool slides_window(const Node *node) {
    static const char *const types[] = {
        "MaxPoolWithArgmaxV1", "AdaptiveMaxPool2d",  "AvgPoolV2", "AdaptiveAvgPool2d",
        "UpsampleNearest2d",   "UpsampleBilinear2d", NULL};
    return is_listed(node, types);
}

bool node_keeps_layout(const Node *node) {
    return node_is_elementwise(node) || node_only_moves(node) || slides_window(node) ||
           node_is(node, "PadV3");
}

ChannelUse node_channel_use(const Node *node, const Access *access) {
    if ((access->slot > 0 && !access->writes) || access->tensor->shape.count != 4)
        return CHANNELS_ANYWHERE;
    if (node_is_convolution(node))
        return CHANNELS_LAST;
    return slides_window(node) ? CHANNELS_ALIKE : CHANNELS_ANYWHERE;
}

bool view_is_channels_last(const View *view) {
    return view->stride[1] == 1 || view->shape[1] == 1 || view->shape[2] * view->shape[3] == 1;
}

bool node_loses_channels(const Node *node, const Access *access, const View *old, const View *new) {
    return node_channel_use(node, access) != CHANNELS_ANYWHERE && view_is_channels_last(old) &&
           !view_is_channels_last(new);
}

static bool rotary_works_in_place(const Node *node, const Access *input) {
    Error error;
    Lowering reader = node_reader(node, &error);
    int64_t mode = 0;
    attribute_integer(&reader, "mode", &mode);
    // With x, the gradient reads its first input again, for the sums.
    return input->slot == 0 && mode != ROTARY_REORDERS && !call_has_input(&node->call, 3);
}

static bool operator_works_in_place(const Node *node, const Access *input, const Access *output) {
    static const char *const row_types[] = {"RmsNorm",   "LayerNormV3",  "LayerNormV4",
                                            "SoftmaxV2", "LogSoftmaxV2", NULL};
    if (string_starts_with(node->call.type, "RotaryPositionEmbedding"))
        return rotary_works_in_place(node, input);
    if (node_is(node, "ForeachAddList"))
        return input->slot < 2 && input->member == output->member;
    if (node_is(node, "AddRmsNorm") || node_is(node, "AddRmsNormBias"))
        return input->slot < 2 && output->slot != node->call.input_count + 1;
    if (is_listed(node, row_types))
        return input->slot == 0 && output->slot == node->call.input_count;
    return node_is(node, "TensorMove") || node_is_elementwise(node);
}

bool node_works_in_place(const Node *node, const Access *input, const Access *output) {
    Format from = input->tensor->format, to = output->tensor->format;
    if (from != to && !(format_is_plain(from) && format_is_plain(to)))
        return false;

    View read = region_of(input->tensor), written = region_of(output->tensor);
    return regions_coincide(&read, &written) && operator_works_in_place(node, input, output);
}

static void append_bytes_axis(View *view, int64_t extent, int64_t stride) {
    if (extent > 1)
        axes_append(view, extent, stride / dtype_size(view->dtype));
}

// Each operator that moves elements has worked out its source as a view, so the tiling is the one
// place that says what any of them does. It counts in bytes.
static Place place_of_side(const Node *node, const CopyTiling *tiling, const CopySide *side) {
    int argument = (int)side->plane.argument;
    Place place = {node->buffers[argument], {.dtype = node_tensor(node, argument)->dtype}};
    int64_t size = dtype_size(place.view.dtype);
    place.view.offset = side->plane.offset / size;
    for (int64_t axis = 0; axis < tiling->planes.rank; axis++)
        append_bytes_axis(&place.view, tiling->planes.extent[axis], side->plane.stride[axis]);
    append_bytes_axis(&place.view, tiling->rows, side->row_stride);

    if (tiling->way == COPY_RUNS) {
        append_bytes_axis(&place.view, tiling->columns / size, size);
        return place;
    }
    append_bytes_axis(&place.view, tiling->columns, side->column_stride);
    append_bytes_axis(&place.view, tiling->unit / size, size);
    return place;
}

static bool runs_backward(const View *view) {
    for (int axis = 0; axis < view->rank; axis++)
        if (view->stride[axis] < 0)
            return true;
    return false;
}

static bool move_as_copy(const Node *node, const Target *target, Place *from, Place *to) {
    Error error;
    Lowering lowering;
    bool is_one = lowering_run(&lowering, &node->call, target, NULL, &error) &&
                  lowering.parts.count == 1 && string_equal(lowering.parts.items[0].family, "copy");
    if (is_one) {
        CopyTiling tiling;
        memcpy(&tiling, lowering.parts.items[0].tiling, sizeof tiling);
        *from = place_of_side(node, &tiling, &tiling.from);
        *to = place_of_side(node, &tiling, &tiling.to);
    }
    lowering_free(&lowering);
    return is_one && !runs_backward(&from->view) && !runs_backward(&to->view);
}

static bool cast_as_copy(const Node *node, Place *from, Place *to) {
    int result = node_argument(node, node->call.input_count);
    const Tensor *x = node_tensor(node, 0), *y = node_tensor(node, result);
    if (x->dtype != y->dtype || !integers_equal(x->shape, y->shape))
        return false;
    if (!format_is_plain(x->format) || !format_is_plain(y->format))
        return false;

    *from = node_input(node, 0);
    *to = node_output(node);
    return view_element_count(&to->view) > 0;
}

bool node_as_copy(const Node *node, const Target *target, Place *from, Place *to) {
    bool is_copy = false;
    if (node_is(node, "Cast"))
        is_copy = cast_as_copy(node, from, to);
    else if (node_only_moves(node))
        is_copy = move_as_copy(node, target, from, to);
    return is_copy && from->buffer != NO_BUFFER;
}

int node_concat_axis(const Node *node) {
    Error error;
    Lowering reader = node_reader(node, &error);
    int64_t axis = 0;
    attribute_integer(&reader, "concat_dim", &axis);
    if (axis < 0)
        axis +=
            (int64_t)node_tensor(node, node_argument(node, node->call.input_count))->shape.count;
    return (int)axis;
}

uint32_t node_block_count(const Node *node, const Target *target) {
    Error error;
    Lowering lowering;
    uint32_t count = 0;
    if (lowering_run(&lowering, &node->call, target, NULL, &error))
        count = lowering_block_count(&lowering);
    lowering_free(&lowering);
    return count;
}

Lowering node_reader(const Node *node, Error *error) {
    return (Lowering){
        .call = &node->call, .operator_row = operator_find(node->call.type), .error = error};
}

static void add_integers(Text *identity, Integers integers) {
    text_append(identity, &integers.count, sizeof integers.count);
    if (integers.count > 0)
        text_append(identity, integers.items, integers.count * sizeof *integers.items);
}

static void add_string(Text *identity, const char *string) {
    string = string ? string : "";
    text_append(identity, string, strlen(string) + 1);
}

static void add_tensor(Text *identity, const Tensor *tensor) {
    int64_t numbers[] = {tensor->present,       tensor->dtype,      tensor->format,
                         tensor->origin_format, tensor->sub_format, tensor->offset};
    add_integers(identity, (Integers){numbers, COUNT_OF(numbers)});
    add_integers(identity, tensor->shape);
    add_integers(identity, tensor->stride);
    add_integers(identity, tensor->origin_shape);
    add_integers(identity, tensor->constants);
}

void node_add_identity(const Node *node, Text *identity) {
    const Call *call = &node->call;
    int64_t counts[] = {(int64_t)call->input_count, (int64_t)call->output_count,
                        (int64_t)call->attribute_count, call->deterministic};
    add_string(identity, call->type);
    add_string(identity, call->impl_mode);
    add_integers(identity, (Integers){counts, COUNT_OF(counts)});
    for (size_t i = 0; i < call_slot_count(call); i++)
        text_append(identity, &call->slots[i].count, sizeof call->slots[i].count);
    CALL_EACH_TENSOR (call, tensor)
        add_tensor(identity, tensor);

    for (size_t i = 0; i < call->attribute_count; i++) {
        const Attribute *attribute = &call->attributes[i];
        add_string(identity, attribute->name);
        add_string(identity, attribute->dtype);
        add_string(identity, attribute->string);
        add_integers(identity, attribute->values);
        add_integers(identity, attribute->row_sizes);
    }
}
