// TransData. A blocked layout cuts one or two logical axes into blocks, so a change of layout is a
// few strided copies: of the whole blocks, of the partial ones, and of zeros into their padding.
#include "ops/attribute.h"
#include "ops/axes.h"
#include "ops/movement/copy.h"
#include "ops/operators.h"

#include <inttypes.h>
#include <string.h>

enum { FRACTAL_ROWS = 16 };

// Logical axes of an image. For a filter, N is the output channel.
enum { N, C, H, W, IMAGE_RANK };

typedef struct {
    int axis;
    int64_t size, stride; // of a block, and from one to the next
} Cut;

typedef struct {
    View plain;
    View blocked; // has the logical shape too, and on a cut axis the stride within a block
    Cut cuts[2];
    int cut_count;
    bool packs; // from plain to blocked
} Relayout;

static void cut_axis(Relayout *relayout, int axis, int64_t size, int64_t inner, int64_t outer) {
    // Blocks that follow on from each other are as good as one, which makes fewer parts.
    if (outer == size * inner)
        size = round_up(MAX(relayout->plain.shape[axis], 1), size);
    relayout->blocked.stride[axis] = inner;
    relayout->cuts[relayout->cut_count++] = (Cut){axis, size, outer};
}

static void take_logical_shape(Relayout *relayout) {
    relayout->blocked.rank = relayout->plain.rank;
    memcpy(relayout->blocked.shape, relayout->plain.shape, sizeof relayout->plain.shape);
}

// [..., M, N] is stored as [..., N1, M1, 16, C0].
static bool describe_fractal_nz(Lowering *lowering, Relayout *relayout, int64_t c0) {
    View *plain = &relayout->plain, storage = relayout->blocked;
    Axis columns = axes_take(plain, plain->rank - 1), rows = axes_take(plain, plain->rank - 1);
    int batch = plain->rank;
    int64_t shape[CALL_HIGHEST_RANK + 2];
    int64_t blocks[] = {divide_up(columns.extent, c0), divide_up(rows.extent, FRACTAL_ROWS),
                        FRACTAL_ROWS, c0};
    memcpy(shape, plain->shape, (size_t)batch * sizeof *shape);
    memcpy(shape + batch, blocks, sizeof blocks);
    if (!view_expect_shape(lowering, &storage, (Integers){shape, batch + COUNT_OF(blocks)}))
        return false;
    axes_append(plain, rows.extent, rows.stride);
    axes_append(plain, columns.extent, columns.stride);
    take_logical_shape(relayout);
    const int64_t *stride = storage.stride + batch;
    cut_axis(relayout, batch + 1, c0, stride[3], stride[0]);
    cut_axis(relayout, batch, FRACTAL_ROWS, stride[2], stride[1]);
    return true;
}

// [N, C, H, W] is stored as [N, C1, H, W, C0].
static bool describe_nc1hwc0(Lowering *lowering, Relayout *relayout, int64_t c0) {
    const int64_t *image = relayout->plain.shape, *stride = relayout->blocked.stride;
    int64_t shape[] = {image[N], divide_up(image[C], c0), image[H], image[W], c0};
    if (!view_expect_shape(lowering, &relayout->blocked, (Integers){shape, COUNT_OF(shape)}))
        return false;
    take_logical_shape(relayout);
    cut_axis(relayout, C, c0, stride[4], stride[1]);
    return true;
}

// [N, C, H, W] is stored as [C1 * H * W, N1, 16, C0].
static bool describe_fractal_z(Lowering *lowering, Relayout *relayout, int64_t c0) {
    const View storage = relayout->blocked;
    const int64_t *image = relayout->plain.shape, *stride = storage.stride;
    int64_t shape[] = {divide_up(image[C], c0) * image[H] * image[W],
                       divide_up(image[N], FRACTAL_ROWS), FRACTAL_ROWS, c0};
    if (!view_expect_shape(lowering, &storage, (Integers){shape, COUNT_OF(shape)}))
        return false;
    take_logical_shape(relayout);
    int64_t place_stride = shape[0] > 0 ? stride[0] : 0; // only a stride in use is bounded
    relayout->blocked.stride[H] = image[W] * place_stride;
    relayout->blocked.stride[W] = place_stride;
    cut_axis(relayout, C, c0, stride[3], image[H] * image[W] * place_stride);
    cut_axis(relayout, N, FRACTAL_ROWS, stride[2], stride[1]);
    return true;
}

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

