// Padding, as copies: each padded axis cuts y into three spans, and each box of spans is a view of
// x or of the constant.
#include "ops/attribute.h"
#include "ops/movement/copy.h"
#include "ops/operators.h"

#include <inttypes.h>

typedef enum { PAD_CONSTANT, PAD_REFLECT, PAD_EDGE, PAD_CIRCULAR, PAD_MODE_COUNT } PadMode;
typedef enum { SPAN_BEFORE, SPAN_INSIDE, SPAN_AFTER } Span;

enum { MOST_COPIED_AXES = 3 }; // each triples the parts

typedef struct {
    PadMode mode;
    View value;                        // absent for zeros
    int64_t before[CALL_HIGHEST_RANK]; // negative to crop
} Padding;

static bool read_mode(Lowering *lowering, PadMode *mode) {
    static const char *const names[] = {"constant", "reflect", "edge", "circular"};
    const char *name = names[PAD_CONSTANT];
    if (!attribute_string(lowering, "mode", &name))
        return false;
    for (*mode = 0; *mode < PAD_MODE_COUNT; ++*mode)
        if (string_equal(name, names[*mode]))
            return true;
    return lowering_invalid(lowering, "mode is not constant, reflect, edge or circular");
}

static bool read_value(Lowering *lowering, const View *y, View *value) {
    if (!view_input(lowering, 2, VIEW_OPTIONAL, value))
        return false;
    if (!value->tensor)
        return true;
    if (view_element_count(value) != 1)
        return lowering_invalid(lowering, "%s has %" PRId64 " elements, not one", value->label,
                                view_element_count(value));
    value->rank = 0;
    return copy_check_dtypes(lowering, value, y);
}

static int64_t widest_pad(PadMode mode, int64_t extent) {
    if (mode == PAD_REFLECT)
        return MAX(extent - 1, 0);
    if (mode == PAD_CIRCULAR || (mode == PAD_EDGE && extent == 0))
        return extent;
    return INT64_C(1) << 48;
}

static bool read_pads(Lowering *lowering, const View *x, const View *y, Padding *padding) {
    Integers pads;
    bool are_paired = true;
    if (!view_constants(lowering, 1, &pads) ||
        !attribute_bool(lowering, "paddings_contiguous", &are_paired))
        return false;
    size_t rank = (size_t)x->rank;
    if (pads.count != 2 * rank)
        return lowering_invalid(lowering, "input 1 has %zu values, but %s has %d dims", pads.count,
                                x->label, x->rank);

    View padded = *x;
    int padded_axes = 0;
    for (size_t axis = 0; axis < rank; axis++) {
        int64_t before = pads.items[are_paired ? 2 * axis : axis];
        int64_t after = pads.items[are_paired ? 2 * axis + 1 : rank + axis];
        int64_t extent = x->shape[axis];
        if (MAX(before, after) > widest_pad(padding->mode, extent) || MIN(before, after) < -extent)
            return lowering_invalid(lowering,
                                    "pads of %" PRId64 " and %" PRId64
                                    " do not fit axis %zu of %s, which has %" PRId64 " elements",
                                    before, after, axis, x->label, extent);
        padding->before[axis] = before;
        padded.shape[axis] += before + after;
        padded_axes += before > 0 || after > 0;
    }
    if (padding->mode != PAD_CONSTANT && padded_axes > MOST_COPIED_AXES)
        return lowering_unsupported(lowering, "more than %d axes are padded from x",
                                    MOST_COPIED_AXES);
    return view_expect_shape(lowering, y, view_shape(&padded));
}

// Narrows `to` to a span of an axis, and `from` to its source.
static void narrow(const Padding *padding, int axis, Span span, View *from, View *to) {
    int64_t extent = from->shape[axis], before = padding->before[axis];
    const int64_t bounds[] = {-before, 0, extent, to->shape[axis] - before};
    int64_t start = MAX(bounds[span], bounds[0]), end = MIN(bounds[span + 1], bounds[3]);
    to->offset += (start + before) * to->stride[axis];
    to->shape[axis] = from->shape[axis] = MAX(end - start, 0);

    int64_t edge = span == SPAN_BEFORE ? 0 : extent - 1, direction = 1;
    if (span != SPAN_INSIDE && padding->mode == PAD_REFLECT) {
        start = 2 * edge - start;
        direction = -1;
    } else if (span != SPAN_INSIDE && padding->mode == PAD_CIRCULAR) {
        start += span == SPAN_BEFORE ? extent : -extent;
    } else if (span != SPAN_INSIDE) {
        start = edge;
        direction = 0;
    }
    from->offset += start * from->stride[axis];
    from->stride[axis] *= direction;
}

static bool fill(Lowering *lowering, View value, View to) {
    if (value.tensor)
        return view_broadcast(lowering, &value, view_shape(&to)) &&
               copy_add_part(lowering, value, to);
    copy_add_zeros(lowering, to);
    return true;
}

// The axes before `axis` have been narrowed.
// NOLINTNEXTLINE(misc-no-recursion): as deep as the rank
static bool add_boxes(Lowering *lowering, const Padding *padding, int axis, View from, View to) {
    if (axis == to.rank)
        return copy_add_part(lowering, from, to);

    for (Span span = SPAN_BEFORE; span <= SPAN_AFTER; span++) {
        View source = from, box = to;
        narrow(padding, axis, span, &source, &box);
        if (box.shape[axis] == 0)
            continue;
        bool is_filled = span != SPAN_INSIDE && padding->mode == PAD_CONSTANT;
        if (!(is_filled ? fill(lowering, padding->value, box)
                        : add_boxes(lowering, padding, axis + 1, source, box)))
            return false;
    }
    return true;
}

static bool lower_pad(Lowering *lowering) {
    View x, y;
    Padding padding = {0};
    return view_input(lowering, 0, VIEW_REQUIRED, &x) &&
           view_output(lowering, 0, VIEW_REQUIRED, &y) && copy_check_dtypes(lowering, &x, &y) &&
           read_mode(lowering, &padding.mode) && read_value(lowering, &y, &padding.value) &&
           read_pads(lowering, &x, &y, &padding) && add_boxes(lowering, &padding, 0, x, y);
}

const Operator padding_operators[] = {
    {"PadV3", lower_pad, "mode paddings_contiguous"},
    {0},
};
