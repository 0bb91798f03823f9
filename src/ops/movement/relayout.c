// TransData. A blocked layout cuts one or two logical axes into blocks, so a change of layout is a
// few strided copies: of the whole blocks, of the partial ones, and of zeros into their padding.
#include "ops/attribute.h"
#include "ops/axes.h"
#include "ops/blocks.h"
#include "ops/movement/copy.h"
#include "ops/operators.h"

#include <inttypes.h>
#include <string.h>

enum { IMAGE_RANK = 4 };

// Puts the axes of a plain view in the order N, C, H, W.
static bool order_as_image(Lowering *lowering, View *view, Format format) {
    if (view->rank != IMAGE_RANK)
        return lowering_unsupported(lowering, "%s has %d dims, where an image or a filter has 4",
                                    view->label, view->rank);
    const char *order = format == FORMAT_NHWC ? "NHWC" : format == FORMAT_HWCN ? "HWCN" : "NCHW";
    View stored = *view;
    view->rank = 0;
    for (const char *name = "NCHW"; *name; name++) {
        ptrdiff_t axis = strchr(order, *name) - order;
        axes_append(view, stored.shape[axis], stored.stride[axis]);
    }
    return true;
}

static bool add_relayout(Lowering *lowering, View plain, Format plain_format, View storage,
                         Format format, bool packs) {
    if (!format_is_plain(plain_format) || !blocks_are_supported(format))
        return lowering_unsupported(lowering, "there is no kernel between the formats %s and %s",
                                    format_name(plain_format), format_name(format));
    if (!format_is_matrix(format_blocks(format)) && !order_as_image(lowering, &plain, plain_format))
        return false;

    BlockedLayout layout;
    BlockedShapes shapes = {format, view_shape(&storage), view_shape(&plain), "NCHW"};
    if (!blocks_find(lowering, &storage, shapes, &layout))
        return false;
    blocked_layout_set_strides(&layout, storage.stride);
    while (plain.rank < layout.axis_count)
        axes_append(&plain, 1, 0);

    if (packs)
        blocks_add_padding(lowering, storage, &layout);
    return blocks_add_copies(lowering, plain, storage, &layout, packs);
}

// The attribute has the last word on the order of a plain tensor's axes.
static bool read_format(Lowering *lowering, const char *name, const View *view, Format *format) {
    Format own = view->tensor->format;
    const char *stated = format_name(own);
    if (!attribute_string(lowering, name, &stated))
        return false;
    return (format_parse(stated, format) &&
            (*format == own || (format_is_plain(*format) && format_is_plain(own)))) ||
           lowering_invalid(lowering, "%s has the format %s, which %s contradicts", view->label,
                            format_name(own), name);
}

static bool add_reordering(Lowering *lowering, View x, Format from, View y, Format to) {
    bool reorders = from != to && from != FORMAT_ND && to != FORMAT_ND;
    if (reorders && (!order_as_image(lowering, &x, from) || !order_as_image(lowering, &y, to)))
        return false;
    return view_expect_shape(lowering, &y, view_shape(&x)) &&
           view_broadcast(lowering, &x, view_shape(&y)) && copy_add_part(lowering, x, y);
}

static bool lower_trans_data(Lowering *lowering) {
    View x, y;
    Format from, to;
    int64_t groups = 1, from_groups = 0, to_groups = 0;
    if (!view_input(lowering, 0, VIEW_BLOCKED, &x) || !view_output(lowering, 0, VIEW_BLOCKED, &y) ||
        !copy_check_dtypes(lowering, &x, &y) || !read_format(lowering, "src_format", &x, &from) ||
        !read_format(lowering, "dst_format", &y, &to) ||
        !attribute_integer(lowering, "src_subformat", &from_groups) ||
        !attribute_integer(lowering, "dst_subformat", &to_groups) ||
        !attribute_integer(lowering, "groups", &groups))
        return false;
    if (from == to || (format_is_plain(from) && format_is_plain(to)))
        return add_reordering(lowering, x, from, y, to);
    groups = MAX(groups, MAX(from_groups, to_groups));
    groups = MAX(groups, MAX(x.tensor->sub_format, y.tensor->sub_format));
    if (groups > 1 && (from == FORMAT_FRACTAL_Z || to == FORMAT_FRACTAL_Z))
        return lowering_unsupported(lowering, "the filter has %" PRId64 " groups", groups);
    if (format_is_plain(from))
        return add_relayout(lowering, x, from, y, to, true);
    return add_relayout(lowering, y, to, x, from, false);
}

const Operator relayout_operators[] = {
    {"TransData", lower_trans_data, "src_format dst_format src_subformat dst_subformat groups"},
    {0},
};
