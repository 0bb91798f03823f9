// Remainders, signs and other arithmetic that takes a few steps, as PyTorch defines it.
#include "ops/elementwise/steps.h"

#include <math.h>

static bool is_real(const Expression *expression, int step) {
    return dtype_is_float(expression_dtype(expression, step));
}

static int clip(Expression *expression, const int in[]) {
    int x = in[0], least = in[1], most = in[2];
    bool has_plain_bounds = true;
    for (int i = 1; i <= 2; i++) {
        const Step *bound = &expression->steps[in[i]];
        has_plain_bounds &=
            bound->primitive == PRIMITIVE_CONSTANT && !isnan(real_from_bits(bound->value));
    }

    // These are quicker, but would lose a bound's NaN.
    if (has_plain_bounds)
        return APPLY(AT_MOST, APPLY(AT_LEAST, x, least), most);
    return APPLY(MINIMUM, APPLY(MAXIMUM, x, least), most);
}

bool lower_clip(Lowering *lowering) {
    return elementwise_compose(lowering, 3, RESULT_PROMOTED, clip);
}

static int sign(Expression *expression, const int x[]) {
    int zero = CONSTANT(x[0], 0), is_positive = APPLY(LESS, zero, x[0]);
    return APPLY(SUBTRACT, is_positive, APPLY(LESS, x[0], zero));
}

bool lower_sign(Lowering *lowering) {
    return elementwise_compose(lowering, 1, RESULT_PROMOTED, sign);
}

// `division` says how the quotient of the integers is rounded.
static int whole_remainder(Expression *expression, Primitive division, int a, int b) {
    return APPLY(SUBTRACT, a, APPLY(MULTIPLY, expression_apply(expression, division, a, b), b));
}

static int mod(Expression *expression, const int x[]) {
    if (is_real(expression, x[0]))
        return APPLY(FMOD, x[0], x[1]);
    return whole_remainder(expression, PRIMITIVE_DIVIDE, x[0], x[1]);
}

bool lower_mod(Lowering *lowering) {
    return elementwise_compose(lowering, 2, RESULT_PROMOTED, mod);
}

// 1 where the remainder and the divisor have opposite signs, and 0 elsewhere.
static int is_opposed(Expression *expression, int rest, int divisor) {
    int zero = CONSTANT(rest, 0), is_below = APPLY(LESS, rest, zero);
    int is_above = APPLY(LESS, zero, rest);
    return APPLY(SELECT, is_above, is_below, APPLY(LESS, divisor, zero));
}

static int floor_mod(Expression *expression, const int x[]) {
    if (!is_real(expression, x[0]))
        return whole_remainder(expression, PRIMITIVE_DIVIDE_DOWN, x[0], x[1]);
    int rest = APPLY(FMOD, x[0], x[1]), wrapped = APPLY(ADD, rest, x[1]);
    return APPLY(SELECT, wrapped, rest, is_opposed(expression, rest, x[1]));
}

bool lower_floor_mod(Lowering *lowering) {
    return elementwise_compose(lowering, 2, RESULT_PROMOTED, floor_mod);
}

// Not floor(a / b), since that quotient may have been rounded up to a whole number.
static int floor_div(Expression *expression, const int x[]) {
    int a = x[0], b = x[1];
    if (!is_real(expression, a))
        return APPLY(DIVIDE_DOWN, a, b);

    int rest = APPLY(FMOD, a, b), quotient = APPLY(DIVIDE, APPLY(SUBTRACT, a, rest), b);
    quotient = APPLY(ROUND, APPLY(SUBTRACT, quotient, is_opposed(expression, rest, b)));
    return APPLY(SELECT, quotient, APPLY(DIVIDE, a, b), b);
}

bool lower_floor_div(Lowering *lowering) {
    return elementwise_compose(lowering, 2, RESULT_PROMOTED, floor_div);
}

static int invert(Expression *expression, const int x[]) {
    if (expression_dtype(expression, x[0]) == DTYPE_BOOL)
        return APPLY(NOT, x[0]);
    return APPLY(XOR, x[0], CONSTANT(x[0], -1));
}

bool lower_invert(Lowering *lowering) {
    return elementwise_compose(lowering, 1, RESULT_WHOLE, invert);
}

static int log_one_plus(Expression *expression, const int x[]) {
    return compose_log1p(expression, x[0]);
}

bool lower_log1p(Lowering *lowering) {
    return elementwise_compose(lowering, 1, RESULT_REAL, log_one_plus);
}

static int is_in_class(Expression *expression, int x, int class) {
    if (class == CLASS_NAN)
        return APPLY(NOT_EQUAL, x, x);
    int size = APPLY(ABS, x), infinity = CONSTANT(x, INFINITY);
    return class == CLASS_FINITE ? APPLY(LESS, size, infinity) : APPLY(EQUAL, size, infinity);
}

// The variant is the class.
bool lower_class(Lowering *lowering) {
    ElementwisePlan plan;
    if (!elementwise_read(lowering, 1, VIEW_BLOCKED, &plan) ||
        !view_expect_dtype(lowering, &plan.outputs[0], DTYPE_BOOL))
        return false;

    plan.domain = plan.inputs[0].dtype == DTYPE_DOUBLE ? DOMAIN_DOUBLE : DOMAIN_FLOAT;
    int x = elementwise_load(&plan).x[0];
    return elementwise_finish(lowering, &plan,
                              is_in_class(&plan.expression, x, lowering->operator_row->variant));
}
