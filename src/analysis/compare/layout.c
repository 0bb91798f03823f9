#include "analysis/compare/layout.h"

#include "call/layout.h"

#include <string.h>

enum { WIDEST_CELL = 256 };

// With no strides yet.
static Layout layout_over(Integers shape, const char *labels, uint64_t cell) {
    Layout layout = {.rank = shape.count, .cell = cell};
    bool labelled = strlen(labels) == shape.count;
    for (size_t i = 0; i < shape.count; i++)
        layout.axes[i] =
            (LayoutAxis){(uint64_t)shape.items[i], 0, 1, *(labelled ? labels + i : "")};
    return layout;
}

static Layout layout_dense(const StoredTensor *tensor, const char *labels) {
    uint64_t count, stride = 1;
    if (!shape_count_elements(tensor->shape, &count))
        return (Layout){{{tensor->size / (uint64_t)dtype_size(tensor->dtype), 1, 1}}, 1, 1};
    Layout layout = layout_over(tensor->shape, labels, 1);
    for (size_t i = 0; i < layout.rank; i++) {
        LayoutAxis *axis = &layout.axes[tensor->column_major ? i : layout.rank - 1 - i];
        axis->stride = stride;
        stride *= axis->extent;
    }
    return layout;
}

Layout layout_as_stored(const StoredTensor *tensor) {
    Layout layout = layout_dense(tensor, "");
    layout.as_stored = true;
    return layout;
}

static LayoutAxis *axis_labelled(Layout *layout, char label) {
    for (size_t i = 0; label && i < layout->rank; i++)
        if (layout->axes[i].label == label)
            return &layout->axes[i];
    return NULL;
}

// Whether the storage starts with a dim that is the product of several axes, as a filter's does.
static bool is_folded(const FormatBlocks *format) {
    return strcspn(format->storage, " ") > 1;
}

// A batch, or axes that are folded into one, may be stored in any dims that hold as many elements.
static bool is_stored_as(const BlockedLayout *blocked, Integers stored) {
    Integers wanted = blocked_layout_shape(blocked);
    if (!format_is_matrix(blocked->format) && !is_folded(blocked->format))
        return integers_equal(stored, wanted);

    size_t tail = wanted.count - (size_t)blocked->batch_rank - is_folded(blocked->format);
    uint64_t count, wanted_count;
    return integers_equal((Integers){stored.items + stored.count - tail, tail},
                          (Integers){wanted.items + wanted.count - tail, tail}) &&
           shape_count_elements(stored, &count) && shape_count_elements(wanted, &wanted_count) &&
           count == wanted_count;
}

static bool fit_order(BlockedShapes shapes, Layout *layout) {
    BlockedLayout blocked;
    if (!blocked_layout_find(shapes, &blocked) || !is_stored_as(&blocked, shapes.stored))
        return false;

    uint64_t cell = (uint64_t)blocked.axes[blocked.columns].block;
    *layout = layout_over(shapes.logical, shapes.order, cell);
    for (int i = 0; i < blocked.rank; i++)
        layout->axes[i].stride = (uint64_t)blocked.axes[i].stride / cell;
    layout->axes[blocked.columns].stride =
        (uint64_t)blocked.axes[blocked.columns].block_stride / cell;
    layout->axes[blocked.columns].block = cell;
    return true;
}

typedef enum { FIT_FOUND, FIT_UNKNOWN, FIT_IMPOSSIBLE } Fit;

static Fit fit_blocked(Format format, Integers stored, Integers logical, Layout *layout) {
    const FormatBlocks *blocks = format_blocks(format);
    if (!blocks)
        return FIT_UNKNOWN;
    BlockedShapes shapes = {format, stored, logical, "", .any_height = true};
    if (format_is_matrix(blocks))
        return fit_order(shapes, layout) ? FIT_FOUND : FIT_IMPOSSIBLE;

    for (const char *const *order = blocks->orders; *order; order++) {
        shapes.order = *order;
        if (strlen(*order) == logical.count && fit_order(shapes, layout))
            return FIT_FOUND;
    }
    // Grouped filters are packed in another way, and a lower rank is padded in several.
    if (is_folded(blocks) || logical.count != strlen(blocks->orders[0]))
        return FIT_UNKNOWN;
    return FIT_IMPOSSIBLE;
}

static bool is_filled(Integers shape) {
    uint64_t count;
    return shape.count > 0 && shape_count_elements(shape, &count) && count > 0;
}

static bool refuse(const char *format, Integers stored, Integers logical, Error *error) {
    Text shapes = {0};
    integers_describe(stored, &shapes);
    text_add(&shapes, " is not the storage of ");
    integers_describe(logical, &shapes);
    error_set(error, ERROR_INVALID, "inconsistent: %s %s", format, shapes.bytes);
    text_free(&shapes);
    return false;
}

bool layout_of(const StoredTensor *tensor, Integers logical, Layout *layout, Error *error) {
    Format format = FORMAT_ND;
    bool known = format_from_number(tensor->format, &format);
    if (known && format_is_plain(format)) {
        *layout = layout_dense(tensor, format == FORMAT_ND ? "" : format_name(format));
        return true;
    }
    Fit fit = FIT_UNKNOWN;
    bool grouped = format == FORMAT_FRACTAL_Z && tensor->sub_format > 1;
    if (known && !grouped && is_filled(tensor->shape) && is_filled(logical) &&
        !integers_equal(tensor->shape, logical) &&
        tensor->shape.items[tensor->shape.count - 1] <= WIDEST_CELL)
        fit = fit_blocked(format, tensor->shape, logical, layout);
    if (fit == FIT_UNKNOWN)
        *layout = layout_as_stored(tensor);
    return fit != FIT_IMPOSSIBLE || refuse(format_name(format), tensor->shape, logical, error);
}

// NHWC to NCHW and the like, if the extents then agree.
static void follow_labels(const Layout *model, Layout *layout) {
    Layout ordered = *layout;
    for (size_t i = 0; i < layout->rank; i++) {
        const LayoutAxis *axis = axis_labelled(layout, model->axes[i].label);
        if (model->rank != layout->rank || !axis || axis->extent != model->axes[i].extent)
            return;
        ordered.axes[i] = *axis;
    }
    *layout = ordered;
}

static void squeeze(Layout *layout) {
    size_t kept = 0;
    for (size_t i = 0; i < layout->rank; i++)
        if (layout->axes[i].extent != 1)
            layout->axes[kept++] = layout->axes[i];
    if (kept == 0)
        layout->axes[kept++] = (LayoutAxis){1, 1, 1};
    layout->rank = kept;
}

bool layouts_align(Layout *a, Layout *b) {
    follow_labels(a, b);
    squeeze(a);
    squeeze(b);
    bool same = a->rank == b->rank;
    for (size_t i = 0; same && i < a->rank; i++)
        same = a->axes[i].extent == b->axes[i].extent;
    return same;
}

uint64_t layout_count_elements(const Layout *layout) {
    uint64_t count = 1;
    for (size_t i = 0; i < layout->rank; i++)
        count *= layout->axes[i].extent;
    return count;
}
