// Operators that only move elements. Each describes its source as a view with its result's shape.
#include "ops/operators.h"
#include "ops/attribute.h"
#include "ops/axes.h"
#include "ops/movement/copy.h"

#include <inttypes.h>

// The values of an input that has one for each axis of x.
static bool read_axis_values(Lowering *lowering, size_t slot, const View *x, Integers *values) {
    return view_constants(lowering, slot, values) &&
           (values->count == (size_t)x->rank ||
            lowering_invalid(lowering, "input %zu has %zu values, but %s has %d dims", slot,
                             values->count, x->label, x->rank));
}

static bool lower_tensor_move(Lowering *lowering) {
    View x, y;
    if (!view_input(lowering, 0, VIEW_BLOCKED, &x) || !view_output(lowering, 0, VIEW_BLOCKED, &y))
        return false;
    Format from = x.tensor->format, to = y.tensor->format;
    if (from != to && !(format_is_plain(from) && format_is_plain(to)))
        return lowering_invalid(lowering, "%s has the format %s, but %s has %s", x.label,
                                format_name(from), y.label, format_name(to));
    return copy_to_output(lowering, &x, VIEW_BLOCKED);
}

static bool lower_slice(Lowering *lowering) {
    View x;
    Integers offsets, sizes;
    if (!view_input(lowering, 0, VIEW_REQUIRED, &x) ||
        !read_axis_values(lowering, 1, &x, &offsets) || !read_axis_values(lowering, 2, &x, &sizes))
        return false;
    for (int axis = 0; axis < x.rank; axis++) {
        int64_t offset = offsets.items[axis], size = sizes.items[axis], extent = x.shape[axis];
        if (offset < 0 || offset > extent || size < -1 || size > extent - offset)
            return lowering_invalid(lowering,
                                    "offset %" PRId64 " and size %" PRId64
                                    " do not fit axis %d of %s, which has %" PRId64 " elements",
                                    offset, size, axis, x.label, extent);
        x.offset += offset * x.stride[axis];
        x.shape[axis] = size < 0 ? extent - offset : size;
    }
    return copy_to_output(lowering, &x, VIEW_REQUIRED);
}

static bool lower_transpose(Lowering *lowering) {
    View x;
    Integers order;
    Axes listed;
    if (!view_input(lowering, 0, VIEW_REQUIRED, &x) || !read_axis_values(lowering, 1, &x, &order) ||
        !axes_resolve(lowering, &x, order, &listed))
        return false;
    View permuted = view_axes(&x, 0, 0);
    for (size_t i = 0; i < order.count; i++) {
        int64_t axis = order.items[i] + (order.items[i] < 0 ? x.rank : 0);
        axes_append(&permuted, x.shape[axis], x.stride[axis]);
    }
    return copy_to_output(lowering, &permuted, VIEW_REQUIRED);
}

// Copies x into y from `*filled` on, and advances that.
static bool concat_member(Lowering *lowering, const View *x, View y, int64_t axis,
                          int64_t *filled) {
    // PyTorch lets a tensor of shape [0] join any others.
    if (x->rank == 1 && x->shape[0] == 0)
        return true;
    int64_t room = y.shape[axis] - *filled;
    y.shape[axis] = axis < x->rank ? x->shape[axis] : room;
    if (x->rank != y.rank)
        return lowering_invalid(lowering, "%s holds a tensor of %d dims, but %s has %d", x->label,
                                x->rank, y.label, y.rank);
    if (y.shape[axis] > room)
        return lowering_invalid(lowering, "the inputs overfill axis %" PRId64 " of %s", axis,
                                y.label);
    y.offset += *filled * y.stride[axis];
    *filled += y.shape[axis];
    return view_expect_shape(lowering, x, view_shape(&y)) && copy_add_part(lowering, *x, y);
}

static bool lower_concat(Lowering *lowering) {
    View x, y;
    int64_t axis = 0, filled = 0;
    if (!view_output(lowering, 0, VIEW_REQUIRED, &y) ||
        !attribute_require(lowering, "concat_dim") ||
        !attribute_integer(lowering, "concat_dim", &axis) ||
        !view_resolve_axis(lowering, &y, &axis))
        return false;
    // The list may also have been dumped as one slot for each tensor.
    for (size_t slot = 0; slot < lowering->call->input_count; slot++)
        for (size_t member = 0; member < view_member_count(lowering, slot); member++)
            if (!view_member(lowering, slot, member, VIEW_REQUIRED, &x) ||
                !concat_member(lowering, &x, y, axis, &filled))
                return false;
    return filled == y.shape[axis] || lowering_invalid(lowering,
                                                       "the inputs fill %" PRId64 " of the %" PRId64
                                                       " elements on axis %" PRId64 " of %s",
                                                       filled, y.shape[axis], axis, y.label);
}

// The output's own shape is enough, so the input that repeats it is checked only if it was dumped.
static bool check_stated_shape(Lowering *lowering, size_t slot, const View *y) {
    View stated;
    Integers shape;
    if (!view_input(lowering, slot, VIEW_REQUIRED, &stated))
        return false;
    return stated.tensor->constants.count == 0 ||
           (view_constants(lowering, slot, &shape) && view_expect_shape(lowering, y, shape));
}

static bool lower_broadcast(Lowering *lowering) {
    View x, y;
    return view_input(lowering, 0, VIEW_REQUIRED, &x) &&
           view_output(lowering, 0, VIEW_REQUIRED, &y) && check_stated_shape(lowering, 1, &y) &&
           view_broadcast(lowering, &x, view_shape(&y)) && copy_add_part(lowering, x, y);
}

static bool lower_fill(Lowering *lowering) {
    View value, y;
    if (!view_input(lowering, 1, VIEW_REQUIRED, &value) ||
        !view_output(lowering, 0, VIEW_REQUIRED, &y) || !check_stated_shape(lowering, 0, &y))
        return false;
    if (view_element_count(&value) != 1)
        return lowering_invalid(lowering, "%s has %" PRId64 " elements, not one", value.label,
                                view_element_count(&value));
    return view_broadcast(lowering, &value, view_shape(&y)) && copy_add_part(lowering, value, y);
}

const Operator movement_operators[] = {
    {"BroadcastTo", lower_broadcast},
    {"ConcatD", lower_concat, "concat_dim N"},
    {"Fill", lower_fill},
    {"Slice", lower_slice},
    {"TensorMove", lower_tensor_move},
    {"Transpose", lower_transpose},
    {0},
};
