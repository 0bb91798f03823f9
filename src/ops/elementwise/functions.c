// Real functions of one input, whose attributes choose their form.
#include "ops/elementwise/steps.h"

#include <math.h>

static bool read_real(Lowering *lowering, ElementwisePlan *plan) {
    return elementwise_read(lowering, 1, VIEW_BLOCKED, plan) &&
           elementwise_promote(lowering, plan, RESULT_REAL);
}

typedef int WithBase(Expression *expression, int x, double base, double scale, double shift);

static bool lower_with_base(Lowering *lowering, WithBase *compose) {
    double base = -1, scale = 1, shift = 0;
    if (!attribute_real(lowering, "base", &base) || !attribute_real(lowering, "scale", &scale) ||
        !attribute_real(lowering, "shift", &shift))
        return false;
    if (base != -1 && !(base > 0))
        return lowering_invalid(lowering, "the base %g is neither positive nor -1", base);

    ElementwisePlan plan;
    if (!read_real(lowering, &plan))
        return false;
    elementwise_make_room(&plan, scale);
    elementwise_make_room(&plan, shift);
    if (compose == compose_exp) // a logarithm needs only the base's own
        elementwise_make_room(&plan, base);

    int x = elementwise_load(&plan).x[0];
    return elementwise_finish(lowering, &plan, compose(&plan.expression, x, base, scale, shift));
}

bool lower_exp(Lowering *lowering) {
    return lower_with_base(lowering, compose_exp);
}

bool lower_log(Lowering *lowering) {
    return lower_with_base(lowering, compose_log);
}

static bool lower_swish_by(Lowering *lowering, double scale) {
    ElementwisePlan plan;
    if (!read_real(lowering, &plan))
        return false;
    elementwise_make_room(&plan, scale);
    int x = elementwise_load(&plan).x[0];
    return elementwise_finish(lowering, &plan, compose_swish(&plan.expression, x, scale));
}

bool lower_swish(Lowering *lowering) {
    double scale = 1;
    return attribute_real(lowering, "scale", &scale) && lower_swish_by(lowering, scale);
}

bool lower_fast_gelu(Lowering *lowering) {
    return lower_swish_by(lowering, 1.702);
}

bool lower_gelu_v2(Lowering *lowering) {
    ElementwisePlan plan;
    const char *form = "none";
    if (!attribute_string(lowering, "approximate", &form) || !read_real(lowering, &plan))
        return false;

    Expression *expression = &plan.expression;
    int x = elementwise_load(&plan).x[0];
    if (string_equal(form, "none"))
        return elementwise_finish(lowering, &plan, compose_gelu_exact(expression, x));
    if (string_equal(form, "tanh"))
        return elementwise_finish(lowering, &plan, expression_apply(expression, PRIMITIVE_GELU, x));
    return lowering_invalid(lowering, "approximate is neither none nor tanh");
}

bool lower_norm_update(Lowering *lowering) {
    ElementwisePlan plan;
    double order = 2, least = 1e-12;
    if (!attribute_real(lowering, "p", &order) || !attribute_real(lowering, "epsilon", &least) ||
        !read_real(lowering, &plan))
        return false;

    if (plan.outputs[0].dtype == DTYPE_FLOAT16 && least > 0)
        least = fmax(least, 1e-7); // or it would underflow
    elementwise_make_room(&plan, least);
    if (order != 0)
        elementwise_make_room(&plan, 1 / order);

    int x = elementwise_load(&plan).x[0];
    return elementwise_finish(lowering, &plan,
                              compose_norm_root(&plan.expression, x, order, least));
}
