// The element-wise operators, each of which becomes an expression (ops/expression/).
#include "ops/operators.h"
#include "ops/elementwise/steps.h"
#include "ops/fusion/fusion.h"

// In a comparison's variant: the primitive takes the inputs the other way round.
enum { REVERSED = 1 << 16 };

static ResultKind result_kind_of(Primitive primitive) {
    if (!(primitive_find(primitive)->domains & IN_INTEGERS))
        return RESULT_REAL;
    if (!(primitive_find(primitive)->domains & IN_REALS))
        return RESULT_WHOLE;
    if (primitive == PRIMITIVE_DIVIDE || primitive == PRIMITIVE_DIVIDE_DOWN)
        return RESULT_QUOTIENT;
    return RESULT_PROMOTED;
}

// The row's variant is a primitive, whose operands are the first inputs.
static bool lower_primitive(Lowering *lowering) {
    ElementwisePlan plan;
    Primitive primitive = (Primitive)lowering->operator_row->variant;
    size_t arity = (size_t)primitive_find(primitive)->arity;
    if (!elementwise_read(lowering, arity, VIEW_BLOCKED, &plan) ||
        !elementwise_promote(lowering, &plan, result_kind_of(primitive)))
        return false;

    Loaded in = elementwise_load(&plan);
    return elementwise_finish(lowering, &plan,
                              expression_apply_to(&plan.expression, primitive, in.x));
}

static int square(Expression *expression, const int x[]) {
    return expression_apply(expression, PRIMITIVE_MULTIPLY, x[0], x[0]);
}

static bool lower_square(Lowering *lowering) {
    return elementwise_compose(lowering, 1, RESULT_PROMOTED, square);
}

static int relu(Expression *expression, const int x[]) {
    return compose_relu(expression, x[0]);
}

static bool lower_relu(Lowering *lowering) {
    return elementwise_compose(lowering, 1, RESULT_PROMOTED, relu);
}

static int reciprocal(Expression *expression, const int x[]) {
    return compose_reciprocal(expression, x[0]);
}

static bool lower_reciprocal(Lowering *lowering) {
    return elementwise_compose(lowering, 1, RESULT_REAL, reciprocal);
}

static bool lower_pows(Lowering *lowering) {
    View exponent;
    return view_input(lowering, 1, VIEW_REQUIRED, &exponent) &&
           elementwise_expect_scalar(lowering, &exponent) && lower_primitive(lowering);
}

static bool lower_comparison(Lowering *lowering) {
    ElementwisePlan plan;
    if (!elementwise_read(lowering, 2, VIEW_BLOCKED, &plan) ||
        !view_expect_dtype(lowering, &plan.outputs[0], DTYPE_BOOL) ||
        !promotion_for_comparison(lowering, &plan))
        return false;

    Loaded in = elementwise_load(&plan);
    int variant = lowering->operator_row->variant;
    if (variant & REVERSED)
        SWAP(in.x[0], in.x[1]);
    int truth = expression_apply_to(&plan.expression, (Primitive)(variant & ~REVERSED), in.x);
    return elementwise_finish(lowering, &plan, truth);
}

static bool lower_logic(Lowering *lowering) {
    int arity = primitive_find(lowering->operator_row->variant)->arity;
    for (size_t i = 0; i < (size_t)arity; i++) {
        View input;
        if (!view_input(lowering, i, VIEW_BLOCKED, &input) ||
            !view_expect_dtype(lowering, &input, DTYPE_BOOL))
            return false;
    }
    return lower_primitive(lowering);
}

// The row's variant is the value. The input gives only its shape, and is never read.
static bool lower_constant(Lowering *lowering) {
    ElementwisePlan plan;
    if (!elementwise_read(lowering, 1, VIEW_BLOCKED, &plan) ||
        !elementwise_promote(lowering, &plan, RESULT_PROMOTED))
        return false;
    int x = elementwise_load(&plan).x[0];
    int value = compose_constant(&plan.expression, x, lowering->operator_row->variant);
    return elementwise_finish(lowering, &plan, value);
}

static bool lower_cast(Lowering *lowering) {
    ElementwisePlan plan;
    if (!elementwise_read(lowering, 1, VIEW_BLOCKED, &plan) ||
        !view_expect_stated_dtype(lowering, "dst_type", &plan.outputs[0]))
        return false;

    Dtype from = plan.inputs[0].dtype, to = plan.outputs[0].dtype;
    plan.domain = domain_of(from);
    int x = elementwise_load(&plan).x[0];
    // The one narrow integer result that saturates. All others wrap.
    if (from == DTYPE_FLOAT16 && to == DTYPE_INT16)
        x = compose_clamp(&plan.expression, x, INT16_MIN, INT16_MAX);
    return elementwise_finish(lowering, &plan, x);
}

