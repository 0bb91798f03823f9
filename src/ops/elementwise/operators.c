// The element-wise operators. What each computes is in kernels/elementwise/operations.h.
#include "ops/operators.h"
#include "ops/elementwise/blocked.h"
#include "ops/elementwise/steps.h"

#include <math.h>

// Gelu's tanh form is x * sigmoid(x * (GELU_LINEAR + GELU_CUBIC * x^2)).
#define GELU_LINEAR (2 * sqrt(2 / M_PI))
#define GELU_CUBIC (0.044715 * GELU_LINEAR)

static bool finish_arithmetic(Lowering *lowering, ElementwisePlan *plan, double p, double q) {
    plan->constants[0] = p;
    plan->constants[1] = q;
    return elementwise_promote(lowering, plan) && elementwise_finish(lowering, plan);
}

static bool lower_arithmetic(Lowering *lowering, size_t input_count, double p, double q) {
    ElementwisePlan plan;
    return elementwise_read(lowering, input_count, VIEW_BLOCKED, &plan) &&
           finish_arithmetic(lowering, &plan, p, q);
}

static bool lower_unary(Lowering *lowering) {
    return lower_arithmetic(lowering, 1, 0, 0);
}

static bool lower_binary(Lowering *lowering) {
    return lower_arithmetic(lowering, 2, 0, 0);
}

static bool lower_pows(Lowering *lowering) {
    View exponent;
    return view_input(lowering, 1, VIEW_REQUIRED, &exponent) &&
           elementwise_expect_scalar(lowering, &exponent) && lower_binary(lowering);
}

static bool lower_comparison(Lowering *lowering) {
    ElementwisePlan plan;
    return elementwise_read(lowering, 2, VIEW_BLOCKED, &plan) &&
           view_expect_dtype(lowering, &plan.outputs[0], DTYPE_BOOL) &&
           promotion_for_comparison(lowering, &plan) && elementwise_finish(lowering, &plan);
}

static bool lower_logic(Lowering *lowering) {
    ElementwisePlan plan;
    if (!elementwise_read(lowering, lowering->operator_row->variant == OPERATION_NOT ? 1 : 2,
                          VIEW_BLOCKED, &plan))
        return false;
    for (size_t i = 0; i < plan.input_count; i++)
        if (!view_expect_dtype(lowering, &plan.inputs[i], DTYPE_BOOL))
            return false;
    return elementwise_promote(lowering, &plan) && elementwise_finish(lowering, &plan);
}

// The row's variant is the value. The input gives only its shape, and is never read.
static bool lower_constant(Lowering *lowering) {
    ElementwisePlan plan;
    if (!elementwise_read(lowering, 1, VIEW_BLOCKED, &plan) ||
        !promotion_for_result(lowering, &plan, false) || !elementwise_broadcast(lowering, &plan))
        return false;
    plan.operation = OPERATION_CONSTANT;
    plan.constants[0] = lowering->operator_row->variant;
    plan.wholes[0] = lowering->operator_row->variant;
    plan.input_count = 0;
    return blocked_add_parts(lowering, &plan);
}

static bool lower_gelu(Lowering *lowering) {
    size_t input_count = lowering->operator_row->variant == OPERATION_GELU_GRAD ? 2 : 1;
    return lower_arithmetic(lowering, input_count, GELU_LINEAR, GELU_CUBIC);
}

static bool lower_fast_gelu(Lowering *lowering) {
    return lower_arithmetic(lowering, 1, 1.702, 0);
}

static bool lower_swish(Lowering *lowering) {
    double scale = 1;
    return attribute_real(lowering, "scale", &scale) && lower_arithmetic(lowering, 1, scale, 0);
}

static bool lower_exp_or_log(Lowering *lowering) {
    ElementwisePlan plan;
    double base = -1, scale = 1, shift = 0;
    if (!attribute_real(lowering, "base", &base) || !attribute_real(lowering, "scale", &scale) ||
        !attribute_real(lowering, "shift", &shift) ||
        !elementwise_read(lowering, 1, VIEW_BLOCKED, &plan))
        return false;
    if (base != -1 && !(base > 0))
        return lowering_invalid(lowering, "the base %g is neither positive nor -1", base);
    plan.constants[0] = scale;
    plan.constants[1] = shift;
    if (plan.operation == OPERATION_LOG) {
        plan.constants[2] = base == -1 ? 1 : 1 / log(base);
        if (scale != 1 || shift != 0)
            plan.operation = OPERATION_LOG_OF_LINE;
    } else if (base != -1) {
        plan.operation = OPERATION_EXP_BASE;
        plan.constants[2] = base;
    }
    return elementwise_promote(lowering, &plan) && elementwise_finish(lowering, &plan);
}

