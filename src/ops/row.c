// Operators that scale each row of a tensor by a statistic of that row.
#include "ops/attribute.h"
#include "ops/kernels/row_tiling.h"
#include "ops/operators.h"
#include "ops/sweep.h"

#include <inttypes.h>

// Variants of RmsNorm.
enum { NORM_PLAIN, NORM_ADD, NORM_ADD_BIAS };

static const int operations_per_element[] = {
    [ROW_SOFTMAX] = 24, [ROW_RMS_NORM] = 4, [ROW_QUANTISE] = 4};

static void add_rows(Lowering *lowering, SweepRequest *request, RowTiling *tiling) {
    const View *x = &request->views[ROW_X];
    const Sweep *sweep = &tiling->sweep;
    View row = axes_select(x, request->reduced);
    tiling->length = view_element_count(&row);
    request->count = ROW_OPERAND_COUNT;
    request->results = 1U << ROW_STATISTIC;
    int64_t blocks = sweep_plan(lowering, request, &tiling->sweep, tiling->operands);
    if (tiling->nibbles)
        tiling->operands[ROW_Y].step_stride /= 2;
    for (int i = 0; i < ROW_OPERAND_COUNT; i++)
        lowering_define(lowering, "ROW_OPERANDS", request->views[i].tensor ? 1 << i : 0);
    lowering_define(lowering, "ROW_KIND", tiling->kind);
    lowering->operations = (double)view_element_count(x) * operations_per_element[tiling->kind];
    int64_t row_size = (1 + sweep->runs * sweep->run_steps) * sweep->lanes * (int64_t)sizeof(float);
    int64_t batch_size = lowering_choose(lowering, "batch_bytes", 1 << 13, 1, 1 << 13, 1 << 17);
    tiling->batch = MAX(1, MIN(batch_size / row_size, sweep->items_per_block));
    lowering_add_part(lowering, "row", tiling, sizeof *tiling, blocks, tiling->batch * row_size);
}

// Checks that a view, if present, has the shape of x, and gives it the same rank.
static bool align_whole(Lowering *lowering, View *view, const View *x) {
    return !view->tensor || (view_expect_shape(lowering, view, view_shape(x)) &&
                             view_broadcast(lowering, view, view_shape(x)));
}

static void drop_leading_ones(View *view) {
    while (view->rank > 1 && view->shape[0] == 1)
        view_drop_axis(view, 0);
}

// Checks that a view, if present, has the shape of the last `rank` axes of x, and repeats it for
// each row.
static bool align_weights(Lowering *lowering, View *view, const View *x, int rank) {
    if (!view->tensor)
        return true;
    View row = view_axes(x, MAX(x->rank - rank, 0), x->rank);
    drop_leading_ones(&row);
    drop_leading_ones(view);
    return view_expect_shape(lowering, view, view_shape(&row)) &&
           view_broadcast(lowering, view, view_shape(x));
}

static bool lower_softmax(Lowering *lowering) {
    SweepRequest request = {.may_cross = true};
    View *x = &request.views[ROW_X], *y = &request.views[ROW_Y];
    Integers axes = {(const int64_t[]){-1}, 1};
    if (!view_input(lowering, 0, VIEW_FLOATS, x) || !view_output(lowering, 0, VIEW_FLOATS, y) ||
        !align_whole(lowering, y, x) || !attribute_integers(lowering, "axes", &axes) ||
        !axes_resolve(lowering, x, axes, &request.reduced))
        return false;
    if (axes.count == 0)
        return lowering_invalid(lowering, "the attribute axes is empty");
    if (view_element_count(x) > 0)
        add_rows(lowering, &request, &(RowTiling){.kind = ROW_SOFTMAX});
    return true;
}

static bool read_norm_views(Lowering *lowering, View *views) {
    int variant = lowering->operator_row->variant, optional = VIEW_FLOATS | VIEW_OPTIONAL;
    bool adds = variant != NORM_PLAIN;
    return view_input(lowering, 0, VIEW_FLOATS, &views[ROW_X]) &&
           (!adds || view_input(lowering, 1, VIEW_FLOATS, &views[ROW_ADDEND])) &&
           view_input(lowering, adds ? 2 : 1, VIEW_FLOATS, &views[ROW_WEIGHT]) &&
           (variant != NORM_ADD_BIAS || view_input(lowering, 3, optional, &views[ROW_BIAS])) &&
           view_output(lowering, 0, VIEW_FLOATS, &views[ROW_Y]) &&
           view_output(lowering, 1, optional, &views[ROW_STATISTIC]) &&
           (!adds || view_output(lowering, 2, optional, &views[ROW_SUM]));
}

