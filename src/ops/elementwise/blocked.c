#include "ops/elementwise/blocked.h"

#include "ops/blocks.h"

enum { ABSENT = -1 };

static BlockedShapes shapes_of(const Tensor *tensor) {
    BlockedShapes shapes = {tensor->format, tensor->shape, tensor->origin_shape, "NCHW"};
    if (tensor->origin_shape.count < 4)
        shapes.order = "CHW"; // frameworks then count the axes from C on
    else if (tensor->origin_format == FORMAT_NHWC || tensor->origin_format == FORMAT_HWCN)
        shapes.order = format_name(tensor->origin_format);
    return shapes;
}

// For a view that blocked_to_logical has passed.
static BlockedLayout layout_of(const View *view) {
    BlockedLayout layout;
    blocked_layout_find(shapes_of(view->tensor), &layout);
    return layout;
}

static bool is_blocked(const View *view) {
    return !format_is_plain(view->tensor->format);
}

bool blocked_to_logical(Lowering *lowering, View *view) {
    if (!is_blocked(view))
        return true;
    Format format = view->tensor->format;
    if (!blocks_are_supported(format))
        return lowering_unsupported(lowering, "%s has the format %s", view->label,
                                    format_name(format));
    if (format == FORMAT_FRACTAL_Z && view->tensor->sub_format > 1)
        return lowering_unsupported(lowering, "%s is a grouped filter", view->label);

    BlockedLayout layout;
    if (!blocks_find(lowering, view, shapes_of(view->tensor), &layout))
        return false;
    if (!view_is_dense_from(view, 0) && view_element_count(view) > 0)
        return lowering_unsupported(lowering, "%s is both blocked and strided", view->label);
    *view = blocks_view(*view, &layout);
    view->rank = layout.rank;
    return true;
}

// How one axis is blocked in all of a plan's operands: in blocks of one of two sizes, or not at
// all.
typedef struct {
    int axis;
    int64_t small, large;
} Blocking;

// Whether the view moves from block to block: not if it is broadcast along the blocked axis.
static bool crosses_blocks(const View *view, BlockedLayout *layout) {
    if (!is_blocked(view))
        return false;
    *layout = layout_of(view);
    return layout->axes[layout->columns].blocks > 1;
}

static bool blocking_find(Lowering *lowering, const Views *views, Blocking *blocking) {
    *blocking = (Blocking){.axis = ABSENT};
    for (size_t i = 0; i < views->count; i++) {
        BlockedLayout layout;
        if (!crosses_blocks(views->items[i], &layout))
            continue;
        int axis = layout.columns + views->items[i]->rank - layout.rank;
        int64_t block = layout.axes[layout.columns].block;
        if (blocking->axis == ABSENT)
            *blocking = (Blocking){axis, block, block};
        bool fits = blocking->small == blocking->large || block == blocking->small ||
                    block == blocking->large;
        blocking->small = MIN(blocking->small, block);
        blocking->large = MAX(blocking->large, block);
        if (axis != blocking->axis || !fits || blocking->large % blocking->small != 0 ||
            views->items[i]->rank + 2 > CALL_HIGHEST_RANK)
            return lowering_unsupported(lowering,
                                        "the blocks of %s do not line up with the others'",
                                        views->items[i]->label);
    }
    return true;
}

// In storage, from the start of the axis to its element `index`.
static int64_t distance_to(const View *view, int axis, int64_t index) {
    BlockedLayout layout;
    if (!crosses_blocks(view, &layout))
        return index * view->stride[axis];
    BlockedAxis columns = layout.axes[layout.columns];
    return index / columns.block * columns.block_stride + index % columns.block;
}

// The part for a piece of the axis, from `first` on: large blocks, small blocks in each, and
// elements in each of those.
static void piece_add_part(Lowering *lowering, ElementwisePlan plan, Blocking blocking,
                           int64_t first, int64_t larges, int64_t smalls, int64_t elements) {
    Views views = elementwise_views(&plan);
    for (size_t i = 0; i < views.count; i++) {
        View *view = views.items[i];
        view->offset += distance_to(view, blocking.axis, first);
        view->shape[view->rank] = larges;
        view->stride[view->rank++] = distance_to(view, blocking.axis, blocking.large);
        view->shape[view->rank] = smalls;
        view->stride[view->rank++] = distance_to(view, blocking.axis, blocking.small);
        view->shape[blocking.axis] = elements;
    }
    elementwise_add_part(lowering, &plan);
}

static void pieces_add_parts(Lowering *lowering, ElementwisePlan *plan, Blocking blocking) {
    int64_t extent = plan->outputs[0].shape[blocking.axis];
    plan->has_siblings |= extent % blocking.large != 0;
    int64_t small = blocking.small, large = blocking.large;
    piece_add_part(lowering, *plan, blocking, 0, extent / large, large / small, small);
    piece_add_part(lowering, *plan, blocking, extent - extent % large, 1, extent % large / small,
                   small);
    piece_add_part(lowering, *plan, blocking, extent - extent % small, 1, 1, extent % small);
}

bool blocked_add_parts(Lowering *lowering, ElementwisePlan *plan) {
    Views views = elementwise_views(plan);
    Blocking blocking;
    if (!blocking_find(lowering, &views, &blocking))
        return false;
    if (blocking.axis == ABSENT)
        elementwise_add_part(lowering, plan);
    else
        pieces_add_parts(lowering, plan, blocking);
    for (size_t i = 0; i < plan->output_count; i++) {
        if (!is_blocked(&plan->outputs[i]))
            continue;
        BlockedLayout layout = layout_of(&plan->outputs[i]);
        blocks_add_padding(lowering, plan->outputs[i], &layout);
    }
    return true;
}
