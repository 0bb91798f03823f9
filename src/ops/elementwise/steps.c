#include "ops/elementwise/steps.h"

#include "ops/elementwise/blocked.h"

#include <assert.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>

bool elementwise_read(Lowering *lowering, size_t input_count, int flags, ElementwisePlan *plan) {
    *plan = (ElementwisePlan){.input_count = input_count, .output_count = 1};
    for (size_t i = 0; i < input_count; i++)
        if (!view_input(lowering, i, flags, &plan->inputs[i]))
            return false;
    return view_output(lowering, 0, flags, &plan->outputs[0]) && elementwise_accept(lowering, plan);
}

bool elementwise_accept(Lowering *lowering, ElementwisePlan *plan) {
    Views views = elementwise_views(plan);
    for (size_t i = 0; i < views.count; i++)
        if (!blocked_to_logical(lowering, views.items[i]))
            return false;
    return promotion_check_supported(lowering, plan);
}

bool elementwise_expect_scalar(Lowering *lowering, const View *view) {
    return view_element_count(view) == 1 ||
           lowering_invalid(lowering, "%s has %" PRId64 " elements, not one", view->label,
                            view_element_count(view));
}

bool elementwise_make_scalar(Lowering *lowering, View *view) {
    if (!elementwise_expect_scalar(lowering, view))
        return false;
    view->rank = 0;
    return true;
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

bool elementwise_stretch(Lowering *lowering, ElementwisePlan *plan, Integers shape) {
    for (size_t i = 0; i < plan->input_count; i++)
        if (!view_broadcast(lowering, &plan->inputs[i], shape))
            return false;
    return true;
}

// Broadcasts the inputs to one shape, which the first output must have.
static bool elementwise_broadcast(Lowering *lowering, ElementwisePlan *plan) {
    View joint = joint_shape(plan);
    return elementwise_stretch(lowering, plan, view_shape(&joint)) &&
           view_expect_shape(lowering, &plan->outputs[0], view_shape(&joint)) &&
           elementwise_stretch(lowering, plan, view_shape(&plan->outputs[0]));
}

bool elementwise_promote(Lowering *lowering, ElementwisePlan *plan, ResultKind kind) {
    if (!promotion_for_result(lowering, plan, kind == RESULT_QUOTIENT || kind == RESULT_REAL))
        return false;
    Dtype result = plan->outputs[0].dtype;
    if (kind == RESULT_WHOLE && dtype_is_float(result))
        return lowering_invalid(lowering, "output 0 is %s, not an integer or bool",
                                dtype_name(result));
    return kind != RESULT_REAL || dtype_is_float(result) ||
           lowering_unsupported(lowering, "output 0 is %s, not a floating type",
                                dtype_name(result));
}

void elementwise_make_room(ElementwisePlan *plan, double constant) {
    double size = fabs(constant);
    bool overflows = isfinite(size) && size > FLT_MAX;
    bool underflows = size < FLT_MIN && (float)size != size;
    if (plan->domain == DOMAIN_FLOAT && (overflows || underflows))
        plan->domain = DOMAIN_DOUBLE;
}

static bool is_known(const ElementwisePlan *plan, size_t input) {
    const Tensor *tensor = plan->inputs[input].tensor;
    return !plan->generated[input] && tensor && tensor->value_depend && !tensor->no_constants &&
           tensor->constants.count == 1;
}

static int load_known(Expression *expression, const View *view) {
    int64_t word = view->tensor->constants.items[0];
    int constant = dtype_is_float(view->dtype)
                       ? expression_real(expression, view->dtype, real_from_bits(word))
                       : expression_integer(expression, view->dtype, word);
    return expression_cast(expression, constant, view->dtype);
}

Loaded elementwise_load(ElementwisePlan *plan) {
    Expression *expression = &plan->expression;
    assert(expression->step_count == 0);
    Loaded loaded = {0};
    for (size_t i = 0; i < plan->input_count; i++) {
        int input = expression_input(expression, plan->inputs[i].dtype);
        if (is_known(plan, i))
            input = load_known(expression, &plan->inputs[i]);
        loaded.x[i] = expression_convert(expression, input, plan->domain);
    }
    return loaded;
}

void elementwise_give(ElementwisePlan *plan, int step) {
    Expression *expression = &plan->expression;
    Dtype dtype = plan->outputs[expression->output_count].dtype;
    expression_output(expression, expression_cast(expression, step, dtype));
}

bool elementwise_finish(Lowering *lowering, ElementwisePlan *plan, int step) {
    elementwise_give(plan, step);
    return elementwise_broadcast(lowering, plan) && blocked_add_parts(lowering, plan);
}

bool elementwise_compose(Lowering *lowering, size_t input_count, ResultKind kind,
                         Composition *compose) {
    ElementwisePlan plan;
    if (!elementwise_read(lowering, input_count, VIEW_BLOCKED, &plan) ||
        !elementwise_promote(lowering, &plan, kind))
        return false;
    Loaded in = elementwise_load(&plan);
    return elementwise_finish(lowering, &plan, compose(&plan.expression, in.x));
}
