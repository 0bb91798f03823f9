// Operators that update weights: scaled sums, and AdamW.
#include "ops/elementwise/steps.h"

static bool scaled_sum_finish(Lowering *lowering, ElementwisePlan *plan) {
    return elementwise_make_scalar(lowering, &plan->inputs[2]) &&
           elementwise_promote(lowering, plan) && elementwise_finish(lowering, plan);
}

bool lower_axpy_v2(Lowering *lowering) {
    ElementwisePlan plan;
    return elementwise_read(lowering, 3, VIEW_BLOCKED, &plan) && scaled_sum_finish(lowering, &plan);
}

static bool foreach_read(Lowering *lowering, size_t member, ElementwisePlan *plan) {
    *plan = (ElementwisePlan){.operation = OPERATION_ADD_PRODUCT,
                              .has_siblings = true,
                              .input_count = 3,
                              .output_count = 1};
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

// The inputs of OPERATION_ADAM_AMSGRAD. All but the gradient have an output, in the same order.
enum { ADAM_WEIGHT, ADAM_FIRST, ADAM_SECOND, ADAM_GRADIENT, ADAM_LARGEST, ADAM_TENSORS };

static AdamSetting setting_of(double constant) {
    return (AdamSetting){.argument = -1, .value = real_to_bits(constant)};
}

static bool setting_read(Lowering *lowering, size_t slot, AdamSetting *setting) {
    View view;
    if (!view_input(lowering, slot, VIEW_REQUIRED, &view) ||
        !elementwise_expect_scalar(lowering, &view))
        return false;
    if (!dtype_is_float(view.dtype) && view.dtype != DTYPE_INT32 && view.dtype != DTYPE_INT64)
        return lowering_unsupported(lowering, "%s is %s", view.label, dtype_name(view.dtype));
    *setting = (AdamSetting){view.argument, view.dtype, view.offset * dtype_size(view.dtype)};
    return true;
}

static bool adam_read_inputs(Lowering *lowering, const size_t slots[ADAM_TENSORS],
                             ElementwisePlan *plan) {
    bool amsgrad = false, maximizes = false;
    if (!attribute_bool(lowering, "amsgrad", &amsgrad) ||
        !attribute_bool(lowering, "maximize", &maximizes))
        return false;
    plan->operation = amsgrad ? OPERATION_ADAM_AMSGRAD : OPERATION_ADAM;
    plan->domain = DOMAIN_FLOAT;
    plan->constants[0] = maximizes ? -1 : 1;
    plan->input_count = amsgrad ? ADAM_TENSORS : ADAM_LARGEST;
    for (size_t i = 0; i < plan->input_count; i++)
        if (!view_input(lowering, slots[i], VIEW_BLOCKED | VIEW_FLOATS, &plan->inputs[i]))
            return false;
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

static bool adam_finish(Lowering *lowering, const size_t slots[ADAM_TENSORS],
                        ElementwisePlan *plan) {
    if (!adam_read_inputs(lowering, slots, plan) || !adam_read_outputs(lowering, plan) ||
        !elementwise_accept(lowering, plan))
        return false;
    Views views = elementwise_views(plan);
    View weight = plan->inputs[ADAM_WEIGHT];
    for (size_t i = 1; i < views.count; i++)
        if (!view_expect_shape(lowering, views.items[i], view_shape(&weight)) ||
            !view_broadcast(lowering, views.items[i], view_shape(&weight)))
            return false;
    return elementwise_finish(lowering, plan);
}

bool lower_adam(Lowering *lowering) {
    ElementwisePlan plan = {.adam[ADAM_STEPS] = setting_of(0)};
    for (size_t i = ADAM_POWER_1; i <= ADAM_EPSILON; i++)
        if (!setting_read(lowering, 3 + i, &plan.adam[i]))
            return false;
    return adam_finish(lowering, (const size_t[]){0, 1, 2, 10, 11}, &plan);
}

bool lower_adam_v2(Lowering *lowering) {
    static const char *const names[] = {[ADAM_RATE] = "lr",
                                        [ADAM_DECAY] = "weight_decay",
                                        [ADAM_BETA_1] = "beta1",
                                        [ADAM_BETA_2] = "beta2",
                                        [ADAM_EPSILON] = "eps"};
    ElementwisePlan plan = {
        .adam = {[ADAM_POWER_1] = setting_of(1), [ADAM_POWER_2] = setting_of(1)}};
    for (size_t i = ADAM_RATE; i <= ADAM_EPSILON; i++) {
        double value = 0.1F;
        if (!attribute_real(lowering, names[i], &value))
            return false;
        plan.adam[i] = setting_of(value);
    }
    return setting_read(lowering, 4, &plan.adam[ADAM_STEPS]) &&
           adam_finish(lowering, (const size_t[]){0, 1, 2, 3, 5}, &plan);
}
