// The element-wise operators. What each computes is in kernels/elementwise_operations.h.
#include "ops/attribute.h"
#include "ops/operators.h"
#include "ops/promotion.h"

#include <inttypes.h>
#include <math.h>

// Takes the first inputs and the output as they are, for the operation of the operator's row.
static bool plan_read(Lowering *lowering, size_t input_count, ElementwisePlan *plan) {
    *plan = (ElementwisePlan){.operation = (Operation)lowering->operator_row->variant,
                              .input_count = input_count,
                              .output_count = 1};
    for (size_t i = 0; i < input_count; i++)
        if (!view_input(lowering, i, VIEW_REQUIRED, &plan->inputs[i]))
            return false;
    return view_output(lowering, 0, VIEW_REQUIRED, &plan->outputs[0]) &&
           promotion_check_supported(lowering, plan);
}

// The shape that the inputs broadcast to, if they do.
static View joint_shape(const ElementwisePlan *plan) {
    View joint = plan->inputs[0];
    for (size_t i = 1; i < plan->input_count; i++)
        if (plan->inputs[i].rank > joint.rank)
            joint = plan->inputs[i];
    for (const View *input = plan->inputs; input < plan->inputs + plan->input_count; input++) {
        int64_t *extents = joint.shape + joint.rank - input->rank;
        for (int axis = 0; axis < input->rank; axis++)
            extents[axis] = extents[axis] == 1 ? input->shape[axis] : extents[axis];
    }
    return joint;
}

static bool inputs_broadcast(Lowering *lowering, ElementwisePlan *plan, Integers shape) {
    for (size_t i = 0; i < plan->input_count; i++)
        if (!view_broadcast(lowering, &plan->inputs[i], shape))
            return false;
    return true;
}

static bool plan_broadcast(Lowering *lowering, ElementwisePlan *plan) {
    View joint = joint_shape(plan);
    return inputs_broadcast(lowering, plan, view_shape(&joint)) &&
           view_expect_shape(lowering, &plan->outputs[0], view_shape(&joint)) &&
           inputs_broadcast(lowering, plan, view_shape(&plan->outputs[0]));
}

static bool plan_finish(Lowering *lowering, ElementwisePlan *plan) {
    if (!plan_broadcast(lowering, plan))
        return false;
    elementwise_add_part(lowering, plan);
    return true;
}

static bool plan_promote(Lowering *lowering, ElementwisePlan *plan) {
    Operation operation = plan->operation;
    bool needs_reals = operation_needs_reals(operation);
    bool divides = operation == OPERATION_DIVIDE || operation == OPERATION_DIVIDE_DOWN;
    if (!promotion_for_result(lowering, plan, needs_reals || divides))
        return false;
    Dtype result = plan->outputs[0].dtype;
    return !needs_reals || dtype_is_float(result) ||
           lowering_unsupported(lowering, "output 0 is %s, not a floating type",
                                dtype_name(result));
}

static bool lower_arithmetic(Lowering *lowering, size_t input_count, double p, double q) {
    ElementwisePlan plan;
    if (!plan_read(lowering, input_count, &plan) || !plan_promote(lowering, &plan))
        return false;
    plan.constants[0] = p;
    plan.constants[1] = q;
    return plan_finish(lowering, &plan);
}

static bool lower_unary(Lowering *lowering) {
    return lower_arithmetic(lowering, 1, 0, 0);
}

static bool lower_binary(Lowering *lowering) {
    return lower_arithmetic(lowering, 2, 0, 0);
}

static bool lower_pows(Lowering *lowering) {
    View exponent;
    if (!view_input(lowering, 1, VIEW_REQUIRED, &exponent))
        return false;
    if (view_element_count(&exponent) != 1)
        return lowering_invalid(lowering, "input 1 has %" PRId64 " elements, not one",
                                view_element_count(&exponent));
    return lower_binary(lowering);
}

static bool lower_comparison(Lowering *lowering) {
    ElementwisePlan plan;
    return plan_read(lowering, 2, &plan) &&
           view_expect_dtype(lowering, &plan.outputs[0], DTYPE_BOOL) &&
           promotion_for_comparison(lowering, &plan) && plan_finish(lowering, &plan);
}

static bool lower_logic(Lowering *lowering) {
    ElementwisePlan plan;
    if (!plan_read(lowering, lowering->operator_row->variant == OPERATION_NOT ? 1 : 2, &plan))
        return false;
    for (size_t i = 0; i < plan.input_count; i++)
        if (!view_expect_dtype(lowering, &plan.inputs[i], DTYPE_BOOL))
            return false;
    return plan_promote(lowering, &plan) && plan_finish(lowering, &plan);
}

// The row's variant is the value. The input gives only its shape, and is never read.
static bool lower_constant(Lowering *lowering) {
    ElementwisePlan plan;
    if (!plan_read(lowering, 1, &plan) || !promotion_for_result(lowering, &plan, false) ||
        !plan_broadcast(lowering, &plan))
        return false;
    plan.operation = OPERATION_CONSTANT;
    plan.constants[0] = lowering->operator_row->variant;
    plan.input_count = 0;
    elementwise_add_part(lowering, &plan);
    return true;
}

