#include "ops/axes.h"

#include <inttypes.h>

bool axes_resolve(Lowering *lowering, const View *view, Integers listed, Axes *axes) {
    // As in PyTorch, a scalar has an axis 0 that may be named.
    View named = *view;
    named.rank = MAX(view->rank, 1);
    *axes = 0;
    for (size_t i = 0; i < listed.count; i++) {
        int64_t axis = listed.items[i];
        if (!view_resolve_axis(lowering, &named, &axis))
            return false;
        if (*axes >> axis & 1)
            return lowering_invalid(lowering, "axis %" PRId64 " is listed twice", axis);
        *axes |= 1U << axis;
    }
    return true;
}

Axes axes_between(int first, int end) {
    return (1U << end) - (1U << first);
}

View axes_select(const View *view, Axes axes) {
    View part = view_axes(view, 0, 0);
    for (int axis = 0; axis < view->rank; axis++)
        if (axes >> axis & 1)
            axes_append(&part, view->shape[axis], view->stride[axis]);
    return part;
}

void axes_append(View *view, int64_t extent, int64_t stride) {
    view->shape[view->rank] = extent;
    view->stride[view->rank++] = stride;
}

void axes_swap(View *view, int a, int b) {
    SWAP(view->shape[a], view->shape[b]);
    SWAP(view->stride[a], view->stride[b]);
}

// A repeated axis goes outermost, so that the innermost one is the nearest to contiguous.
static int64_t sorting_stride(const View *view, int axis) {
    return view->stride[axis] ? view->stride[axis] : INT64_MAX;
}

void axes_sort(const View *leader, View *const *views, size_t count) {
    for (int end = leader->rank - 1; end > 0; end--) {
        for (int axis = 0; axis < end; axis++) {
            if (sorting_stride(leader, axis) >= sorting_stride(leader, axis + 1))
                continue;
            for (size_t i = 0; i < count; i++)
                axes_swap(views[i], axis, axis + 1);
        }
    }
}

void axes_simplify(View *const *views, size_t count) {
    axes_sort(views[0], views, count);
    views_merge_axes(views, count);
}

Axis axes_take(View *view, int axis) {
    if (axis < 0 || axis >= view->rank)
        return (Axis){1, 0};
    Axis taken = {view->shape[axis], view->stride[axis]};
    view_drop_axis(view, axis);
    return taken;
}

bool axes_expect_indices(Lowering *lowering, const View *view) {
    return view->dtype == DTYPE_INT32 || view->dtype == DTYPE_INT64 ||
           lowering_invalid(lowering, "%s is %s, not int32 or int64", view->label,
                            dtype_name(view->dtype));
}
