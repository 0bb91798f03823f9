// Rearranging the axes of views.
#pragma once

#include "ops/view.h"

// A set of axes, one bit for each.
typedef uint32_t Axes;

// Fails if an axis is out of range or is listed twice.
bool axes_resolve(Lowering *lowering, const View *view, Integers listed, Axes *axes);
// Fails unless the view can hold positions on an axis: it is int32 or int64.
bool axes_expect_indices(Lowering *lowering, const View *view);
// Those from `first` up to `end`.
Axes axes_between(int first, int end);
// The view with only these axes.
View axes_select(const View *view, Axes axes);
void axes_append(View *view, int64_t extent, int64_t stride);
void axes_swap(View *view, int a, int b);
// Orders the axes of all the views by the strides of one of them, largest first.
void axes_sort(const View *leader, View *const *views, size_t count);
// Sorts by the first view, and merges.
void axes_simplify(View *const *views, size_t count);

typedef struct {
    int64_t extent, stride;
} Axis;

// Removes an axis and returns it. Axis -1, the last of a scalar, has one element.
Axis axes_take(View *view, int axis);