static bool lower_cast(Lowering *lowering) {
    ElementwisePlan plan;
    if (!elementwise_read(lowering, 1, VIEW_BLOCKED, &plan) ||
        !view_expect_stated_dtype(lowering, "dst_type", &plan.outputs[0]))
        return false;
    Dtype from = plan.inputs[0].dtype, to = plan.outputs[0].dtype;
    plan.domain = domain_of(from);
    // The one narrow integer result that saturates. All others wrap.
    if (from == DTYPE_FLOAT16 && to == DTYPE_INT16) {
        plan.operation = OPERATION_CLAMP;
        plan.constants[0] = INT16_MIN;
        plan.constants[1] = INT16_MAX;
    }
    return elementwise_finish(lowering, &plan);
}

static bool lower_gelu_v2(Lowering *lowering) {
    ElementwisePlan plan;
    const char *form = "none";
    if (!attribute_string(lowering, "approximate", &form) ||
        !elementwise_read(lowering, 1, VIEW_BLOCKED, &plan))
        return false;
    if (string_equal(form, "none"))
        plan.operation = OPERATION_GELU_EXACT;
    else if (!string_equal(form, "tanh"))
        return lowering_invalid(lowering, "approximate is neither none nor tanh");
    return finish_arithmetic(lowering, &plan, GELU_LINEAR, GELU_CUBIC);
}

static bool lower_norm_update(Lowering *lowering) {
    ElementwisePlan plan;
    double order = 2, least = 1e-12;
    if (!attribute_real(lowering, "p", &order) || !attribute_real(lowering, "epsilon", &least) ||
        !elementwise_read(lowering, 1, VIEW_BLOCKED, &plan) ||
        !elementwise_promote(lowering, &plan))
        return false;
    bool underflows = plan.outputs[0].dtype == DTYPE_FLOAT16 && least > 0 && least < 1e-7;
    plan.constants[0] = underflows ? 1e-7 : least;
    if (order == 0 || order == 1 || isinf(order)) {
        plan.operation = OPERATION_CLAMP;
        plan.constants[1] = INFINITY;
    } else if (order != 2) {
        plan.operation = OPERATION_NORM_ROOT;
        plan.constants[1] = 1 / order;
    }
    return elementwise_finish(lowering, &plan);
}

static bool quantise_read_rounding(Lowering *lowering, double *rounding) {
    static const char *const names[] = {[ROUND_TO_EVEN] = "round",
                                        [ROUND_DOWN] = "floor",
                                        [ROUND_UP] = "ceil",
                                        [ROUND_TOWARDS_ZERO] = "trunc"};
    const char *name = names[ROUND_TO_EVEN];
    if (!attribute_string(lowering, "round_mode", &name))
        return false;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        *rounding = (double)i;
        if (string_equal(name, names[i]))
            return true;
    }
    return lowering_invalid(lowering, "round_mode is none of round, floor, ceil and trunc");
}

// A vector runs along `axis` of x. Anything else broadcasts as it is.
static bool quantise_align(Lowering *lowering, const View *x, int64_t axis, View *view) {
    if (view_element_count(view) == 1)
        return elementwise_make_scalar(lowering, view);
    if (view->rank > 1)
        return true;
    if (!view_resolve_axis(lowering, x, &axis))
        return false;
    while (view->rank < x->rank - axis)
        view->shape[view->rank++] = 1;
    return true;
}

static bool lower_quantise(Lowering *lowering) {
    ElementwisePlan plan;
    View *x = &plan.inputs[0], *scale = &plan.inputs[1], *offset = &plan.inputs[2];
    bool squares = false;
    int64_t axis = -1;
    if (!elementwise_read(lowering, 2, VIEW_REQUIRED, &plan) ||
        !view_input(lowering, 2, VIEW_OPTIONAL | VIEW_FLOATS, offset) ||
        !attribute_bool(lowering, "sqrt_mode", &squares) ||
        !attribute_integer(lowering, "axis", &axis) ||
        !quantise_read_rounding(lowering, &plan.constants[2]) ||
        !view_expect_stated_dtype(lowering, "dst_type", &plan.outputs[0]) ||
        !view_expect_dtype(lowering, &plan.outputs[0], DTYPE_INT8) ||
        !view_expect_shape(lowering, &plan.outputs[0], view_shape(x)))
        return false;
    plan.domain = DOMAIN_FLOAT;
    plan.constants[0] = squares;
    plan.constants[1] = offset->tensor != NULL;
    *offset = offset->tensor ? *offset : *scale;
    plan.input_count = 3;
    return quantise_align(lowering, x, axis, scale) && quantise_align(lowering, x, axis, offset) &&
           elementwise_finish(lowering, &plan);
}

