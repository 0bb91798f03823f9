// Operators whose result is a view of their input: a window, a lattice or a repetition.
#include "ops/attribute.h"
#include "ops/axes.h"
#include "ops/movement/copy.h"
#include "ops/operators.h"

#include <inttypes.h>

// Variants of StridedSlice.
enum { BOUNDS_IN_INPUTS, BOUNDS_IN_ATTRIBUTES };

// What stands between the brackets of `x[...]`. Each mask has a bit for each entry.
typedef struct {
    Integers begin, end, steps;
    int64_t begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask;
} Subscript;

static bool append_axis(Lowering *lowering, View *view, int64_t extent, int64_t stride) {
    if (view->rank == CALL_HIGHEST_RANK)
        return lowering_unsupported(lowering, "it needs a view of more than %d dims",
                                    CALL_HIGHEST_RANK);
    axes_append(view, extent, stride);
    return true;
}

static bool read_bounds(Lowering *lowering, size_t slot, const char *name, Integers *values) {
    if (lowering->operator_row->variant == BOUNDS_IN_INPUTS)
        return view_constants(lowering, slot, values);
    return attribute_require(lowering, name) && attribute_integers(lowering, name, values);
}

static bool subscript_read(Lowering *lowering, Subscript *subscript) {
    if (!read_bounds(lowering, 1, "begin", &subscript->begin) ||
        !read_bounds(lowering, 2, "end", &subscript->end) ||
        !read_bounds(lowering, 3, "strides", &subscript->steps))
        return false;
    size_t count = subscript->begin.count;
    if (subscript->end.count != count || subscript->steps.count != count)
        return lowering_invalid(lowering, "begin, end and strides have %zu, %zu and %zu values",
                                count, subscript->end.count, subscript->steps.count);
    if (count > 2 * CALL_HIGHEST_RANK + 1)
        return lowering_invalid(lowering, "%zu bounds are more than any tensor takes", count);
    return attribute_integer(lowering, "begin_mask", &subscript->begin_mask) &&
           attribute_integer(lowering, "end_mask", &subscript->end_mask) &&
           attribute_integer(lowering, "ellipsis_mask", &subscript->ellipsis_mask) &&
           attribute_integer(lowering, "new_axis_mask", &subscript->new_axis_mask) &&
           attribute_integer(lowering, "shrink_axis_mask", &subscript->shrink_axis_mask);
}

static bool mask_has(int64_t mask, size_t entry) {
    return (uint64_t)mask >> entry & 1;
}

// Counts the axes of x that no entry names. The ellipsis stands for them, or else they come last.
static bool subscript_count_spare(Lowering *lowering, const Subscript *subscript, const View *x,
                                  int *spare) {
    int ellipses = 0, named = 0;
    for (size_t i = 0; i < subscript->begin.count; i++) {
        ellipses += mask_has(subscript->ellipsis_mask, i);
        named += !mask_has(subscript->ellipsis_mask | subscript->new_axis_mask, i);
    }
    if (ellipses > 1)
        return lowering_invalid(lowering, "ellipsis_mask marks more than one entry");
    *spare = x->rank - named;
    return *spare >= 0 || lowering_invalid(lowering, "%d axes are sliced, but %s has %d dims",
                                           named, x->label, x->rank);
}

// As in Python. A backward slice may end at -1, before the first element.
static int64_t clamp_bound(int64_t bound, int64_t extent, bool backward) {
    bound += bound < 0 ? extent : 0;
    return MAX(-(int64_t)backward, MIN(bound, extent - backward));
}

