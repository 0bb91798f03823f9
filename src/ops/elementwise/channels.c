// BNInfer: a batch norm with fixed statistics.
#include "ops/elementwise/steps.h"

enum { NORM_X, NORM_SCALE, NORM_OFFSET, NORM_MEAN, NORM_VARIANCE, NORM_INPUTS };

// Makes a vector run along the channels of x.
static bool parameter_align(Lowering *lowering, const View *x, View *parameter) {
    if (!view_expect_shape(lowering, parameter, (Integers){&x->shape[1], 1}))
        return false;
    while (parameter->rank < x->rank - 1)
        parameter->shape[parameter->rank++] = 1;
    return true;
}

static bool norm_choose_domain(Lowering *lowering, ElementwisePlan *plan) {
    plan->domain = DOMAIN_FLOAT;
    Views views = elementwise_views(plan);
    for (size_t i = 0; i < views.count; i++) {
        const View *view = views.items[i];
        if (!dtype_is_float(view->dtype))
            return lowering_unsupported(lowering, "%s is %s, not a floating type", view->label,
                                        dtype_name(view->dtype));
        if (view->dtype == DTYPE_DOUBLE)
            plan->domain = DOMAIN_DOUBLE;
    }
    return true;
}

bool lower_batch_norm(Lowering *lowering) {
    ElementwisePlan plan;
    double epsilon = BATCH_NORM_EPSILON;
    if (!elementwise_read(lowering, NORM_INPUTS, VIEW_REQUIRED, &plan) ||
        !attribute_real(lowering, "epsilon", &epsilon) || !norm_choose_domain(lowering, &plan))
        return false;

    const View *x = &plan.inputs[NORM_X];
    if (x->rank < 2)
        return lowering_invalid(lowering, "%s has %d dims, and so no channels", x->label, x->rank);
    for (int i = NORM_SCALE; i < NORM_INPUTS; i++)
        if (!parameter_align(lowering, x, &plan.inputs[i]))
            return false;

    Expression *expression = &plan.expression;
    Loaded in = elementwise_load(&plan);
    int factor = compose_norm_factor(expression, in.x[NORM_SCALE], in.x[NORM_VARIANCE], epsilon);
    int centred = expression_apply(expression, PRIMITIVE_SUBTRACT, in.x[NORM_X], in.x[NORM_MEAN]);
    int y =
        expression_apply(expression, PRIMITIVE_MULTIPLY_ADD, centred, factor, in.x[NORM_OFFSET]);
    return elementwise_finish(lowering, &plan, y);
}