// The tanh form, as x * sigmoid(x * (p + q * x^2)).
static bool lower_gelu(Lowering *lowering) {
    double p = 2 * sqrt(2 / M_PI);
    return lower_arithmetic(lowering, 1, p, 0.044715 * p);
}

static bool lower_fast_gelu(Lowering *lowering) {
    return lower_arithmetic(lowering, 1, 1.702, 0);
}

static bool lower_swish(Lowering *lowering) {
    double scale = 1;
    return attribute_real(lowering, "scale", &scale) && lower_arithmetic(lowering, 1, scale, 0);
}

static bool lower_with_value(Lowering *lowering) {
    ElementwisePlan plan;
    double *value = &plan.constants[0];
    if (!plan_read(lowering, 1, &plan) || !attribute_require(lowering, "value") ||
        !attribute_real(lowering, "value", value) || !promotion_for_result(lowering, &plan, true))
        return false;
    // Integers stay exact with a whole value. With any other, the result is truncated.
    bool is_whole = fabs(*value) < 0x1p63 && *value == (double)(int64_t)*value;
    if (!dtype_is_float(plan.outputs[0].dtype) && !is_whole)
        plan.domain = DOMAIN_DOUBLE;
    return plan_finish(lowering, &plan);
}

static bool lower_exp_or_log(Lowering *lowering) {
    ElementwisePlan plan;
    double base = -1, scale = 1, shift = 0;
    if (!attribute_real(lowering, "base", &base) || !attribute_real(lowering, "scale", &scale) ||
        !attribute_real(lowering, "shift", &shift) || !plan_read(lowering, 1, &plan))
        return false;
    if (base != -1 && !(base > 0))
        return lowering_invalid(lowering, "the base %g is neither positive nor -1", base);
    plan.constants[0] = scale;
    plan.constants[1] = shift;
    if (plan.operation == OPERATION_LOG) {
        plan.constants[2] = base == -1 ? 1 : 1 / log(base);
    } else if (base != -1) {
        plan.operation = OPERATION_EXP_BASE;
        plan.constants[2] = base;
    }
    return plan_promote(lowering, &plan) && plan_finish(lowering, &plan);
}

static bool lower_cast(Lowering *lowering) {
    ElementwisePlan plan;
    if (!plan_read(lowering, 1, &plan))
        return false;
    Dtype from = plan.inputs[0].dtype, to = plan.outputs[0].dtype;
    int64_t stated = to;
    if (!attribute_integer(lowering, "dst_type", &stated))
        return false;
    if (stated != to)
        return lowering_invalid(lowering, "dst_type is %" PRId64 ", but output 0 is %s (%d)",
                                stated, dtype_name(to), (int)to);
    plan.domain = domain_of(from);
    // The one narrow integer result that saturates. All others wrap.
    if (from == DTYPE_FLOAT16 && to == DTYPE_INT16) {
        plan.operation = OPERATION_CLAMP;
        plan.constants[0] = INT16_MIN;
        plan.constants[1] = INT16_MAX;
    }
    return plan_finish(lowering, &plan);
}

// Half 0 or 1 of an axis of even extent.
static View view_half(View view, int axis, int half) {
    view.shape[axis] /= 2;
    view.offset += half * view.shape[axis] * view.stride[axis];
    return view;
}

static bool expect_multiple(Lowering *lowering, const View *view, int64_t axis, int factor) {
    return view->shape[axis] % factor == 0 ||
           lowering_invalid(lowering,
                            "axis %d of %s has the extent %" PRId64 ", not a multiple of %d",
                            (int)axis, view->label, view->shape[axis], factor);
}

static bool lower_swi_glu(Lowering *lowering) {
    ElementwisePlan plan;
    int64_t axis = -1;
    if (!plan_read(lowering, 1, &plan) || !attribute_integer(lowering, "dim", &axis) ||
        !view_resolve_axis(lowering, &plan.inputs[0], &axis) ||
        !expect_multiple(lowering, &plan.inputs[0], axis, 2))
        return false;
    plan.inputs[1] = view_half(plan.inputs[0], (int)axis, 1);
    plan.inputs[0] = view_half(plan.inputs[0], (int)axis, 0);
    plan.input_count = 2;
    return plan_promote(lowering, &plan) && plan_finish(lowering, &plan);
}

// Which elements of the last axis rotate together.
enum { ROTARY_HALVES, ROTARY_NEIGHBOURS, ROTARY_QUARTERS };

// Splits the last axis into its two halves, and the positions within them.
static void view_fold_last_axis(View *view) {
    int last = view->rank++ - 1;
    view->shape[last + 1] = view->shape[last] / 2;
    view->stride[last + 1] = view->stride[last];
    view->shape[last] = 2;
    view->stride[last] *= view->shape[last + 1];
}