static bool append_range(Lowering *lowering, const Subscript *subscript, size_t entry, Axis axis,
                         View *result) {
    int64_t begin = subscript->begin.items[entry], end = subscript->end.items[entry];
    int64_t step = subscript->steps.items[entry];
    if (step == 0)
        return lowering_invalid(lowering, "entry %zu of strides is 0", entry);
    bool backward = step < 0;
    if (mask_has(subscript->begin_mask, entry))
        begin = backward ? INT64_MAX : INT64_MIN;
    if (mask_has(subscript->end_mask, entry))
        end = backward ? INT64_MIN : INT64_MAX;
    begin = clamp_bound(begin, axis.extent, backward);
    int64_t distance = clamp_bound(end, axis.extent, backward) - begin;
    if (backward ? distance >= 0 : distance <= 0)
        return append_axis(lowering, result, 0, 0);
    int64_t extent = 1 + (distance + (backward ? 1 : -1)) / step;
    result->offset += begin * axis.stride;
    return append_axis(lowering, result, extent, extent > 1 ? step * axis.stride : 0);
}

static bool pick_position(Lowering *lowering, int64_t position, Axis axis, View *result) {
    if (position < -axis.extent || position >= axis.extent)
        return lowering_invalid(
            lowering, "position %" PRId64 " is outside an axis of %s with %" PRId64 " elements",
            position, result->label, axis.extent);
    result->offset += (position + (position < 0 ? axis.extent : 0)) * axis.stride;
    return true;
}

static bool move_axes(Lowering *lowering, View *rest, int count, View *result) {
    for (; count > 0; count--) {
        Axis axis = axes_take(rest, 0);
        if (!append_axis(lowering, result, axis.extent, axis.stride))
            return false;
    }
    return true;
}

// Takes the entry's axes from the front of `rest`.
static bool subscript_apply(Lowering *lowering, const Subscript *subscript, size_t entry, int spare,
                            View *rest, View *result) {
    if (mask_has(subscript->ellipsis_mask, entry))
        return move_axes(lowering, rest, spare, result);
    if (mask_has(subscript->new_axis_mask, entry))
        return append_axis(lowering, result, 1, 0);
    if (mask_has(subscript->shrink_axis_mask, entry))
        return pick_position(lowering, subscript->begin.items[entry], axes_take(rest, 0), result);
    return append_range(lowering, subscript, entry, axes_take(rest, 0), result);
}

static bool lower_strided_slice(Lowering *lowering) {
    View x;
    Subscript subscript = {0};
    int spare = 0;
    if (!view_input(lowering, 0, VIEW_REQUIRED, &x) || !subscript_read(lowering, &subscript) ||
        !subscript_count_spare(lowering, &subscript, &x, &spare))
        return false;
    View result = view_axes(&x, 0, 0);
    for (size_t entry = 0; entry < subscript.begin.count; entry++)
        if (!subscript_apply(lowering, &subscript, entry, spare, &x, &result))
            return false;
    return move_axes(lowering, &x, x.rank, &result) &&
           copy_to_output(lowering, &result, VIEW_REQUIRED);
}

// In doubles, which are exact for any lattice that fits and cannot overflow for one that does not.
static bool check_lattice(Lowering *lowering, const View *x, Integers sizes, Integers strides,
                          int64_t offset) {
    if (sizes.count != strides.count)
        return lowering_invalid(lowering, "there are %zu sizes but %zu strides", sizes.count,
                                strides.count);
    double last = (double)offset;
    bool empty = false, negative = offset < 0;
    for (size_t i = 0; i < sizes.count; i++) {
        last += (double)(sizes.items[i] - 1) * (double)strides.items[i];
        empty |= sizes.items[i] == 0;
        negative |= strides.items[i] < 0;
    }
    if (negative)
        return lowering_invalid(lowering, "a stride or the storage offset is negative");
    return empty || last < (double)view_element_count(x) ||
           lowering_invalid(lowering, "the view reaches element %.0f, but %s has %" PRId64, last,
                            x->label, view_element_count(x));
}

