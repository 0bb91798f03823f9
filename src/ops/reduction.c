// Operators that reduce some axes of a tensor to one value.
#include "ops/attribute.h"
#include "ops/kernels/reduce_tiling.h"
#include "ops/operators.h"
#include "ops/sweep.h"

// Places in a SweepRequest.
enum { X, Y, INDEX, VIEW_COUNT };

static bool is_held_as_float(Dtype dtype) {
    return dtype_is_float(dtype) && dtype != DTYPE_DOUBLE;
}

static bool read_values(Lowering *lowering, size_t output_slot, SweepRequest *request) {
    View *x = &request->views[X], *y = &request->views[Y];
    return view_input(lowering, 0, VIEW_REQUIRED, x) &&
           view_output(lowering, output_slot, VIEW_REQUIRED, y) &&
           ((is_held_as_float(x->dtype) && is_held_as_float(y->dtype)) ||
            view_expect_dtype(lowering, y, x->dtype));
}

static bool refuse_dtype(Lowering *lowering, const View *x) {
    return lowering_unsupported(lowering, "%s is %s, for which %s has no kernel", x->label,
                                dtype_name(x->dtype), lowering->call->type);
}

static bool add_reduction(Lowering *lowering, SweepRequest *request, int64_t kind) {
    View *views = request->views;
    bool keep_dims = false;
    if (!attribute_bool(lowering, "keep_dims", &keep_dims))
        return false;
    for (int i = Y; i < VIEW_COUNT; i++)
        if (views[i].tensor &&
            !sweep_align_result(lowering, &views[i], &views[X], request->reduced, keep_dims))
            return false;
    request->count = VIEW_COUNT;
    request->results = 1U << Y | 1U << INDEX;
    request->may_cross = request->wide_tiles = true;
    ReduceTiling tiling = {.kind = kind};
    SweepOperand operands[VIEW_COUNT];
    int64_t blocks = sweep_plan(lowering, request, &tiling.sweep, operands);
    tiling.x = operands[X];
    tiling.y = operands[Y];
    tiling.index = operands[INDEX];
    int64_t strips = divide_up(tiling.sweep.tile_width, tiling.sweep.lanes);
    lowering->operations = (double)view_element_count(&views[X]);
    lowering_define(lowering, "REDUCE_KIND", kind);
    lowering_add_part(lowering, "reduce", &tiling, sizeof tiling, blocks,
                      strips * REDUCE_STATE_VECTORS * 4 * lowering->target->lanes);
    return true;
}

static bool add_sum(Lowering *lowering, Integers axes) {
    SweepRequest request = {0};
    const View *x = &request.views[X];
    if (!read_values(lowering, 0, &request) || !axes_resolve(lowering, x, axes, &request.reduced))
        return false;
    if (!dtype_is_float(x->dtype) && !dtype_is_integer(x->dtype) && x->dtype != DTYPE_BOOL)
        return refuse_dtype(lowering, x);
    // Releases without this attribute disagree, so there the output's shape decides.
    bool empty_is_none = integers_equal(view_shape(x), view_shape(&request.views[Y]));
    if (!attribute_bool(lowering, "noop_with_empty_axes", &empty_is_none))
        return false;
    if (axes.count == 0 && !empty_is_none)
        request.reduced = axes_between(0, x->rank);
    return add_reduction(lowering, &request,
                         is_held_as_float(x->dtype) ? REDUCE_SUM : REDUCE_PLAIN_SUM);
}

static bool lower_sum(Lowering *lowering) {
    Integers axes;
    return view_constants(lowering, 1, &axes) && add_sum(lowering, axes);
}

static bool lower_sum_of_stated_axes(Lowering *lowering) {
    Integers axes = {0};
    return attribute_require(lowering, "axes") && attribute_integers(lowering, "axes", &axes) &&
           add_sum(lowering, axes);
}

static bool lower_argmax(Lowering *lowering) {
    SweepRequest request = {.needs_order = true};
    View *x = &request.views[X], *index = &request.views[INDEX];
    int64_t axis = 0;
    if (!read_values(lowering, 1, &request) || !view_output(lowering, 0, VIEW_REQUIRED, index) ||
        !axes_expect_indices(lowering, index) || !attribute_require(lowering, "dimension") ||
        !attribute_integer(lowering, "dimension", &axis) ||
        !axes_resolve(lowering, x, (Integers){&axis, 1}, &request.reduced))
        return false;
    if (!dtype_is_float(x->dtype) && x->dtype != DTYPE_INT32 && x->dtype != DTYPE_INT64)
        return refuse_dtype(lowering, x);
    View searched = axes_select(x, request.reduced);
    if (view_element_count(&searched) == 0)
        return lowering_invalid(lowering, "an empty axis of %s has no maximum", x->label);
    if (view_element_count(&searched) > INT32_MAX)
        return lowering_unsupported(lowering, "the axis has 2^31 elements or more");
    return add_reduction(lowering, &request, REDUCE_ARGMAX);
}

const Operator reduction_operators[] = {
    {"ArgMaxWithValue", lower_argmax, "dimension keep_dims"},
    {"ReduceSum", lower_sum, "keep_dims noop_with_empty_axes"},
    {"ReduceSumD", lower_sum_of_stated_axes, "axes keep_dims"},
    {0},
};