// Replaces each view by two, the halves of its last axis.
static void views_halve(View *views, size_t *count, bool folds) {
    for (size_t i = *count; i-- > 0;) {
        View whole = views[i];
        if (folds)
            view_fold_last_axis(&whole);
        views[2 * i] = view_half(whole, whole.rank - 1, 0);
        views[2 * i + 1] = view_half(whole, whole.rank - 1, 1);
    }
    *count *= 2;
}

static bool rotary_check(Lowering *lowering, ElementwisePlan *plan, int64_t mode) {
    View x = plan->inputs[0];
    int64_t axis = -1;
    if (mode < 0)
        return lowering_invalid(lowering, "the mode %" PRId64 " is negative", mode);
    if (mode > ROTARY_QUARTERS || (mode == ROTARY_QUARTERS && x.rank == CALL_HIGHEST_RANK))
        return lowering_unsupported(lowering, "it has the mode %" PRId64, mode);
    return view_resolve_axis(lowering, &x, &axis) &&
           expect_multiple(lowering, &x, axis, mode == ROTARY_QUARTERS ? 4 : 2) &&
           plan_promote(lowering, plan) &&
           view_expect_shape(lowering, &plan->outputs[0], view_shape(&x)) &&
           inputs_broadcast(lowering, plan, view_shape(&x));
}

static bool lower_rotary(Lowering *lowering) {
    ElementwisePlan plan;
    int64_t mode = ROTARY_HALVES;
    if (!plan_read(lowering, 3, &plan) || !attribute_integer(lowering, "mode", &mode) ||
        !rotary_check(lowering, &plan, mode))
        return false;
    plan.mixes_neighbours = mode == ROTARY_NEIGHBOURS;
    if (mode != ROTARY_NEIGHBOURS) {
        plan.operation = OPERATION_ROTATE;
        views_halve(plan.inputs, &plan.input_count, mode == ROTARY_QUARTERS);
        views_halve(plan.outputs, &plan.output_count, mode == ROTARY_QUARTERS);
    }
    elementwise_add_part(lowering, &plan);
    return true;
}

const Operator elementwise_operators[] = {
    {"Abs", lower_unary, "", OPERATION_ABS},
    {"Add", lower_binary, "", OPERATION_ADD},
    {"Adds", lower_with_value, "value", OPERATION_SHIFT},
    {"Cast", lower_cast, "dst_type", OPERATION_COPY},
    {"Cos", lower_unary, "", OPERATION_COS},
    {"Div", lower_binary, "", OPERATION_DIVIDE_DOWN},
    {"Equal", lower_comparison, "", OPERATION_EQUAL},
    {"Exp", lower_exp_or_log, "base scale shift", OPERATION_EXP},
    {"FastGelu", lower_fast_gelu, "", OPERATION_SWISH},
    {"Gelu", lower_gelu, "", OPERATION_GELU},
    {"Greater", lower_comparison, "", OPERATION_GREATER},
    {"GreaterEqual", lower_comparison, "", OPERATION_GREATER_EQUAL},
    {"Less", lower_comparison, "", OPERATION_LESS},
    {"LessEqual", lower_comparison, "", OPERATION_LESS_EQUAL},
    {"Log", lower_exp_or_log, "base scale shift", OPERATION_LOG},
    {"LogicalAnd", lower_logic, "", OPERATION_AND},
    {"LogicalNot", lower_logic, "", OPERATION_NOT},
    {"LogicalOr", lower_logic, "", OPERATION_OR},
    {"Maximum", lower_binary, "", OPERATION_MAXIMUM},
    {"Minimum", lower_binary, "", OPERATION_MINIMUM},
    {"Mul", lower_binary, "", OPERATION_MULTIPLY},
    {"Muls", lower_with_value, "value", OPERATION_SCALE},
    {"Neg", lower_unary, "", OPERATION_NEGATE},
    {"NotEqual", lower_comparison, "", OPERATION_NOT_EQUAL},
    {"OnesLike", lower_constant, "", 1},
    {"Pow", lower_binary, "", OPERATION_POWER},
    {"Pows", lower_pows, "", OPERATION_POWER},
    {"RealDiv", lower_binary, "", OPERATION_DIVIDE},
    {"Reciprocal", lower_unary, "", OPERATION_RECIPROCAL},
    {"Relu", lower_unary, "", OPERATION_RELU},
    {"RotaryPositionEmbedding", lower_rotary, "mode", OPERATION_ROTATE_PAIRS},
    {"Rsqrt", lower_unary, "", OPERATION_RSQRT},
    {"Sigmoid", lower_unary, "", OPERATION_SIGMOID},
    {"Sin", lower_unary, "", OPERATION_SIN},
    {"Sqrt", lower_unary, "", OPERATION_SQRT},
    {"Square", lower_unary, "", OPERATION_SQUARE},
    {"Sub", lower_binary, "", OPERATION_SUBTRACT},
    {"SwiGlu", lower_swi_glu, "dim", OPERATION_SWI_GLU},
    {"Swish", lower_swish, "scale", OPERATION_SWISH},
    {"Tanh", lower_unary, "", OPERATION_TANH},
    {"ZerosLike", lower_constant, "", 0},
    {0},
};