static bool describe(Lowering *lowering, Relayout *relayout, Format plain, Format blocked) {
    const View *storage = &relayout->blocked;
    if (!format_is_plain(plain) ||
        (blocked != FORMAT_FRACTAL_NZ && blocked != FORMAT_NC1HWC0 && blocked != FORMAT_FRACTAL_Z))
        return lowering_unsupported(lowering, "there is no kernel between the formats %s and %s",
                                    format_name(plain), format_name(blocked));
    int64_t c0 = storage->rank > 0 ? MAX(storage->shape[storage->rank - 1], 1) : 1;
    if (blocked == FORMAT_FRACTAL_NZ)
        return describe_fractal_nz(lowering, relayout, c0);
    return order_as_image(lowering, &relayout->plain, plain) &&
           (blocked == FORMAT_NC1HWC0 ? describe_nc1hwc0 : describe_fractal_z)(lowering, relayout,
                                                                               c0);
}

// Narrows a cut axis to `size` elements in each of `count` blocks.
static View select_blocks(View view, Cut cut, int64_t first, int64_t count, int64_t size) {
    view.offset += first * cut.stride;
    view.shape[cut.axis] = size;
    axes_append(&view, count, cut.stride);
    return view;
}

// Zeroes the end of a cut's last block, across all that the later cuts span.
static void add_padding(Lowering *lowering, const Relayout *relayout, View blocked, int level) {
    Cut cut = relayout->cuts[level];
    int64_t extent = blocked.shape[cut.axis], used = extent % cut.size;
    if (used == 0)
        return;
    blocked = select_blocks(blocked, cut, extent / cut.size, 1, cut.size - used);
    blocked.offset += used * blocked.stride[cut.axis];
    while (++level < relayout->cut_count) {
        cut = relayout->cuts[level];
        blocked =
            select_blocks(blocked, cut, 0, divide_up(blocked.shape[cut.axis], cut.size), cut.size);
    }
    copy_add_zeros(lowering, blocked);
}

// NOLINTNEXTLINE(misc-no-recursion): once for each cut
static bool add_copies(Lowering *lowering, const Relayout *relayout, View plain, View blocked,
                       int level) {
    if (level == relayout->cut_count)
        return relayout->packs ? copy_add_part(lowering, plain, blocked)
                               : copy_add_part(lowering, blocked, plain);
    Cut cut = relayout->cuts[level];
    Cut plain_cut = {cut.axis, cut.size, 0};
    int64_t whole = plain.shape[cut.axis] / cut.size, rest = plain.shape[cut.axis] % cut.size;
    if (whole > 0)
        plain_cut.stride = cut.size * plain.stride[cut.axis];
    if (relayout->packs)
        add_padding(lowering, relayout, blocked, level);
    return add_copies(lowering, relayout, select_blocks(plain, plain_cut, 0, whole, cut.size),
                      select_blocks(blocked, cut, 0, whole, cut.size), level + 1) &&
           add_copies(lowering, relayout, select_blocks(plain, plain_cut, whole, 1, rest),
                      select_blocks(blocked, cut, whole, 1, rest), level + 1);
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
    bool packs = format_is_plain(from);
    Relayout relayout = {packs ? x : y, packs ? y : x, .packs = packs};
    return describe(lowering, &relayout, packs ? from : to, packs ? to : from) &&
           add_copies(lowering, &relayout, relayout.plain, relayout.blocked, 0);
}

const Operator relayout_operators[] = {
    {"TransData", lower_trans_data, "src_format dst_format src_subformat dst_subformat groups"},
    {0},
};
