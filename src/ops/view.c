#include "ops/view.h"

#include "ops/attribute.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

_Static_assert((int)NEST_DEEPEST == (int)CALL_HIGHEST_RANK, "a nest holds any view");

#define MOST_ELEMENTS 0x1p48

static bool tensor_check(Lowering *lowering, const Tensor *tensor) {
    if (tensor->stride.count > 0 && tensor->stride.count != tensor->shape.count)
        return lowering_invalid(lowering, "a tensor has %zu dims but %zu strides",
                                tensor->shape.count, tensor->stride.count);
    double elements = 1, span = (double)tensor->offset;
    for (size_t i = 0; i < tensor->shape.count; i++) {
        double extent = (double)MAX(tensor->shape.items[i], 1);
        elements *= extent;
        span += tensor->stride.count ? extent * (double)tensor->stride.items[i] : 0;
    }
    if (elements >= MOST_ELEMENTS || span >= MOST_ELEMENTS)
        return lowering_unsupported(lowering, "a tensor spans 2^48 elements or more");
    if (tensor->dtype < 32)
        lowering->elements |= 1U << tensor->dtype;
    return true;
}

bool views_check(Lowering *lowering) {
    const Call *call = lowering->call;
    for (const Slot *slot = call->slots; slot < call->slots + call_slot_count(call); slot++)
        for (size_t i = 0; i < slot->count; i++)
            if (slot->tensors[i].present && !tensor_check(lowering, &slot->tensors[i]))
                return false;
    return true;
}

static void view_fill(View *view, const Tensor *tensor) {
    view->tensor = tensor;
    view->dtype = tensor->dtype;
    view->rank = (int)tensor->shape.count;
    view->offset = tensor->offset;
    int64_t contiguous = 1;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        view->shape[axis] = tensor->shape.items[axis];
        view->stride[axis] = tensor->stride.count ? tensor->stride.items[axis] : contiguous;
        contiguous *= MAX(view->shape[axis], 1);
    }
}

static bool repeats_elements(const View *view) {
    for (int axis = 0; axis < view->rank; axis++)
        if (view->stride[axis] == 0 && view->shape[axis] > 1)
            return view_element_count(view) > 0;
    return false;
}

static bool view_accept(Lowering *lowering, const View *view, int flags, bool is_output) {
    Dtype dtype = view->dtype;
    if (!(flags & VIEW_BLOCKED) && !format_is_plain(view->tensor->format))
        return lowering_unsupported(lowering, "%s has the format %s", view->label,
                                    format_name(view->tensor->format));
    if ((flags & VIEW_FLOATS) && !dtype_computes_as_float(dtype))
        return lowering_unsupported(lowering, "%s is %s, not float, float16 or bfloat16",
                                    view->label, dtype_name(dtype));
    if (is_output && repeats_elements(view))
        return lowering_invalid(lowering, "%s has a stride of 0, so its elements overlap",
                                view->label);
    return true;
}

// `slot` counts within the inputs or within the outputs.
static bool view_find(Lowering *lowering, bool is_output, size_t slot, size_t member, int flags,
                      View *view) {
    const Call *call = lowering->call;
    *view = (View){.argument = -1};
    snprintf(view->label, sizeof view->label, "%s %d", is_output ? "output" : "input", (int)slot);
    size_t place = slot + (is_output ? call->input_count : 0);
    if (slot >= (is_output ? call->output_count : call->input_count) ||
        member >= call->slots[place].count || !call->slots[place].tensors[member].present)
        return (flags & VIEW_OPTIONAL) || lowering_invalid(lowering, "%s is missing", view->label);
    view->argument = (int)member + (is_output ? lowering->output_shift : lowering->input_shift);
    for (size_t i = 0; i < place; i++)
        view->argument += (int)call->slots[i].count;
    view_fill(view, &call->slots[place].tensors[member]);
    return view_accept(lowering, view, flags, is_output);
}