const Operator elementwise_operators[] = {
    {"Abs", lower_unary, "", OPERATION_ABS},
    {"Add", lower_binary, "", OPERATION_ADD},
    {"Adds", lower_with_value, "value", OPERATION_SHIFT},
    {"ApplyAdamW", lower_adam, "amsgrad maximize", 0},
    {"ApplyAdamWV2", lower_adam_v2, "lr beta1 beta2 weight_decay eps amsgrad maximize", 0},
    {"AscendQuantV2", lower_quantise, "sqrt_mode round_mode dst_type axis", OPERATION_QUANTISE},
    {"Axpy", lower_with_value, "alpha", OPERATION_ADD_SCALED},
    {"AxpyV2", lower_axpy_v2, "", OPERATION_ADD_PRODUCT},
    {"Cast", lower_cast, "dst_type", OPERATION_COPY},
    {"Cos", lower_unary, "", OPERATION_COS},
    {"Div", lower_binary, "", OPERATION_DIVIDE_DOWN},
    {"DropOutDoMask", lower_drop_out, "", OPERATION_DROP_OUT},
    {"Equal", lower_comparison, "", OPERATION_EQUAL},
    {"Exp", lower_exp_or_log, "base scale shift", OPERATION_EXP},
    {"FastGelu", lower_fast_gelu, "", OPERATION_SWISH},
    {"ForeachAddList", lower_foreach_add, "", 0},
    {"Gelu", lower_gelu, "", OPERATION_GELU},
    {"GeluGrad", lower_gelu, "", OPERATION_GELU_GRAD},
    {"GeluV2", lower_gelu_v2, "approximate", OPERATION_GELU},
    {"Greater", lower_comparison, "", OPERATION_GREATER},
    {"GreaterEqual", lower_comparison, "", OPERATION_GREATER_EQUAL},
    {"Less", lower_comparison, "", OPERATION_LESS},
    {"LessEqual", lower_comparison, "", OPERATION_LESS_EQUAL},
    {"Log", lower_exp_or_log, "base scale shift", OPERATION_LOG},
    {"LogicalAnd", lower_logic, "", OPERATION_AND},
    {"LogicalNot", lower_logic, "", OPERATION_NOT},
    {"LogicalOr", lower_logic, "", OPERATION_OR},
    {"LpNormUpdateV2", lower_norm_update, "p epsilon", OPERATION_NORM_SQRT},
    {"MaskedFill", lower_masked_fill, "", OPERATION_CHOOSE},
    {"Maximum", lower_binary, "", OPERATION_MAXIMUM},
    {"Minimum", lower_binary, "", OPERATION_MINIMUM},
    {"Mul", lower_binary, "", OPERATION_MULTIPLY},
    {"Muls", lower_with_value, "value", OPERATION_SCALE},
    {"Neg", lower_unary, "", OPERATION_NEGATE},
    {"NotEqual", lower_comparison, "", OPERATION_NOT_EQUAL},
    {"OnesLike", lower_constant, "", 1},
    {"Pow", lower_binary, "", OPERATION_POWER},
    {"Pows", lower_pows, "", OPERATION_POWER},
    {"Range", lower_range, "is_closed", 0},
    {"RealDiv", lower_binary, "", OPERATION_DIVIDE},
    {"Reciprocal", lower_unary, "", OPERATION_RECIPROCAL},
    {"Relu", lower_unary, "", OPERATION_RELU},
    {"ReluGrad", lower_binary, "", OPERATION_KEEP_ABOVE},
    {"RotaryPositionEmbedding", lower_rotary, "mode", OPERATION_ROTATE_PAIRS},
    {"RotaryPositionEmbeddingGrad", lower_rotary_grad, "mode", OPERATION_ROTATE_PAIRS_BACK},
    {"Rsqrt", lower_unary, "", OPERATION_RSQRT},
    {"SelectV2", lower_select, "", OPERATION_CHOOSE},
    {"Sigmoid", lower_unary, "", OPERATION_SIGMOID},
    {"Sin", lower_unary, "", OPERATION_SIN},
    {"Sqrt", lower_unary, "", OPERATION_SQRT},
    {"Square", lower_unary, "", OPERATION_SQUARE},
    {"Sub", lower_binary, "", OPERATION_SUBTRACT},
    {"SwiGlu", lower_swi_glu, "dim", OPERATION_SWI_GLU},
    {"SwiGluGrad", lower_swi_glu_grad, "dim", OPERATION_SWI_GLU_GRAD},
    {"Swish", lower_swish, "scale", OPERATION_SWISH},
    {"Tanh", lower_unary, "", OPERATION_TANH},
    {"Tril", lower_tril, "diagonal", OPERATION_KEEP_ABOVE},
    {"ZerosLike", lower_constant, "", 0},
    {0},
};
