// FusedElementwise, whose expression is its attribute.
#include "ops/elementwise/blocked.h"
#include "ops/elementwise/steps.h"
#include "ops/fusion/fusion.h"

#include <string.h>

bool lower_fused_elementwise(Lowering *lowering) {
    ExpressedCall fused;
    if (!fusion_read_elementwise(lowering, &fused))
        return false;

    ElementwisePlan plan = {.expression = fused.expression,
                            .input_count = (size_t)fused.expression.input_count,
                            .output_count = (size_t)fused.expression.output_count};
    memcpy(plan.inputs, fused.inputs, plan.input_count * sizeof *plan.inputs);
    memcpy(plan.outputs, fused.outputs, plan.output_count * sizeof *plan.outputs);
    if (!elementwise_accept(lowering, &plan))
        return false;
    return fusion_fit(lowering, plan.inputs, plan.outputs, &plan.expression, &plan.outputs[0]) &&
           blocked_add_parts(lowering, &plan);
}
