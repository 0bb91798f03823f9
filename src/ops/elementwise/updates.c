// Operators that update weights: scaled sums, and AdamW.
#include "ops/elementwise/steps.h"

static bool scaled_sum_finish(Lowering *lowering, ElementwisePlan *plan) {
    if (!elementwise_make_scalar(lowering, &plan->inputs[2]) ||
        !elementwise_promote(lowering, plan, RESULT_PROMOTED))
        return false;
    Loaded in = elementwise_load(plan);
    int sum =
        expression_apply(&plan->expression, PRIMITIVE_MULTIPLY_ADD, in.x[2], in.x[1], in.x[0]);
    return elementwise_finish(lowering, plan, sum);
}

bool lower_axpy_v2(Lowering *lowering) {
    ElementwisePlan plan;
    return elementwise_read(lowering, 3, VIEW_BLOCKED, &plan) && scaled_sum_finish(lowering, &plan);
}

static bool foreach_read(Lowering *lowering, size_t member, ElementwisePlan *plan) {
    *plan = (ElementwisePlan){.has_siblings = true, .input_count = 3, .output_count = 1};
    return view_member(lowering, 0, member, VIEW_BLOCKED, &plan->inputs[0]) &&
           view_member(lowering, 1, member, VIEW_BLOCKED, &plan->inputs[1]) &&
           view_input(lowering, 2, VIEW_REQUIRED, &plan->inputs[2]) &&
           view_member(lowering, lowering->call->input_count, member, VIEW_BLOCKED,
                       &plan->outputs[0]) &&
           elementwise_accept(lowering, plan);
}

bool lower_foreach_add(Lowering *lowering) {
    size_t count = view_member_count(lowering, 0);
    if (view_member_count(lowering, 1) != count ||
        view_member_count(lowering, lowering->call->input_count) != count)
        return lowering_invalid(lowering, "its three lists differ in length");
    ElementwisePlan plan;
    int64_t domain = 0;
    for (size_t member = 0; member < count; member++) {
        if (!foreach_read(lowering, member, &plan) || !scaled_sum_finish(lowering, &plan))
            return false;
        if (member > 0 && plan.domain != domain)
            return lowering_unsupported(lowering, "its lists mix kinds of dtype");
        domain = plan.domain;
    }
    return true;
}

// The first inputs of the plan. All but the gradient have an output, in the same order.
enum { ADAM_WEIGHT, ADAM_FIRST, ADAM_SECOND, ADAM_GRADIENT, ADAM_LARGEST, ADAM_TENSORS };

// Adds an input of one element, and gives its step.
static bool setting_read(Lowering *lowering, size_t slot, ElementwisePlan *plan, int *step) {
    View *view = &plan->inputs[plan->input_count++];
    if (!view_input(lowering, slot, VIEW_REQUIRED, view) ||
        !elementwise_make_scalar(lowering, view))
        return false;
    if (!dtype_is_float(view->dtype) && view->dtype != DTYPE_INT32 && view->dtype != DTYPE_INT64)
        return lowering_unsupported(lowering, "%s is %s", view->label, dtype_name(view->dtype));
    *step = expression_input(&plan->expression, view->dtype);
    return true;
}

static bool setting_of(Lowering *lowering, const char *name, ElementwisePlan *plan, int *step) {
    double value = 0.1F;
    if (!attribute_real(lowering, name, &value))
        return false;
    *step = expression_real(&plan->expression, DTYPE_DOUBLE, value);
    return true;
}