static bool expect_single(Lowering *lowering, size_t slot, const View *view) {
    return !view->tensor || view_member_count(lowering, slot) == 1 ||
           lowering_invalid(lowering, "%s is a list, where one tensor belongs", view->label);
}

bool view_input(Lowering *lowering, size_t slot, int flags, View *view) {
    return view_find(lowering, false, slot, 0, flags, view) && expect_single(lowering, slot, view);
}

bool view_output(Lowering *lowering, size_t slot, int flags, View *view) {
    return view_find(lowering, true, slot, 0, flags, view) &&
           expect_single(lowering, lowering->call->input_count + slot, view);
}

size_t view_member_count(const Lowering *lowering, size_t slot) {
    return slot < call_slot_count(lowering->call) ? lowering->call->slots[slot].count : 0;
}

bool view_member(Lowering *lowering, size_t slot, size_t member, int flags, View *view) {
    size_t inputs = lowering->call->input_count;
    return view_find(lowering, slot >= inputs, slot >= inputs ? slot - inputs : slot, member, flags,
                     view);
}

bool view_constants(Lowering *lowering, size_t slot, Integers *values) {
    View view;
    if (!view_input(lowering, slot, VIEW_REQUIRED, &view))
        return false;
    if (!dtype_is_integer(view.dtype))
        return lowering_invalid(lowering, "%s is %s, not an integer type", view.label,
                                dtype_name(view.dtype));
    *values = view.tensor->constants;
    if ((int64_t)values->count == view_element_count(&view))
        return true;
    if (!view.tensor->value_depend || view.tensor->no_constants)
        return lowering_unsupported(lowering, "the dump does not hold the values of %s",
                                    view.label);
    return lowering_invalid(lowering, "%s has %" PRId64 " elements but %zu values", view.label,
                            view_element_count(&view), values->count);
}

int64_t view_element_count(const View *view) {
    int64_t count = 1;
    for (int axis = 0; axis < view->rank; axis++)
        count *= view->shape[axis];
    return count;
}

Integers view_shape(const View *view) {
    return (Integers){view->shape, (size_t)view->rank};
}

bool view_is_dense_from(const View *view, int first) {
    int64_t dense = 1;
    for (int axis = view->rank - 1; axis >= first; dense *= MAX(view->shape[axis], 1), axis--)
        if (view->shape[axis] > 1 && view->stride[axis] != dense)
            return false;
    return true;
}

static bool refuse_shape(Lowering *lowering, const View *view, const char *relation,
                         Integers shape) {
    Text text = {0};
    integers_describe(view_shape(view), &text);
    text_add(&text, relation);
    integers_describe(shape, &text);
    lowering_invalid(lowering, "%s has the shape %s", view->label, text.bytes);
    text_free(&text);
    return false;
}

bool view_expect_shape(Lowering *lowering, const View *view, Integers shape) {
    // Frameworks write a scalar as [] or as [1].
    bool both_scalars =
        view->rank + shape.count == 1 && (view->rank ? view->shape[0] : shape.items[0]) == 1;
    return both_scalars || integers_equal(view_shape(view), shape) ||
           refuse_shape(lowering, view, ", not ", shape);
}

bool view_expect_dtype(Lowering *lowering, const View *view, Dtype dtype) {
    return view->dtype == dtype || lowering_invalid(lowering, "%s is %s, not %s", view->label,
                                                    dtype_name(view->dtype), dtype_name(dtype));
}

bool view_expect_stated_dtype(Lowering *lowering, const char *attribute, const View *view) {
    int64_t stated = view->dtype;
    if (!attribute_integer(lowering, attribute, &stated))
        return false;
    if (stated != view->dtype)
        return lowering_invalid(lowering, "the attribute %s is %" PRId64 ", but %s is %s (%d)",
                                attribute, stated, view->label, dtype_name(view->dtype),
                                (int)view->dtype);
    return true;
}

