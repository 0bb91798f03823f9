// Operators that reduce some axes of a tensor to one value.
#include "ops/reduction/reduce.h"

#include "kernels/reduce/tiling.h"
#include "ops/attribute.h"
#include "ops/operators.h"
#include "ops/reduction/sweep.h"

#include <math.h>

// Places in a SweepRequest.
enum { X, Y, INDEX, VIEW_COUNT };

// Variants.
enum { SUM, MEAN, MAXIMUM, MINIMUM };

// The dtype of what is reduced.
static Dtype reduced_dtype(const Lowering *lowering, const View *x) {
    return lowering->prologue ? lowering->prologue->outputs[0].dtype : x->dtype;
}

static bool read_values(Lowering *lowering, size_t output_slot, SweepRequest *request) {
    View *x = &request->views[X], *y = &request->views[Y];
    if (lowering->prologue || lowering->epilogue)
        return sweep_read_input(lowering, x) && sweep_read_output(lowering, y);
    return view_input(lowering, 0, VIEW_REQUIRED, x) &&
           view_output(lowering, output_slot, VIEW_REQUIRED, y) &&
           ((dtype_computes_as_float(x->dtype) && dtype_computes_as_float(y->dtype)) ||
            view_expect_dtype(lowering, y, x->dtype));
}

static bool refuse_dtype(Lowering *lowering, const View *x) {
    return lowering_unsupported(lowering, "%s is %s, for which %s has no kernel", x->label,
                                dtype_name(x->dtype), lowering->call->type);
}

static int64_t reduced_length(const SweepRequest *request) {
    View reduced = axes_select(&request->views[X], request->reduced);
    return view_element_count(&reduced);
}

static int step_power(Expression *expression, int step, double exponent) {
    return expression_apply(expression, PRIMITIVE_POWER, step,
                            expression_real(expression, DTYPE_FLOAT, exponent));
}

// What is reduced in place of x.
static int step_term(Expression *term, const ReduceTiling *tiling, int x) {
    if (tiling->form & REDUCE_SQUARES)
        return expression_apply(term, PRIMITIVE_MULTIPLY, x, x);
    if (tiling->form & REDUCE_COUNTS)
        return expression_apply(term, PRIMITIVE_NOT_EQUAL, x,
                                expression_real(term, DTYPE_FLOAT, 0));
    if (tiling->form & REDUCE_POWERS)
        return step_power(term, expression_apply(term, PRIMITIVE_ABS, x),
                          tiling_real(tiling->exponent));
    if (tiling->form & REDUCE_MAGNITUDES)
        return expression_apply(term, PRIMITIVE_ABS, x);
    return x;
}

// What is done to a sum.
static int step_ending(Expression *ending, const ReduceTiling *tiling, int sum) {
    if (tiling->form & REDUCE_MEAN && tiling->kind == REDUCE_SUM)
        return expression_apply(ending, PRIMITIVE_DIVIDE, sum,
                                expression_real(ending, DTYPE_FLOAT, (double)tiling->length));
    if (!(tiling->form & REDUCE_ROOT))
        return sum;
    if (tiling->form & REDUCE_SQUARES)
        return expression_apply(ending, PRIMITIVE_SQRT, sum);
    return step_power(ending, sum, 1 / tiling_real(tiling->exponent));
}

// Adds a function of one float, unless that leaves it as it is.
static bool add_function(Lowering *lowering, const ReduceTiling *tiling,
                         int (*build)(Expression *, const ReduceTiling *, int),
                         ExpressionHandle *handle) {
    Expression function = {0};
    int input = expression_input(&function, DTYPE_FLOAT);
    if (expression_output(&function, build(&function, tiling, input)) == input)
        return false;
    *handle = sweep_add_expression(lowering, &function);
    return true;
}

static void add_part(Lowering *lowering, SweepRequest *request, ReduceTiling *tiling) {
    request->results = 1U << Y | 1U << INDEX;
    request->may_cross = request->wide_tiles = true;
    SweepOperand operands[VIEW_COUNT];
    int64_t blocks = sweep_plan(lowering, request, &tiling->sweep, operands, &tiling->fusion);
    tiling->length = reduced_length(request);
    tiling->x = operands[X];
    tiling->y = operands[Y];
    tiling->index = operands[INDEX];

    tiling->stages = request->stages;
    if (add_function(lowering, tiling, step_term, &tiling->term))
        tiling->stages |= REDUCE_TERM;
    if (add_function(lowering, tiling, step_ending, &tiling->ending))
        tiling->stages |= REDUCE_ENDING;

    lowering_define(lowering, "REDUCE_KIND", tiling->kind);
    lowering_define(lowering, "REDUCE_STAGES", tiling->stages);
    lowering_define(lowering, "REDUCE_FORM", tiling->form);
    lowering->needs_libm |= (tiling->form & REDUCE_POWERS) != 0;
    lowering->operations += (double)view_element_count(&request->views[X]);
    int64_t strips = divide_up(tiling->sweep.tile_width, tiling->sweep.lanes);
    lowering_add_part(lowering, "reduce", tiling, sizeof *tiling, blocks,
                      strips * REDUCE_STATE_VECTORS * 4 * lowering->target->lanes);
}