const Operator elementwise_operators[] = {
    {"Abs", lower_primitive, "", PRIMITIVE_ABS},
    {"Add", lower_primitive, "", PRIMITIVE_ADD},
    {"Adds", lower_with_value, "value", PRIMITIVE_ADD},
    {"ApplyAdamW", lower_adam, "amsgrad maximize"},
    {"ApplyAdamWV2", lower_adam_v2, "lr beta1 beta2 weight_decay eps amsgrad maximize"},
    {"AscendQuantV2", lower_quantise, "sqrt_mode round_mode dst_type axis"},
    {"Axpy", lower_with_value, "alpha", PRIMITIVE_MULTIPLY_ADD},
    {"AxpyV2", lower_axpy_v2, ""},
    {"BNInfer", lower_batch_norm, "epsilon"},
    {"BitwiseAnd", lower_primitive, "", PRIMITIVE_AND},
    {"BitwiseOr", lower_primitive, "", PRIMITIVE_OR},
    {"BitwiseXor", lower_primitive, "", PRIMITIVE_XOR},
    {"Cast", lower_cast, "dst_type"},
    {"Ceil", lower_primitive, "", PRIMITIVE_CEIL},
    {"ClipByValue", lower_clip, ""},
    {"Cos", lower_primitive, "", PRIMITIVE_COS},
    {"Div", lower_primitive, "", PRIMITIVE_DIVIDE_DOWN},
    {"DropOutDoMask", lower_drop_out, ""},
    {"Elu", lower_elu, "alpha scale input_scale"},
    {"Equal", lower_comparison, "", PRIMITIVE_EQUAL},
    {"Erf", lower_primitive, "", PRIMITIVE_ERF},
    {"Exp", lower_exp, "base scale shift"},
    {"Expm1", lower_primitive, "", PRIMITIVE_EXPM1},
    {"FastGelu", lower_fast_gelu, ""},
    {"Floor", lower_primitive, "", PRIMITIVE_FLOOR},
    {"FloorDiv", lower_floor_div, ""},
    {"FloorMod", lower_floor_mod, ""},
    {"ForeachAddList", lower_foreach_add, ""},
    {FUSION_ELEMENTWISE, lower_fused_elementwise, "steps"},
    {"Gelu", lower_primitive, "", PRIMITIVE_GELU},
    {"GeluGrad", lower_primitive, "", PRIMITIVE_GELU_GRAD},
    {"GeluV2", lower_gelu_v2, "approximate"},
    {"Greater", lower_comparison, "", PRIMITIVE_LESS | REVERSED},
    {"GreaterEqual", lower_comparison, "", PRIMITIVE_LESS_EQUAL | REVERSED},
    {"HardSigmoid", lower_hard_sigmoid, "alpha beta"},
    {"HardSwish", lower_hard_swish, ""},
    {"Invert", lower_invert, ""},
    {"IsFinite", lower_class, "", CLASS_FINITE},
    {"IsInf", lower_class, "", CLASS_INFINITE},
    {"IsNan", lower_class, "", CLASS_NAN},
    {"LeakyRelu", lower_leaky_relu, "negative_slope"},
    {"LeftShift", lower_primitive, "", PRIMITIVE_SHIFT_LEFT},
    {"Less", lower_comparison, "", PRIMITIVE_LESS},
    {"LessEqual", lower_comparison, "", PRIMITIVE_LESS_EQUAL},
    {"Log", lower_log, "base scale shift"},
    {"Log1p", lower_log1p, ""},
    {"LogicalAnd", lower_logic, "", PRIMITIVE_AND},
    {"LogicalNot", lower_logic, "", PRIMITIVE_NOT},
    {"LogicalOr", lower_logic, "", PRIMITIVE_OR},
    {"LpNormUpdateV2", lower_norm_update, "p epsilon"},
    {"MaskedFill", lower_masked_fill, ""},
    {"Maximum", lower_primitive, "", PRIMITIVE_MAXIMUM},
    {"Minimum", lower_primitive, "", PRIMITIVE_MINIMUM},
    {"Mish", lower_mish, ""},
    {"Mod", lower_mod, ""},
    {"Mul", lower_primitive, "", PRIMITIVE_MULTIPLY},
    {"Muls", lower_with_value, "value", PRIMITIVE_MULTIPLY},
    {"Neg", lower_primitive, "", PRIMITIVE_NEGATE},
    {"NotEqual", lower_comparison, "", PRIMITIVE_NOT_EQUAL},
    {"OnesLike", lower_constant, "", 1},
    {"PRelu", lower_prelu, ""},
    {"Pow", lower_primitive, "", PRIMITIVE_POWER},
    {"Pows", lower_pows, "", PRIMITIVE_POWER},
    {"Range", lower_range, "is_closed"},
    {"RealDiv", lower_primitive, "", PRIMITIVE_DIVIDE},
    {"Reciprocal", lower_reciprocal, ""},
    {"Relu", lower_relu, ""},
    {"ReluGrad", lower_primitive, "", PRIMITIVE_KEEP_ABOVE_ZERO},
    {"RightShift", lower_primitive, "", PRIMITIVE_SHIFT_RIGHT},
    {"RotaryPositionEmbedding", lower_rotary, "mode"},
    {"RotaryPositionEmbeddingGrad", lower_rotary_grad, "mode"},
    {"Round", lower_primitive, "", PRIMITIVE_ROUND},
    {"Rsqrt", lower_primitive, "", PRIMITIVE_RSQRT},
    {"SelectV2", lower_select, ""},
    {"Sigmoid", lower_primitive, "", PRIMITIVE_SIGMOID},
    {"Sign", lower_sign, ""},
    {"Sin", lower_primitive, "", PRIMITIVE_SIN},
    {"Softplus", lower_softplus, "beta threshold"},
    {"Sqrt", lower_primitive, "", PRIMITIVE_SQRT},
    {"Square", lower_square, ""},
    {"Sub", lower_primitive, "", PRIMITIVE_SUBTRACT},
    {"SwiGlu", lower_swi_glu, "dim"},
    {"SwiGluGrad", lower_swi_glu_grad, "dim"},
    {"Swish", lower_swish, "scale"},
    {"Tanh", lower_primitive, "", PRIMITIVE_TANH},
    {"Tril", lower_triangle, "diagonal", TRIANGLE_LOWER},
    {"Triu", lower_triangle, "diagonal", TRIANGLE_UPPER},
    {"Trunc", lower_primitive, "", PRIMITIVE_TRUNC},
    {"ZerosLike", lower_constant, "", 0},
    {0},
};