static bool adam_read_inputs(Lowering *lowering, const size_t slots[ADAM_TENSORS],
                             ElementwisePlan *plan, AdamOperands *adam) {
    bool amsgrad = false, maximizes = false;
    if (!attribute_bool(lowering, "amsgrad", &amsgrad) ||
        !attribute_bool(lowering, "maximize", &maximizes))
        return false;

    *plan = (ElementwisePlan){.domain = DOMAIN_FLOAT,
                              .input_count = amsgrad ? ADAM_TENSORS : ADAM_LARGEST};
    for (size_t i = 0; i < plan->input_count; i++)
        if (!view_input(lowering, slots[i], VIEW_BLOCKED | VIEW_FLOATS, &plan->inputs[i]))
            return false;

    Loaded in = elementwise_load(plan);
    *adam = (AdamOperands){.weight = in.x[ADAM_WEIGHT],
                           .first = in.x[ADAM_FIRST],
                           .second = in.x[ADAM_SECOND],
                           .gradient = in.x[ADAM_GRADIENT],
                           .largest = amsgrad ? in.x[ADAM_LARGEST] : -1,
                           .steps = -1,
                           .maximizes = maximizes};
    return true;
}

// A call with no outputs updates its inputs.
static bool adam_read_outputs(Lowering *lowering, ElementwisePlan *plan) {
    bool in_place = lowering->call->output_count == 0;
    plan->output_count = in_place ? plan->input_count - 1 : ADAM_GRADIENT;
    for (size_t i = 0; i < plan->output_count; i++) {
        View *output = &plan->outputs[i];
        *output = plan->inputs[i < ADAM_GRADIENT ? i : ADAM_LARGEST];
        if (!in_place && !view_output(lowering, i, VIEW_BLOCKED | VIEW_FLOATS, output))
            return false;
        for (int axis = 0; axis < output->rank && view_element_count(output) > 0; axis++)
            if (output->stride[axis] == 0 && output->shape[axis] > 1)
                return lowering_invalid(lowering, "%s is updated, but has a stride of 0",
                                        output->label);
    }
    return true;
}

static bool adam_start(Lowering *lowering, const size_t slots[ADAM_TENSORS], ElementwisePlan *plan,
                       AdamOperands *adam) {
    if (!adam_read_inputs(lowering, slots, plan, adam) || !adam_read_outputs(lowering, plan) ||
        !elementwise_accept(lowering, plan))
        return false;
    Views views = elementwise_views(plan);
    View weight = plan->inputs[ADAM_WEIGHT];
    for (size_t i = 1; i < views.count; i++)
        if (!view_expect_shape(lowering, views.items[i], view_shape(&weight)) ||
            !view_broadcast(lowering, views.items[i], view_shape(&weight)))
            return false;
    return true;
}

static bool adam_finish(Lowering *lowering, ElementwisePlan *plan, const AdamOperands *adam) {
    AdamResults results = compose_adam(&plan->expression, adam);
    const int steps[] = {results.weight, results.first, results.second, results.largest};
    size_t last = plan->output_count - 1;
    for (size_t i = 0; i < last; i++)
        elementwise_give(plan, steps[i]);
    return elementwise_finish(lowering, plan, steps[last]);
}

bool lower_adam(Lowering *lowering) {
    ElementwisePlan plan;
    AdamOperands adam;
    if (!adam_start(lowering, (const size_t[]){0, 1, 2, 10, 11}, &plan, &adam))
        return false;

    int *const settings[] = {&adam.power_1, &adam.power_2, &adam.rate,   &adam.decay,
                             &adam.beta_1,  &adam.beta_2,  &adam.epsilon};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (!setting_read(lowering, 3 + i, &plan, settings[i]))
            return false;
    return adam_finish(lowering, &plan, &adam);
}

bool lower_adam_v2(Lowering *lowering) {
    ElementwisePlan plan;
    AdamOperands adam;
    if (!adam_start(lowering, (const size_t[]){0, 1, 2, 3, 5}, &plan, &adam))
        return false;

    adam.power_1 = adam.power_2 = expression_real(&plan.expression, DTYPE_DOUBLE, 1);
    return setting_of(lowering, "lr", &plan, &adam.rate) &&
           setting_of(lowering, "weight_decay", &plan, &adam.decay) &&
           setting_of(lowering, "beta1", &plan, &adam.beta_1) &&
           setting_of(lowering, "beta2", &plan, &adam.beta_2) &&
           setting_of(lowering, "eps", &plan, &adam.epsilon) &&
           setting_read(lowering, 4, &plan, &adam.steps) && adam_finish(lowering, &plan, &adam);
}