static bool lower_rms_norm(Lowering *lowering) {
    SweepRequest request = {0};
    View *views = request.views, *x = &views[ROW_X], *rstd = &views[ROW_STATISTIC];
    double epsilon = 1e-6;
    if (!read_norm_views(lowering, views) || !attribute_real(lowering, "epsilon", &epsilon))
        return false;
    drop_leading_ones(&views[ROW_WEIGHT]);
    int rank = MIN(views[ROW_WEIGHT].rank, x->rank);
    request.reduced = axes_between(x->rank - rank, x->rank);
    if (!align_weights(lowering, &views[ROW_WEIGHT], x, rank) ||
        !align_weights(lowering, &views[ROW_BIAS], x, rank) ||
        !align_whole(lowering, &views[ROW_ADDEND], x) ||
        !align_whole(lowering, &views[ROW_SUM], x) || !align_whole(lowering, &views[ROW_Y], x) ||
        (rstd->tensor && !sweep_align_result(lowering, rstd, x, request.reduced, true)))
        return false;
    add_rows(lowering, &request,
             &(RowTiling){.kind = ROW_RMS_NORM, .epsilon = real_to_bits(epsilon)});
    return true;
}

// Describes an int4 tensor by the bytes at which its rows start.
static bool measure_nibbles(Lowering *lowering, View *y) {
    int last = y->rank - 1;
    bool whole_bytes = y->shape[last] % 2 == 0 && y->stride[last] == 1 && y->offset % 2 == 0;
    for (int axis = 0; axis < last; axis++) {
        whole_bytes &= y->stride[axis] % 2 == 0 || view_element_count(y) == 0;
        y->stride[axis] /= 2;
    }
    y->offset /= 2;
    y->dtype = DTYPE_INT8;
    return whole_bytes ||
           lowering_unsupported(lowering, "the int4 rows of %s are not runs of whole bytes",
                                y->label);
}

static bool check_quantised_dtype(Lowering *lowering, const View *y) {
    int64_t stated = y->dtype;
    if (!attribute_integer(lowering, "dst_type", &stated))
        return false;
    if (stated != DTYPE_INT8 && stated != DTYPE_INT4)
        return lowering_unsupported(lowering, "dst_type %" PRId64 " is neither int8 nor int4",
                                    stated);
    return view_expect_dtype(lowering, y, (Dtype)stated);
}

static bool lower_dynamic_quant(Lowering *lowering) {
    SweepRequest request = {0};
    View *x = &request.views[ROW_X], *smooth = &request.views[ROW_WEIGHT], groups;
    View *y = &request.views[ROW_Y], *scale = &request.views[ROW_STATISTIC];
    if (!view_input(lowering, 0, VIEW_FLOATS, x) ||
        !view_input(lowering, 1, VIEW_FLOATS | VIEW_OPTIONAL, smooth) ||
        !view_input(lowering, 2, VIEW_OPTIONAL, &groups) ||
        !view_output(lowering, 0, VIEW_REQUIRED, y) ||
        !view_output(lowering, 1, VIEW_FLOATS, scale) || !check_quantised_dtype(lowering, y))
        return false;
    if (groups.tensor)
        return lowering_unsupported(lowering, "it has a group_index");
    if (x->rank == 0)
        return lowering_invalid(lowering, "%s is a scalar, and so has no rows", x->label);
    RowTiling tiling = {.kind = ROW_QUANTISE, .nibbles = y->dtype == DTYPE_INT4};
    request.reduced = axes_between(x->rank - 1, x->rank);
    if (!align_weights(lowering, smooth, x, 1) || !align_whole(lowering, y, x) ||
        !sweep_align_result(lowering, scale, x, request.reduced, scale->rank == x->rank) ||
        (tiling.nibbles && !measure_nibbles(lowering, y)))
        return false;
    add_rows(lowering, &request, &tiling);
    return true;
}

const Operator row_operators[] = {
    {"AddRmsNorm", lower_rms_norm, "epsilon", NORM_ADD},
    {"AddRmsNormBias", lower_rms_norm, "epsilon", NORM_ADD_BIAS},
    {"DynamicQuant", lower_dynamic_quant, "dst_type"},
    {"RmsNorm", lower_rms_norm, "epsilon", NORM_PLAIN},
    {"SoftmaxV2", lower_softmax, "axes half_to_float"},
    {0},
};