bool view_expect_no_offsets(Lowering *lowering) {
    View weight_offset;
    int64_t offset = 0;
    if (!view_input(lowering, 3, VIEW_OPTIONAL, &weight_offset) ||
        !attribute_integer(lowering, "offset_x", &offset))
        return false;
    return (!weight_offset.tensor && offset == 0) ||
           lowering_unsupported(lowering, "it has an offset_w or an offset_x");
}

bool view_expect_numbers(Lowering *lowering, const View *view) {
    Dtype dtype = view->dtype;
    if (dtype_is_float(dtype) || dtype_is_integer(dtype) || dtype == DTYPE_BOOL)
        return true;
    return lowering_unsupported(lowering, "%s is %s, not a real, an integer or a bool", view->label,
                                dtype_name(dtype));
}

bool view_resolve_axis(Lowering *lowering, const View *view, int64_t *axis) {
    if (*axis < -view->rank || *axis >= view->rank)
        return lowering_invalid(lowering, "%s has %d dims, and so no axis %" PRId64, view->label,
                                view->rank, *axis);
    *axis += *axis < 0 ? view->rank : 0;
    return true;
}

bool view_broadcast(Lowering *lowering, View *view, Integers shape) {
    const char *relation = ", which does not broadcast to ";
    int added = (int)shape.count - view->rank;
    if (shape.count > CALL_HIGHEST_RANK || (added < 0 && view_element_count(view) != 1))
        return refuse_shape(lowering, view, relation, shape);
    View wide = *view;
    wide.rank = (int)shape.count;
    for (int axis = 0; axis < wide.rank; axis++) {
        int64_t extent = axis < added ? 1 : view->shape[axis - added];
        if (extent != 1 && extent != shape.items[axis])
            return refuse_shape(lowering, view, relation, shape);
        wide.shape[axis] = shape.items[axis];
        wide.stride[axis] = extent == 1 ? 0 : view->stride[axis - added];
    }
    *view = wide;
    return true;
}

View view_axes(const View *view, int first, int end) {
    View part = *view;
    part.rank = end - first;
    for (int axis = first; axis < end; axis++) {
        part.shape[axis - first] = view->shape[axis];
        part.stride[axis - first] = view->stride[axis];
    }
    return part;
}

void view_drop_axis(View *view, int axis) {
    for (view->rank--; axis < view->rank; axis++) {
        view->shape[axis] = view->shape[axis + 1];
        view->stride[axis] = view->stride[axis + 1];
    }
}

static bool joins_next_axis(View *const *views, size_t count, int axis) {
    for (size_t i = 0; i < count; i++)
        if (views[i]->tensor &&
            views[i]->stride[axis] != views[i]->stride[axis + 1] * views[i]->shape[axis + 1])
            return false;
    return true;
}

void views_merge_axes(View *const *views, size_t count) {
    for (int axis = views[0]->rank - 1; axis >= 0; axis--) {
        int64_t extent = views[0]->shape[axis];
        bool joins = axis + 1 < views[0]->rank && joins_next_axis(views, count, axis);
        for (size_t i = 0; i < count && (joins || extent == 1); i++) {
            if (!views[i]->tensor)
                continue;
            if (joins)
                views[i]->shape[axis + 1] *= extent;
            view_drop_axis(views[i], axis);
        }
    }
}

Nest nest_of(const View *view) {
    Nest nest = {.rank = view->rank};
    memcpy(nest.extent, view->shape, (size_t)view->rank * sizeof *nest.extent);
    return nest;
}

Operand operand_of(const View *view) {
    if (!view->tensor)
        return (Operand){.argument = -1};
    Operand operand = {view->argument, view->dtype, dtype_size(view->dtype), view->offset, {0}};
    memcpy(operand.stride, view->stride, (size_t)view->rank * sizeof *operand.stride);
    return operand;
}
