#include "ops/elementwise/steps.h"

#include "ops/elementwise/blocked.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

bool elementwise_read(Lowering *lowering, size_t input_count, int flags, ElementwisePlan *plan) {
    *plan = (ElementwisePlan){.operation = (Operation)lowering->operator_row->variant,
                              .input_count = input_count,
                              .output_count = 1};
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

bool elementwise_broadcast(Lowering *lowering, ElementwisePlan *plan) {
    View joint = joint_shape(plan);
    return elementwise_stretch(lowering, plan, view_shape(&joint)) &&
           view_expect_shape(lowering, &plan->outputs[0], view_shape(&joint)) &&
           elementwise_stretch(lowering, plan, view_shape(&plan->outputs[0]));
}

// An attribute may be a double that float would turn into 0 or infinity.
static bool constants_fit_float(const ElementwisePlan *plan) {
    for (int i = 0; i < ELEMENTWISE_CONSTANTS; i++) {
        double size = fabs(plan->constants[i]);
        if (isfinite(size) && size > FLT_MAX)
            return false;
        if (size < FLT_MIN && (float)size != size)
            return false;
    }
    return true;
}

bool elementwise_finish(Lowering *lowering, ElementwisePlan *plan) {
    if (plan->domain == DOMAIN_FLOAT && !constants_fit_float(plan))
        plan->domain = DOMAIN_DOUBLE;
    return elementwise_broadcast(lowering, plan) && blocked_add_parts(lowering, plan);
}

bool elementwise_promote(Lowering *lowering, ElementwisePlan *plan) {
    Operation operation = plan->operation;
    bool needs_reals = operation_group(operation) >= GROUP_REAL_FUNCTIONS;
    bool divides = operation == OPERATION_DIVIDE || operation == OPERATION_DIVIDE_DOWN;
    if (!promotion_for_result(lowering, plan, needs_reals || divides))
        return false;
    Dtype result = plan->outputs[0].dtype;
    return !needs_reals || dtype_is_float(result) ||
           lowering_unsupported(lowering, "output 0 is %s, not a floating type",
                                dtype_name(result));
}
