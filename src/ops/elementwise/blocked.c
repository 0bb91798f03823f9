#include "ops/elementwise/blocked.h"

#include "kernels/padding/tiling.h"

#include <string.h>

enum { FRACTAL_ROWS = 16 };

// The place of an axis that a tensor lacks, and which then counts as having the extent 1.
enum { ABSENT = -1 };

typedef struct {
    int rank;
    int64_t shape[CALL_HIGHEST_RANK], stride[CALL_HIGHEST_RANK]; // of the logical axes
    int64_t storage[CALL_HIGHEST_RANK + 4];                      // the shape that they call for
    size_t storage_rank;
    int axis; // that which is blocked
    int64_t extent, block, block_stride;
    // Storage is [batches][blocks][lines][padded_rows][block], and only `rows` of those are used.
    int64_t batches, lines, rows, padded_rows;
} Layout;

static int64_t extent_at(const Layout *layout, int axis) {
    return axis < 0 ? 1 : layout->shape[axis];
}

static void set_stride(Layout *layout, int axis, int64_t stride) {
    if (axis >= 0)
        layout->stride[axis] = stride;
}

static void add_storage(Layout *layout, int64_t first, int64_t second) {
    layout->storage[layout->storage_rank++] = first;
    layout->storage[layout->storage_rank++] = second;
}

// Returns the stride of a batch.
static int64_t layout_set_blocks(Layout *layout, int axis, int rows_axis, int64_t row_multiple) {
    layout->axis = axis;
    layout->extent = extent_at(layout, axis);
    layout->rows = extent_at(layout, rows_axis);
    layout->padded_rows = round_up(layout->rows, row_multiple);
    layout->block_stride = layout->lines * layout->padded_rows * layout->block;
    set_stride(layout, axis, 1);
    set_stride(layout, rows_axis, layout->block);
    return layout->block_stride * divide_up(layout->extent, layout->block);
}

static void layout_of_matrices(Layout *layout) {
    int64_t stride = layout_set_blocks(layout, layout->rank - 1, layout->rank - 2, FRACTAL_ROWS);
    for (int axis = layout->rank - 3; axis >= 0; axis--) {
        layout->stride[axis] = stride * layout->batches;
        layout->batches *= layout->storage[axis] = layout->shape[axis];
        layout->storage_rank++;
    }
    add_storage(layout, divide_up(layout->extent, layout->block),
                layout->padded_rows / FRACTAL_ROWS);
    add_storage(layout, FRACTAL_ROWS, layout->block);
}

// With fewer than four axes, frameworks count them from C on.
static int image_axis(const Tensor *tensor, char letter) {
    const char *letters = format_name(tensor->origin_format);
    if (tensor->origin_shape.count < 4)
        letters = "CHW";
    else if (tensor->origin_format != FORMAT_NHWC && tensor->origin_format != FORMAT_HWCN)
        letters = "NCHW";
    size_t axis = strcspn(letters, (char[]){letter, '\0'});
    return axis < tensor->origin_shape.count ? (int)axis : ABSENT;
}

static void layout_of_images(Layout *layout, const Tensor *tensor) {
    int n = image_axis(tensor, 'N'), c = image_axis(tensor, 'C');
    int h = image_axis(tensor, 'H'), w = image_axis(tensor, 'W');
    int64_t height = extent_at(layout, h), width = extent_at(layout, w);
    int64_t blocks = divide_up(extent_at(layout, c), layout->block);
    if (tensor->format == FORMAT_NC1HWC0) {
        layout->batches = extent_at(layout, n);
        layout->lines = height;
        set_stride(layout, n, layout_set_blocks(layout, c, w, 1));
        set_stride(layout, h, width * layout->block);
        add_storage(layout, layout->batches, blocks);
        add_storage(layout, height, width);
        layout->storage[layout->storage_rank++] = layout->block;
    } else {
        layout->lines = height * width;
        layout_set_blocks(layout, c, n, FRACTAL_ROWS);
        set_stride(layout, w, layout->padded_rows * layout->block);
        set_stride(layout, h, width * layout->padded_rows * layout->block);
        add_storage(layout, blocks * layout->lines, layout->padded_rows / FRACTAL_ROWS);
        add_storage(layout, FRACTAL_ROWS, layout->block);
    }
}

// For a tensor that check_blocked has passed.
static Layout layout_of(const Tensor *tensor) {
    Layout layout = {.rank = (int)tensor->origin_shape.count,
                     .block = tensor->shape.items[tensor->shape.count - 1],
                     .batches = 1,
                     .lines = 1};
    for (int axis = 0; axis < layout.rank; axis++)
        layout.shape[axis] = tensor->origin_shape.items[axis];
    if (tensor->format == FORMAT_FRACTAL_NZ)
        layout_of_matrices(&layout);
    else
        layout_of_images(&layout, tensor);
    return layout;
}

static bool is_blocked(const View *view) {
    return !format_is_plain(view->tensor->format);
}

