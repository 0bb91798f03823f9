#include "graph/region.h"

#include <assert.h>

View region_dense(Dtype dtype, Integers shape) {
    assert(shape.count <= CALL_HIGHEST_RANK);
    View view = {.dtype = dtype, .rank = (int)shape.count};
    for (int axis = 0; axis < view.rank; axis++)
        view.shape[axis] = shape.items[axis];
    strides_of_shape(shape, view.stride);
    return view;
}

static void pair_nibbles(View *view) {
    view->dtype = DTYPE_UINT8;
    view->offset /= 2;
    for (int axis = 0; axis < view->rank - 1; axis++)
        view->stride[axis] /= 2;
    if (view->rank > 0)
        view->shape[view->rank - 1] = divide_up(view->shape[view->rank - 1], 2);
}

View region_of(const Tensor *tensor) {
    View view = region_dense(tensor->dtype, tensor->shape);
    view.tensor = tensor;
    view.offset = tensor->offset;
    for (size_t axis = 0; axis < tensor->stride.count; axis++)
        view.stride[axis] = tensor->stride.items[axis];
    if (view.dtype == DTYPE_INT4)
        pair_nibbles(&view);
    return view;
}

ByteRange region_range(const View *view) {
    if (view_element_count(view) == 0)
        return (ByteRange){0, 0};

    int64_t last = view->offset, size = dtype_size(view->dtype);
    for (int axis = 0; axis < view->rank; axis++)
        last += (view->shape[axis] - 1) * view->stride[axis];
    return (ByteRange){view->offset * size, (last + 1) * size};
}

ByteRange ranges_join(ByteRange a, ByteRange b) {
    if (a.end == 0 || b.end == 0)
        return a.end == 0 ? b : a;
    return (ByteRange){MIN(a.first, b.first), MAX(a.end, b.end)};
}

// The axes of two views of one shape, in the order of the first one's strides, longest first.
typedef struct {
    int count;
    struct PairedAxis {
        int64_t extent, from, to; // the last two are strides
    } axes[CALL_HIGHEST_RANK];
} Pairing;

static void pairing_merge(Pairing *pairing) {
    int kept = 0;
    for (int i = 0; i < pairing->count; i++) {
        struct PairedAxis axis = pairing->axes[i];
        if (kept > 0) {
            const struct PairedAxis *outer = &pairing->axes[kept - 1];
            if (outer->from == axis.from * axis.extent && outer->to == axis.to * axis.extent)
                axis.extent *= pairing->axes[--kept].extent;
        }
        pairing->axes[kept++] = axis;
    }
    pairing->count = kept;
}

// Axes of one element are dropped, and those that are contiguous in both views are merged.
static Pairing pairing_of(const View *from, const View *to) {
    Pairing pairing = {0};
    for (int axis = 0; axis < from->rank; axis++) {
        if (from->shape[axis] == 1)
            continue;
        int at = pairing.count++;
        for (; at > 0 && pairing.axes[at - 1].from < from->stride[axis]; at--)
            pairing.axes[at] = pairing.axes[at - 1];
        pairing.axes[at] =
            (struct PairedAxis){from->shape[axis], from->stride[axis], to->stride[axis]};
    }
    pairing_merge(&pairing);
    return pairing;
}

static bool pairing_is_nested(const Pairing *pairing) {
    int64_t reach = 0;
    for (int i = pairing->count - 1; i >= 0; i--) {
        if (pairing->axes[i].from <= reach)
            return false;
        reach += (pairing->axes[i].extent - 1) * pairing->axes[i].from;
    }
    return true;
}

bool region_is_nested(const View *view) {
    Pairing pairing = pairing_of(view, view);
    return view_element_count(view) == 0 || pairing_is_nested(&pairing);
}

bool region_is_solid(const View *view) {
    Pairing pairing = pairing_of(view, view);
    if (pairing.count == 0 || view_element_count(view) == 0)
        return true;
    return pairing.count == 1 && pairing.axes[0].from == 1;
}

// Splits a distance in `from` into steps along its axes, and gives the same steps' distance in
// `to`. `reached` gathers how far `times` such moves go along each axis; passing its end is a
// failure.
static bool pairing_move(const Pairing *pairing, int64_t distance, int64_t times, int64_t *reached,
                         int64_t *moved) {
    *moved = 0;
    for (int i = 0; i < pairing->count; i++) {
        const struct PairedAxis *axis = &pairing->axes[i];
        int64_t steps = distance / axis->from;
        reached[i] += steps * times;
        if (reached[i] >= axis->extent)
            return false;
        distance -= steps * axis->from;
        *moved += steps * axis->to;
    }
    return distance == 0;
}

bool region_translate(const View *view, const View *from, const View *to, View *result) {
    assert(view_element_count(from) == view_element_count(to));
    if (dtype_size(view->dtype) != dtype_size(from->dtype) || view->offset < from->offset)
        return false;
    if (view_element_count(view) == 0 || view_element_count(from) == 0)
        return false;
    Pairing pairing = pairing_of(from, to);
    if (!pairing_is_nested(&pairing))
        return false;

    View moved = *view;
    int64_t reached[CALL_HIGHEST_RANK] = {0};
    if (!pairing_move(&pairing, view->offset - from->offset, 1, reached, &moved.offset))
        return false;
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t times = view->shape[axis] - 1, stride = times ? view->stride[axis] : 0;
        if (!pairing_move(&pairing, stride, times, reached, &moved.stride[axis]))
            return false;
    }

    moved.offset += to->offset;
    moved.dtype = to->dtype;
    *result = moved;
    return true;
}

bool region_reshape(const View *view, Integers shape, View *result) {
    View flat = region_dense(view->dtype, view_shape(view));
    View wanted = region_dense(view->dtype, shape);
    wanted.tensor = view->tensor;
    wanted.argument = view->argument;
    if (view_element_count(&wanted) != view_element_count(view))
        return false;
    return region_translate(&wanted, &flat, view, result);
}

bool regions_coincide(const View *a, const View *b) {
    if (dtype_size(a->dtype) != dtype_size(b->dtype) || a->offset != b->offset)
        return false;
    if (view_element_count(a) != view_element_count(b))
        return false;
    if (view_element_count(a) == 0)
        return true;

    View reshaped;
    if (!region_reshape(a, view_shape(b), &reshaped))
        return false;
    for (int axis = 0; axis < b->rank; axis++)
        if (b->shape[axis] > 1 && reshaped.stride[axis] != b->stride[axis])
            return false;
    return true;
}

bool region_contains(const View *outer, const View *inner) {
    if (view_element_count(inner) == 0)
        return true;
    if (region_is_solid(outer)) {
        ByteRange around = region_range(outer), within = region_range(inner);
        return around.first <= within.first && within.end <= around.end;
    }
    View unused;
    return region_translate(inner, outer, outer, &unused);
}
