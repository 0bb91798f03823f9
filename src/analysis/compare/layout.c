#include "analysis/compare/layout.h"

#include <string.h>

enum { WIDEST_CELL = 256 };

// The convolution layouts. In `storage`, from the outermost axis, C counts blocks of channels.
static const struct {
    const char *format, *storage;
    const char *orders[4]; // that the logical shape may have, the likeliest first
    bool is_filter;        // stored as [everything before N, N1, N0, C0]
} convolutions[] = {
    {"NC1HWC0", "NCHW", {"NCHW", "NHWC", "C"}},
    {"NDC1HWC0", "NDCHW", {"NCDHW", "NDHWC"}},
    {"FRACTAL_Z", "CHWN", {"NCHW", "HWCN", "NHWC"}, true},
    {"FRACTAL_Z_3D", "DCHWN", {"NCDHW", "DHWCN", "NDHWC"}, true},
};

static uint64_t blocks_in(uint64_t extent, uint64_t block) {
    return extent / block + (extent % block != 0);
}

// Counts back from the end, from 1.
static uint64_t last_dimension(Integers shape, size_t place) {
    return (uint64_t)shape.items[shape.count - place];
}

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

// [..., M, N] as [..., N1, M1, M0, C0]
static bool fit_strips(Integers stored, Integers logical, Layout *layout) {
    if (stored.count < 4)
        return false;
    *layout = layout_over(logical, "", last_dimension(stored, 1));
    uint64_t strips = last_dimension(stored, 4), batches, stored_batches;
    uint64_t rows = logical.count > 1 ? last_dimension(logical, 2) : 1;
    uint64_t padded_rows = last_dimension(stored, 3) * last_dimension(stored, 2);
    size_t batch_rank = logical.count - MIN(logical.count, 2);
    layout->axes[batch_rank].stride = 1;
    layout->axes[logical.count - 1] =
        (LayoutAxis){last_dimension(logical, 1), padded_rows, layout->cell};
    uint64_t stride = strips * padded_rows;
    for (size_t i = batch_rank; i-- > 0; stride *= layout->axes[i].extent)
        layout->axes[i].stride = stride;
    return strips == blocks_in(last_dimension(logical, 1), layout->cell) &&
           last_dimension(stored, 3) == blocks_in(rows, last_dimension(stored, 2)) &&
           shape_count_elements((Integers){logical.items, batch_rank}, &batches) &&
           shape_count_elements((Integers){stored.items, stored.count - 4}, &stored_batches) &&
           batches == stored_batches;
}

static LayoutAxis *axis_labelled(Layout *layout, char label) {
    for (size_t i = 0; label && i < layout->rank; i++)
        if (layout->axes[i].label == label)
            return &layout->axes[i];
    return NULL;
}

// Sets the strides, if the logical axes account for the stored ones.
static bool fit_convolution(const char *storage, bool is_filter, Integers stored, Layout *layout) {
    size_t rank = strlen(storage);
    if (is_filter ? stored.count < 4 : stored.count != rank + 1)
        return false;
    uint64_t stride = 1, count;
    for (size_t i = rank; i-- > 0;) {
        LayoutAxis absent = {1, 0, 1}, *axis = axis_labelled(layout, storage[i]);
        axis = axis ? axis : &absent;
        axis->block = storage[i] == 'C' ? layout->cell : 1;
        axis->stride = stride;
        uint64_t cells = blocks_in(axis->extent, axis->block);
        if (is_filter && storage[i] == 'N') {
            if (blocks_in(cells, last_dimension(stored, 2)) != last_dimension(stored, 3))
                return false;
            cells = last_dimension(stored, 2) * last_dimension(stored, 3);
        }
        if ((!is_filter && cells != (uint64_t)stored.items[i]) ||
            __builtin_mul_overflow(stride, cells, &stride))
            return false;
    }
    return shape_count_elements((Integers){stored.items, stored.count - 1}, &count) &&
           count == stride;
}

typedef enum { FIT_FOUND, FIT_UNKNOWN, FIT_IMPOSSIBLE } Fit;

static Fit fit_blocked(const char *format, Integers stored, Integers logical, Layout *layout) {
    if (string_starts_with(format, "FRACTAL_NZ"))
        return fit_strips(stored, logical, layout) ? FIT_FOUND : FIT_IMPOSSIBLE;
    for (size_t i = 0; i < COUNT_OF(convolutions); i++) {
        const char *storage = convolutions[i].storage;
        if (!string_equal(format, convolutions[i].format))
            continue;
        for (const char *const *order = convolutions[i].orders; *order; order++) {
            *layout = layout_over(logical, *order, last_dimension(stored, 1));
            if (strlen(*order) == logical.count &&
                fit_convolution(storage, convolutions[i].is_filter, stored, layout))
                return FIT_FOUND;
        }
        // Grouped filters are packed in another way, and a lower rank is padded in several.
        if (!convolutions[i].is_filter && logical.count == strlen(storage))
            return FIT_IMPOSSIBLE;
    }
    return FIT_UNKNOWN;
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
        !integers_equal(tensor->shape, logical) && last_dimension(tensor->shape, 1) <= WIDEST_CELL)
        fit = fit_blocked(format_name(format), tensor->shape, logical, layout);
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