void reduction_add_product_sum(Lowering *lowering, const ProductSum *sum) {
    ExpressedCall product = {.inputs = {sum->x, sum->factor, sum->scale}};
    Expression *steps = &product.expression;
    int x = expression_input(steps, sum->x.dtype);
    int factor = expression_input(steps, sum->factor.dtype);
    int scale = expression_input(steps, sum->scale.dtype);
    int scaled = expression_apply(steps, PRIMITIVE_MULTIPLY, factor, scale);
    expression_output(steps, expression_apply(steps, PRIMITIVE_MULTIPLY, x, scaled));

    SweepRequest request = {.views = {[X] = sum->x, [Y] = sum->y},
                            .count = VIEW_COUNT,
                            .reduced = sum->reduced,
                            .must_cross = true};
    ReduceTiling tiling = {.kind = REDUCE_SUM, .form = REDUCE_PRODUCTS};
    sweep_add_stage(lowering, &request, SWEEP_PROLOGUE, &product, &tiling.fusion);
    add_part(lowering, &request, &tiling);
}

static bool align_results(Lowering *lowering, SweepRequest *request, size_t first, size_t end,
                          bool keep_dims) {
    View *views = request->views;
    for (size_t i = first; i < end; i++)
        if (views[i].tensor &&
            !sweep_align_result(lowering, &views[i], &views[X], request->reduced, keep_dims))
            return false;
    return true;
}

// `keeping` names the attribute that keeps the reduced axes, if there is one.
static bool add_reduction(Lowering *lowering, SweepRequest *request, ReduceTiling tiling,
                          const char *keeping) {
    View *views = request->views;
    bool keep_dims = false;
    if (keeping && !attribute_bool(lowering, keeping, &keep_dims))
        return false;
    if ((tiling.kind == REDUCE_MAXIMUM || tiling.kind == REDUCE_ARGMAX) &&
        reduced_length(request) == 0)
        return lowering_invalid(lowering, "an empty axis of %s has no extreme", views[X].label);
    request->count = VIEW_COUNT;
    if (!align_results(lowering, request, Y, VIEW_COUNT, keep_dims))
        return false;

    if (lowering->prologue)
        sweep_add_stage(lowering, request, SWEEP_PROLOGUE, lowering->prologue, &tiling.fusion);
    if (lowering->epilogue) {
        size_t first = request->count;
        sweep_add_stage(lowering, request, SWEEP_EPILOGUE, lowering->epilogue, &tiling.fusion);
        if (!align_results(lowering, request, first, request->count, keep_dims))
            return false;
        views[Y] = (View){.argument = -1}; // the epilogue stores it
    }
    add_part(lowering, request, &tiling);
    return true;
}

static int64_t flip_of(Dtype dtype, bool minimum) {
    int bits = 8 * (dtype_computes_as_float(dtype) ? 4 : dtype_size(dtype));
    uint64_t signs = UINT64_MAX / (UINT64_MAX >> (64 - bits)) << (bits - 1);
    if (dtype_is_float(dtype))
        return minimum ? (int64_t)signs : 0;
    bool is_signed =
        dtype == DTYPE_INT8 || dtype == DTYPE_INT16 || dtype == DTYPE_INT32 || dtype == DTYPE_INT64;
    return (int64_t)((is_signed ? signs : 0) ^ (minimum ? UINT64_MAX : 0));
}

static ReduceTiling tiling_of(int variant, Dtype dtype) {
    if (variant == MAXIMUM || variant == MINIMUM)
        return (ReduceTiling){REDUCE_MAXIMUM, .flip = flip_of(dtype, variant == MINIMUM)};
    return (ReduceTiling){dtype_computes_as_float(dtype) ? REDUCE_SUM : REDUCE_PLAIN_SUM,
                          .form = variant == MEAN ? REDUCE_MEAN : 0};
}

static bool reduce_axes(Lowering *lowering, Integers axes) {
    SweepRequest request = {0};
    const View *x = &request.views[X];
    int variant = lowering->operator_row->variant;
    if (!read_values(lowering, 0, &request) || !axes_resolve(lowering, x, axes, &request.reduced))
        return false;
    Dtype dtype = reduced_dtype(lowering, x);
    bool is_whole = dtype_is_integer(dtype) || dtype == DTYPE_BOOL;
    if (!dtype_is_float(dtype) && (!is_whole || variant == MEAN))
        return refuse_dtype(lowering, x);
    // Releases without this attribute disagree, so there the output's shape decides.
    bool empty_is_none = integers_equal(view_shape(x), view_shape(&request.views[Y]));
    if (!attribute_bool(lowering, "noop_with_empty_axes", &empty_is_none))
        return false;
    if (axes.count == 0 && !empty_is_none)
        request.reduced = axes_between(0, x->rank);
    return add_reduction(lowering, &request, tiling_of(variant, dtype), "keep_dims");
}

