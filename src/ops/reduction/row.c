// Operators that scale each row of a tensor by a statistic of that row.
//
// RmsNorm without a prologue, RmsNormGrad and unsmoothed DynamicQuant can read each row twice; the
// others keep it in scratch, as floats. The knobs:
//
//   hold_rows    keeps it there anyway; usual for short bfloat16 rows of RmsNorm
//   hold_weight  widens gamma into scratch once for each block
//   batch_steps  how far the writing trails the reading, in pairs of vectors; at least one row
#include "kernels/row/tiling.h"
#include "ops/attribute.h"
#include "ops/operators.h"
#include "ops/reduction/reduce.h"
#include "ops/reduction/sweep.h"

#include <inttypes.h>

// Variants of RmsNorm.
enum { NORM_PLAIN, NORM_ADD, NORM_ADD_BIAS };

enum { LONGEST_HELD_ROW = 2048 };

static const int operations_per_element[] = {
    [ROW_SOFTMAX] = 24,     [ROW_LOG_SOFTMAX] = 24, [ROW_RMS_NORM] = 4,
    [ROW_RMS_GRADIENT] = 7, [ROW_LAYER_NORM] = 7,   [ROW_QUANTISE] = 4};

// Holding spares a second widening, but crowds the first-level cache if the row is long.
static bool repays_holding(const View *view, const RowTiling *tiling) {
    return tiling->sweep.features & SWEEP_STRIDED ||
           (view->dtype == DTYPE_BFLOAT16 && tiling->length <= LONGEST_HELD_ROW);
}

// A row must wait in scratch if it is worked on there, or if it is not simply x.
static int64_t choose_holding(Lowering *lowering, const View *views, const RowTiling *tiling) {
    const View *weight = &views[ROW_WEIGHT];
    bool is_norm = tiling->kind == ROW_RMS_NORM || tiling->kind == ROW_LAYER_NORM;
    bool is_x = tiling->kind == ROW_RMS_GRADIENT ||
                (tiling->kind == ROW_RMS_NORM && !views[ROW_ADDEND].tensor) ||
                (tiling->kind == ROW_QUANTISE && !weight->tensor);
    bool is_worked_on = tiling->stages & SWEEP_PROLOGUE || (is_norm && tiling->slow);
    bool holds_x = !is_x || is_worked_on ||
                   lowering_choose(lowering, "hold_rows",
                                   is_norm && repays_holding(&views[ROW_X], tiling), 0, 1);
    bool holds_weight =
        is_norm && weight->tensor &&
        lowering_choose(lowering, "hold_weight",
                        tiling->sweep.items_per_block >= 4 && repays_holding(weight, tiling), 0, 1);
    return (holds_x ? ROW_HOLDS_X : 0) | (holds_weight ? ROW_HOLDS_WEIGHT : 0);
}

// Returns its size. The shorter the rows, the more it takes to hide the latency of a statistic.
static int64_t plan_scratch(Lowering *lowering, const View *views, RowTiling *tiling) {
    const Sweep *sweep = &tiling->sweep;
    int64_t steps = sweep->runs * sweep->run_steps;
    int64_t batch_steps = lowering_choose(lowering, "batch_steps", 128, 1, 32, 128, 512);
    tiling->batch = MAX(1, MIN(batch_steps / MAX(steps, 4), sweep->items_per_block));
    tiling->holds = choose_holding(lowering, views, tiling);
    tiling->slot_steps = ROW_HEADER_STEPS + (tiling->holds & ROW_HOLDS_X ? steps : 0);
    int64_t weight_steps = ROW_HEADER_STEPS + (tiling->holds & ROW_HOLDS_WEIGHT ? steps : 0);
    return (tiling->batch * tiling->slot_steps + weight_steps) * sweep->lanes *
           (int64_t)sizeof(float);
}

// A softmax stays in range by itself. An RmsNorm needs no more than a wider sum of squares, if
// epsilon hides any that underflow and the caller is shown any sum that overflows.
static bool needs_slow_path(const View *views, const RowTiling *tiling) {
    if (tiling->kind == ROW_SOFTMAX || tiling->kind == ROW_LOG_SOFTMAX)
        return false;
    if (tiling->kind != ROW_RMS_NORM || tiling_real(tiling->epsilon) < SWEEP_LEAST_SUM)
        return true;
    return views[ROW_ADDEND].tensor && !views[ROW_SUM].tensor;
}