static bool lower_as_strided(Lowering *lowering) {
    View x, y;
    Integers sizes, strides, offset;
    if (!view_input(lowering, 0, VIEW_REQUIRED, &x) || !view_constants(lowering, 1, &sizes) ||
        !view_constants(lowering, 2, &strides) || !view_constants(lowering, 3, &offset) ||
        !view_output(lowering, 0, VIEW_REQUIRED, &y) || !view_expect_shape(lowering, &y, sizes))
        return false;
    if (offset.count != 1)
        return lowering_invalid(lowering, "input 3 has %zu values, not one offset", offset.count);
    if (!check_lattice(lowering, &x, sizes, strides, offset.items[0]))
        return false;
    if (view_element_count(&y) == 0)
        return copy_check_dtypes(lowering, &x, &y);
    views_merge_axes((View *[]){&x}, 1);
    if (x.rank > 1)
        return lowering_unsupported(lowering, "the elements of %s are not evenly spaced", x.label);
    int64_t spacing = axes_take(&x, 0).stride;
    x.offset += offset.items[0] * spacing;
    for (size_t i = 0; i < sizes.count; i++)
        axes_append(&x, sizes.items[i], sizes.items[i] > 1 ? strides.items[i] * spacing : 0);
    return copy_to_output(lowering, &x, VIEW_REQUIRED);
}

// As in PyTorch, the shorter of x's shape and the multiples gains leading 1s.
static bool tile_shape(Lowering *lowering, View *x, Integers multiples, View *tiled) {
    *tiled = view_axes(x, 0, 0);
    for (size_t rank = (size_t)x->rank; rank < multiples.count; rank++)
        if (!append_axis(lowering, tiled, 1, 0))
            return false;
    move_axes(lowering, x, x->rank, tiled);
    *x = *tiled;
    int64_t *extents = tiled->shape + ((size_t)tiled->rank - multiples.count);
    for (size_t i = 0; i < multiples.count; i++)
        if (multiples.items[i] < 0 ||
            __builtin_mul_overflow(extents[i], multiples.items[i], &extents[i]))
            return lowering_invalid(lowering, "%s cannot be repeated %" PRId64 " times", x->label,
                                    multiples.items[i]);
    return true;
}

static bool append_to_both(Lowering *lowering, View *from, View *to, int64_t extent,
                           int64_t from_stride, int64_t to_stride) {
    return extent == 1 || (append_axis(lowering, from, extent, from_stride) &&
                           append_axis(lowering, to, extent, to_stride));
}

// Each axis of y becomes two: the repeats, along which x stands still, and the axis of x.
static bool lower_tile(Lowering *lowering) {
    View x, y, tiled;
    Integers multiples;
    if (!view_input(lowering, 0, VIEW_REQUIRED, &x) || !view_constants(lowering, 1, &multiples) ||
        !view_output(lowering, 0, VIEW_REQUIRED, &y) ||
        !tile_shape(lowering, &x, multiples, &tiled) ||
        !view_expect_shape(lowering, &y, view_shape(&tiled)))
        return false;
    if (view_element_count(&y) == 0)
        return copy_check_dtypes(lowering, &x, &y);
    View from = view_axes(&x, 0, 0), to = view_axes(&y, 0, 0);
    for (int axis = 0; axis < MIN(x.rank, y.rank); axis++) {
        int64_t extent = x.shape[axis], stride = y.stride[axis];
        if (!append_to_both(lowering, &from, &to, y.shape[axis] / extent, 0, extent * stride) ||
            !append_to_both(lowering, &from, &to, extent, x.stride[axis], stride))
            return false;
    }
    return copy_add_part(lowering, from, to);
}

#define MASKS "begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask"

const Operator slicing_operators[] = {
    {"AsStrided", lower_as_strided},
    {"StridedSlice", lower_strided_slice, MASKS, BOUNDS_IN_INPUTS},
    {"StridedSliceD", lower_strided_slice, "begin end strides " MASKS, BOUNDS_IN_ATTRIBUTES},
    {"Tile", lower_tile},
    {0},
};