static bool lower_reduce(Lowering *lowering) {
    Integers axes;
    return view_constants(lowering, 1, &axes) && reduce_axes(lowering, axes);
}

static bool lower_reduce_stated_axes(Lowering *lowering) {
    Integers axes = {0};
    return attribute_require(lowering, "axes") && attribute_integers(lowering, "axes", &axes) &&
           reduce_axes(lowering, axes);
}

static ReduceTiling norm_tiling(double p, int64_t ending) {
    // From 2^31 on, no float tells the norm from its limit.
    if (isinf(p) || (ending == REDUCE_ROOT && fabs(p) >= 0x1p31))
        return (ReduceTiling){REDUCE_MAXIMUM, .form = REDUCE_MAGNITUDES,
                              .flip = flip_of(DTYPE_FLOAT, p < 0)};
    if (p == 0 || p == 1)
        return (ReduceTiling){REDUCE_SUM, .form = p == 0 ? REDUCE_COUNTS : REDUCE_MAGNITUDES};
    return (ReduceTiling){REDUCE_SUM, .form = (p == 2 ? REDUCE_SQUARES : REDUCE_POWERS) | ending,
                          .exponent = real_to_bits(p)};
}

// The variant is REDUCE_ROOT, or 0.
static bool lower_norm(Lowering *lowering) {
    SweepRequest request = {0};
    View *x = &request.views[X];
    Integers axes = {0};
    double p = 2;
    if (!sweep_read_input(lowering, x) || !read_values(lowering, 0, &request) ||
        !attribute_real(lowering, "p", &p) || !attribute_integers(lowering, "axes", &axes) ||
        !axes_resolve(lowering, x, axes, &request.reduced))
        return false;
    if (isnan(p))
        return lowering_unsupported(lowering, "p is NaN, or an infinity whose sign the dump lost");
    if (axes.count == 0)
        request.reduced = axes_between(0, x->rank);
    return add_reduction(lowering, &request, norm_tiling(p, lowering->operator_row->variant),
                         "keepdim");
}

static bool add_argmax(Lowering *lowering, SweepRequest *request, int64_t axis,
                       const char *keeping) {
    View *x = &request->views[X], *index = &request->views[INDEX];
    if (!view_output(lowering, 0, VIEW_REQUIRED, index) || !axes_expect_indices(lowering, index) ||
        !axes_resolve(lowering, x, (Integers){&axis, 1}, &request->reduced))
        return false;
    if (!dtype_is_float(x->dtype) && x->dtype != DTYPE_INT32 && x->dtype != DTYPE_INT64)
        return refuse_dtype(lowering, x);
    if (reduced_length(request) > INT32_MAX)
        return lowering_unsupported(lowering, "the axis has 2^31 elements or more");
    request->needs_order = true;
    return add_reduction(lowering, request, (ReduceTiling){REDUCE_ARGMAX}, keeping);
}

static bool lower_argmax_with_value(Lowering *lowering) {
    SweepRequest request = {0};
    int64_t axis = 0;
    return read_values(lowering, 1, &request) && attribute_require(lowering, "dimension") &&
           attribute_integer(lowering, "dimension", &axis) &&
           add_argmax(lowering, &request, axis, "keep_dims");
}

static bool lower_argmax(Lowering *lowering) {
    SweepRequest request = {0};
    Integers axes;
    if (!view_input(lowering, 0, VIEW_REQUIRED, &request.views[X]) ||
        !view_constants(lowering, 1, &axes))
        return false;
    if (axes.count != 1)
        return lowering_invalid(lowering, "input 1 has %zu values, not one axis", axes.count);
    return add_argmax(lowering, &request, axes.items[0], NULL) &&
           view_expect_stated_dtype(lowering, "dtype", &request.views[INDEX]);
}

const Operator reduction_operators[] = {
    {"ArgMaxV2", lower_argmax, "dtype"},
    {"ArgMaxWithValue", lower_argmax_with_value, "dimension keep_dims"},
    {"LpNormReduceV2", lower_norm, "p axes keepdim epsilon", 0, FUSES_BOTH},
    {"LpNormV2", lower_norm, "p axes keepdim epsilon", REDUCE_ROOT, FUSES_BOTH},
    {"ReduceMax", lower_reduce, "keep_dims noop_with_empty_axes", MAXIMUM, FUSES_BOTH},
    {"ReduceMean", lower_reduce, "keep_dims noop_with_empty_axes", MEAN, FUSES_BOTH},
    {"ReduceMin", lower_reduce, "keep_dims noop_with_empty_axes", MINIMUM, FUSES_BOTH},
    {"ReduceSum", lower_reduce, "keep_dims noop_with_empty_axes", SUM, FUSES_BOTH},
    {"ReduceSumD", lower_reduce_stated_axes, "axes keep_dims", SUM, FUSES_BOTH},
    {0},
};
