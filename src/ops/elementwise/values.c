// Adds, Muls and Axpy, whose one attribute is a number of any kind. The row's variant is the
// primitive.
#include "ops/elementwise/steps.h"

#include <math.h>

// Integers wrap, so only the value modulo 2^64 matters.
static int64_t wrap_whole(double value) {
    uint64_t size = (uint64_t)fmod(fabs(value), 0x1p64);
    return (int64_t)(value < 0 ? -size : size);
}

// For 64-bit integers, which a double would round.
static int apply_fraction(ElementwisePlan *plan, Primitive primitive, double value) {
    Expression *expression = &plan->expression;
    Loaded in = elementwise_load(plan);
    int a = in.x[0], b = in.x[1];
    if (primitive == PRIMITIVE_ADD) {
        b = compose_constant(expression, a, 1);
    } else if (primitive == PRIMITIVE_MULTIPLY) {
        b = a;
        a = compose_constant(expression, b, 0);
    }
    return compose_add_fraction(expression, a, b, value);
}

// Takes `real` in a domain of reals, and `whole` in the others.
static int apply_constant(ElementwisePlan *plan, Primitive primitive, double real, int64_t whole) {
    Expression *expression = &plan->expression;
    Loaded in = elementwise_load(plan);
    Dtype dtype = dtype_of_domain(plan->domain);
    int constant = dtype_is_float(dtype) ? expression_real(expression, dtype, real)
                                         : expression_integer(expression, dtype, whole);
    if (primitive == PRIMITIVE_MULTIPLY_ADD)
        return expression_apply(expression, primitive, constant, in.x[1], in.x[0]);
    return expression_apply(expression, primitive, in.x[0], constant);
}

// For integers. Unless the value is whole, the result is truncated.
static int apply_to_integers(ElementwisePlan *plan, Primitive primitive, double value) {
    if (isfinite(value) && value == trunc(value))
        return apply_constant(plan, primitive, value, wrap_whole(value));

    bool is_long = plan->domain != DOMAIN_INT32 && dtype_size(plan->outputs[0].dtype) == 8;
    if (isfinite(value) && is_long)
        return apply_fraction(plan, primitive, value);

    plan->domain = DOMAIN_DOUBLE;
    return apply_constant(plan, primitive, value, 0);
}

bool lower_with_value(Lowering *lowering) {
    ElementwisePlan plan;
    const char *name = lowering->operator_row->attributes;
    Primitive primitive = (Primitive)lowering->operator_row->variant;
    size_t input_count = (size_t)primitive_find(primitive)->arity - 1;
    double real = 0;
    if (!elementwise_read(lowering, input_count, VIEW_BLOCKED, &plan) ||
        !attribute_require(lowering, name) || !attribute_real(lowering, name, &real) ||
        !elementwise_promote(lowering, &plan, RESULT_QUOTIENT))
        return false;

    int64_t whole = 0;
    if (attribute_is_whole(lowering, name)) {
        if (!attribute_integer(lowering, name, &whole))
            return false;
    } else if (!dtype_is_float(plan.outputs[0].dtype)) {
        return elementwise_finish(lowering, &plan, apply_to_integers(&plan, primitive, real));
    }
    elementwise_make_room(&plan, real);
    return elementwise_finish(lowering, &plan, apply_constant(&plan, primitive, real, whole));
}