// Whether the logical shape is one that layout_of can work on, without overflow.
static bool origin_is_plausible(const View *view) {
    Integers origin = view->tensor->origin_shape;
    size_t highest_rank = view->tensor->format == FORMAT_FRACTAL_NZ ? CALL_HIGHEST_RANK - 2 : 4;
    if (view->rank < 4 || view->shape[view->rank - 1] == 0 || origin.count > highest_rank)
        return false;
    double elements = (double)view->shape[view->rank - 1];
    for (size_t i = 0; i < origin.count; i++)
        elements *= origin.items[i] < 0 ? 0x1p56 : (double)MAX(origin.items[i], 1);
    return elements < 0x1p56;
}

static bool check_blocked(Lowering *lowering, const View *view) {
    Format format = view->tensor->format;
    if (format != FORMAT_FRACTAL_NZ && format != FORMAT_NC1HWC0 && format != FORMAT_FRACTAL_Z)
        return lowering_unsupported(lowering, "%s has the format %s", view->label,
                                    format_name(format));
    if (format == FORMAT_FRACTAL_Z && view->tensor->sub_format > 1)
        return lowering_unsupported(lowering, "%s is a grouped filter", view->label);
    if (!origin_is_plausible(view))
        return lowering_invalid(lowering, "the shapes of %s do not suit %s", view->label,
                                format_name(format));
    View flat = *view;
    views_merge_axes((View *[]){&flat}, 1);
    bool is_contiguous = flat.rank == 0 || (flat.rank == 1 && flat.stride[0] == 1);
    return is_contiguous || view_element_count(view) == 0 ||
           lowering_unsupported(lowering, "%s is both blocked and strided", view->label);
}

bool blocked_to_logical(Lowering *lowering, View *view) {
    if (!is_blocked(view))
        return true;
    if (!check_blocked(lowering, view))
        return false;
    Layout layout = layout_of(view->tensor);
    if (!view_expect_shape(lowering, view, (Integers){layout.storage, layout.storage_rank}))
        return false;
    view->rank = layout.rank;
    memcpy(view->shape, layout.shape, sizeof view->shape);
    memcpy(view->stride, layout.stride, sizeof view->stride);
    return true;
}

// Zeroes `run` elements from `start` on, at each point of three loops.
static void padding_add_part(Lowering *lowering, View tensor, int64_t start, int64_t run,
                             const int64_t shape[3], const int64_t stride[3]) {
    tensor.offset += start;
    tensor.rank = 3;
    memcpy(tensor.shape, shape, 3 * sizeof *shape);
    memcpy(tensor.stride, stride, 3 * sizeof *stride);
    views_merge_axes((View *[]){&tensor}, 1);
    PaddingTiling tiling = {.runs = view_element_count(&tensor),
                            .run_bytes = run * dtype_size(tensor.dtype),
                            .nest = nest_of(&tensor),
                            .tensor = operand_of(&tensor)};
    if (run == 0 || tiling.runs == 0)
        return;
    tiling.block_runs = lowering_items_per_block(lowering, tiling.runs, tiling.run_bytes);
    lowering_add_part(lowering, "padding", &tiling, sizeof tiling,
                      divide_up(tiling.runs, tiling.block_runs), 0);
}

// The rows beyond the last, and then the end of the last block in the other rows. The two never
// overlap, since different threads may write them.
static void padding_add_parts(Lowering *lowering, View output) {
    Layout layout = layout_of(output.tensor);
    int64_t block = layout.block, blocks = divide_up(layout.extent, block);
    int64_t line = layout.padded_rows * block, spare = blocks * block - layout.extent;
    padding_add_part(lowering, output, layout.rows * block, line - layout.rows * block,
                     (int64_t[]){layout.batches * blocks * layout.lines, 1, 1},
                     (int64_t[]){line, 0, 0});
    padding_add_part(lowering, output, (blocks - 1) * layout.block_stride + block - spare, spare,
                     (int64_t[]){layout.batches, layout.lines, layout.rows},
                     (int64_t[]){blocks * layout.block_stride, line, block});
}

// How one axis is blocked in all of a plan's operands: in blocks of one of two sizes, or not at
// all.
typedef struct {
    int axis;
    int64_t small, large;
} Blocking;

// Whether the view moves from block to block: not if it is broadcast along the blocked axis.
static bool crosses_blocks(const View *view, Layout *layout) {
    if (!is_blocked(view))
        return false;
    *layout = layout_of(view->tensor);
    return layout->extent > layout->block;
}

static bool blocking_find(Lowering *lowering, const Views *views, Blocking *blocking) {
    *blocking = (Blocking){.axis = ABSENT};
    for (size_t i = 0; i < views->count; i++) {
        Layout layout;
        if (!crosses_blocks(views->items[i], &layout))
            continue;
        int axis = layout.axis + views->items[i]->rank - layout.rank;
        if (blocking->axis == ABSENT)
            *blocking = (Blocking){axis, layout.block, layout.block};
        bool fits = blocking->small == blocking->large || layout.block == blocking->small ||
                    layout.block == blocking->large;
        blocking->small = MIN(blocking->small, layout.block);
        blocking->large = MAX(blocking->large, layout.block);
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
    Layout layout;
    if (!crosses_blocks(view, &layout))
        return index * view->stride[axis];
    return index / layout.block * layout.block_stride + index % layout.block;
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
    for (size_t i = 0; i < plan->output_count; i++)
        if (is_blocked(&plan->outputs[i]))
            padding_add_parts(lowering, plan->outputs[i]);
    return true;
}