static void add_stages(Lowering *lowering, SweepRequest *request, RowTiling *tiling) {
    if (lowering->prologue)
        sweep_add_stage(lowering, request, SWEEP_PROLOGUE, lowering->prologue, &tiling->fusion);
    if (lowering->epilogue) {
        size_t first = request->count;
        sweep_add_stage(lowering, request, SWEEP_EPILOGUE, lowering->epilogue, &tiling->fusion);
        // They have the shape of y, which differs from that of x only if it is a single element.
        for (size_t i = first; i < request->count; i++)
            if (request->views[i].rank != request->views[ROW_X].rank)
                view_broadcast(lowering, &request->views[i], view_shape(&request->views[ROW_X]));
        request->views[ROW_Y] = (View){.argument = -1}; // the epilogue stores it
    }
    tiling->stages = request->stages;
    lowering_define(lowering, "ROW_STAGES", tiling->stages);
}

static void add_rows(Lowering *lowering, SweepRequest *request, RowTiling *tiling) {
    const View *x = &request->views[ROW_X];
    View row = axes_select(x, request->reduced);
    tiling->length = view_element_count(&row);
    request->count = ROW_OPERAND_COUNT;
    request->results = 1U << ROW_STATISTIC | 1U << ROW_MEAN;
    add_stages(lowering, request, tiling);
    int64_t blocks =
        sweep_plan(lowering, request, &tiling->sweep, tiling->operands, &tiling->fusion);
    if (tiling->nibbles)
        tiling->operands[ROW_Y].step_stride /= 2;
    tiling->slow = needs_slow_path(request->views, tiling);
    int64_t scratch_size = plan_scratch(lowering, request->views, tiling);

    for (int i = 0; i < ROW_OPERAND_COUNT; i++)
        lowering_define(lowering, "ROW_OPERANDS", request->views[i].tensor ? 1 << i : 0);
    lowering_define(lowering, "ROW_KIND", tiling->kind);
    lowering_define(lowering, "ROW_HOLDS", tiling->holds);
    lowering_define(lowering, "ROW_SLOW", tiling->slow);
    lowering->operations = (double)view_element_count(x) * operations_per_element[tiling->kind];
    lowering_add_part(lowering, "row", tiling, sizeof *tiling, blocks, scratch_size);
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

// A statistic, if present, may keep the reduced axes or lack them.
static bool align_statistic(Lowering *lowering, SweepRequest *request, int place) {
    View *x = &request->views[ROW_X], *view = &request->views[place];
    return !view->tensor ||
           sweep_align_result(lowering, view, x, request->reduced, view->rank == x->rank);
}

// The variant is the kind.
static bool check_half_to_float(Lowering *lowering, const View *x, const View *y) {
    bool widens = x->dtype != DTYPE_FLOAT && y->dtype == DTYPE_FLOAT, stated = widens;
    if (lowering->operator_row->variant != ROW_SOFTMAX || lowering->prologue || lowering->epilogue)
        return true;
    if (!attribute_bool(lowering, "half_to_float", &stated))
        return false;
    if (stated != widens)
        return lowering_invalid(lowering, "%s is %s and %s is %s, which half_to_float contradicts",
                                x->label, dtype_name(x->dtype), y->label, dtype_name(y->dtype));
    return true;
}

static bool lower_softmax(Lowering *lowering) {
    SweepRequest request = {.may_cross = true};
    View *x = &request.views[ROW_X], *y = &request.views[ROW_Y];
    Integers axes = {(const int64_t[]){-1}, 1};
    if (!sweep_read_input(lowering, x) || !sweep_read_output(lowering, y) ||
        !align_whole(lowering, y, x) || !attribute_integers(lowering, "axes", &axes) ||
        !axes_resolve(lowering, x, axes, &request.reduced) || !check_half_to_float(lowering, x, y))
        return false;
    if (axes.count == 0)
        return lowering_invalid(lowering, "the attribute axes is empty");
    if (view_element_count(x) > 0)
        add_rows(lowering, &request, &(RowTiling){.kind = lowering->operator_row->variant});
    return true;
}

static bool read_norm_views(Lowering *lowering, View *views) {
    int variant = lowering->operator_row->variant, optional = VIEW_FLOATS | VIEW_OPTIONAL;
    bool adds = variant != NORM_PLAIN;
    return sweep_read_input(lowering, &views[ROW_X]) &&
           (!adds || view_input(lowering, 1, VIEW_FLOATS, &views[ROW_ADDEND])) &&
           view_input(lowering, adds ? 2 : 1, VIEW_FLOATS, &views[ROW_WEIGHT]) &&
           (variant != NORM_ADD_BIAS || view_input(lowering, 3, optional, &views[ROW_BIAS])) &&
           sweep_read_output(lowering, &views[ROW_Y]) &&
           view_output(lowering, 1, optional, &views[ROW_STATISTIC]) &&
           (!adds || view_output(lowering, 2, optional, &views[ROW_SUM]));
}

// A row is the last `rank` axes, of which the weight and the bias cover the last `weighted`.
static bool align_norm(Lowering *lowering, SweepRequest *request, int rank, int weighted) {
    View *views = request->views, *x = &views[ROW_X];
    request->reduced = axes_between(x->rank - rank, x->rank);
    return align_weights(lowering, &views[ROW_WEIGHT], x, weighted) &&
           align_weights(lowering, &views[ROW_BIAS], x, weighted) &&
           align_whole(lowering, &views[ROW_ADDEND], x) &&
           align_whole(lowering, &views[ROW_SUM], x) &&
           align_whole(lowering, &views[ROW_GRADIENT], x) &&
           align_whole(lowering, &views[ROW_Y], x) &&
           align_statistic(lowering, request, ROW_STATISTIC) &&
           align_statistic(lowering, request, ROW_MEAN);
}

static int rank_of_gamma(View *views) {
    drop_leading_ones(&views[ROW_WEIGHT]);
    return MIN(views[ROW_WEIGHT].rank, views[ROW_X].rank);
}

static bool add_norm(Lowering *lowering, SweepRequest *request, int64_t kind, double epsilon) {
    if (!attribute_real(lowering, "epsilon", &epsilon))
        return false;
    add_rows(lowering, request, &(RowTiling){.kind = kind, .epsilon = real_to_bits(epsilon)});
    return true;
}

static bool lower_rms_norm(Lowering *lowering) {
    SweepRequest request = {0};
    if (!read_norm_views(lowering, request.views))
        return false;
    int rank = rank_of_gamma(request.views);
    return align_norm(lowering, &request, rank, rank) &&
           add_norm(lowering, &request, ROW_RMS_NORM, 1e-6);
}

// dx is a row operator. dgamma is a part of its own, which sums down the columns.
static bool lower_rms_norm_gradient(Lowering *lowering) {
    SweepRequest request = {0};
    View *views = request.views, *x = &views[ROW_X], *rstd = &views[ROW_STATISTIC], dgamma;
    if (!view_input(lowering, 0, VIEW_FLOATS, &views[ROW_GRADIENT]) ||
        !view_input(lowering, 1, VIEW_FLOATS, x) || !view_input(lowering, 2, VIEW_FLOATS, rstd) ||
        !view_input(lowering, 3, VIEW_FLOATS, &views[ROW_WEIGHT]) ||
        !view_output(lowering, 0, VIEW_FLOATS, &views[ROW_Y]) ||
        !view_output(lowering, 1, VIEW_FLOATS, &dgamma) ||
        !view_expect_dtype(lowering, rstd, DTYPE_FLOAT))
        return false;
    int rank = rank_of_gamma(views);
    if (!align_norm(lowering, &request, rank, rank) || !align_weights(lowering, &dgamma, x, rank))
        return false;
    add_rows(lowering, &request, &(RowTiling){.kind = ROW_RMS_GRADIENT});
    reduction_add_product_sum(lowering, &(ProductSum){views[ROW_GRADIENT], *x, *rstd, dgamma,
                                                      axes_between(0, x->rank - rank)});
    return true;
}

static bool read_layer_views(Lowering *lowering, size_t gamma_slot, View *views) {
    int optional = VIEW_FLOATS | VIEW_OPTIONAL;
    return sweep_read_input(lowering, &views[ROW_X]) &&
           view_input(lowering, gamma_slot, optional, &views[ROW_WEIGHT]) &&
           view_input(lowering, gamma_slot + 1, optional, &views[ROW_BIAS]) &&
           sweep_read_output(lowering, &views[ROW_Y]) &&
           view_output(lowering, 1, optional, &views[ROW_MEAN]) &&
           view_output(lowering, 2, optional, &views[ROW_STATISTIC]);
}

// Callers often leave begin_params_axis at 0, its default, which so contradicts nothing.
static bool check_parameter_axis(Lowering *lowering, const View *x, View parameter) {
    int64_t first = 0;
    if (!attribute_integer(lowering, "begin_params_axis", &first))
        return false;
    if (first == 0 || !parameter.tensor)
        return true;
    if (!view_resolve_axis(lowering, x, &first))
        return false;

    View covered = view_axes(x, (int)first, x->rank);
    drop_leading_ones(&covered);
    drop_leading_ones(&parameter);
    if (covered.rank != parameter.rank)
        return lowering_invalid(lowering, "%s covers %d dims, but begin_params_axis calls for %d",
                                parameter.label, parameter.rank, covered.rank);
    return true;
}

static bool lower_layer_norm_from_axis(Lowering *lowering) {
    SweepRequest request = {0};
    View *views = request.views, *x = &views[ROW_X];
    int64_t first = 0;
    if (!read_layer_views(lowering, 1, views) ||
        !attribute_integer(lowering, "begin_norm_axis", &first) ||
        !view_resolve_axis(lowering, x, &first) ||
        !check_parameter_axis(lowering, x, views[ROW_WEIGHT]) ||
        !check_parameter_axis(lowering, x, views[ROW_BIAS]))
        return false;
    int rank = x->rank - (int)first;
    return align_norm(lowering, &request, rank,
                      views[ROW_WEIGHT].tensor ? rank_of_gamma(views) : rank) &&
           add_norm(lowering, &request, ROW_LAYER_NORM, 1e-5);
}

static bool lower_layer_norm_of_shape(Lowering *lowering) {
    SweepRequest request = {0};
    View *x = &request.views[ROW_X], shape;
    if (!read_layer_views(lowering, 2, request.views) ||
        !view_input(lowering, 1, VIEW_REQUIRED, &shape) || !axes_expect_indices(lowering, &shape))
        return false;
    int64_t rank = view_element_count(&shape);
    if (rank < 1 || rank > x->rank)
        return lowering_invalid(lowering, "%s lists %" PRId64 " dims, but %s has %d", shape.label,
                                rank, x->label, x->rank);
    View row = view_axes(x, x->rank - (int)rank, x->rank);
    Integers stated = shape.tensor->constants;
    return (stated.count == 0 || view_expect_shape(lowering, &row, stated)) &&
           align_norm(lowering, &request, row.rank, row.rank) &&
           add_norm(lowering, &request, ROW_LAYER_NORM, 1e-5);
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
        !align_statistic(lowering, &request, ROW_STATISTIC) ||
        (tiling.nibbles && !measure_nibbles(lowering, y)))
        return false;
    add_rows(lowering, &request, &tiling);
    return true;
}

const Operator row_operators[] = {
    {"AddRmsNorm", lower_rms_norm, "epsilon", NORM_ADD, FUSES_EPILOGUE},
    {"AddRmsNormBias", lower_rms_norm, "epsilon", NORM_ADD_BIAS, FUSES_EPILOGUE},
    {"DynamicQuant", lower_dynamic_quant, "dst_type"},
    {"LayerNormV3", lower_layer_norm_from_axis, "begin_norm_axis begin_params_axis epsilon", 0,
     FUSES_BOTH},
    {"LayerNormV4", lower_layer_norm_of_shape, "epsilon", 0, FUSES_BOTH},
    {"LogSoftmaxV2", lower_softmax, "axes", ROW_LOG_SOFTMAX, FUSES_BOTH},
    {"RmsNorm", lower_rms_norm, "epsilon", NORM_PLAIN, FUSES_BOTH},
    {"RmsNormGrad", lower_rms_norm_gradient},
    {"SoftmaxV2", lower_softmax, "axes half_to_float", ROW_SOFTMAX, FUSES_BOTH},
    {0},
};
