#include "ops/elementwise/sharing.h"

#include <math.h>

enum { FEWEST_PAIRED_POINTS = 1 << 14 };

bool outputs_are_floats_of(const ElementwisePlan *plan, Dtype dtype) {
    const Expression *expression = &plan->expression;
    for (size_t i = 0; i < plan->output_count; i++) {
        if (plan->outputs[i].dtype != dtype)
            return false;
        if (expression_domain(expression, expression->outputs[i]) != DOMAIN_FLOAT)
            return false;
    }
    return true;
}

// The whole call counts, since the members of a list may differ in dtype.
static bool reads_only(const Lowering *lowering, const ElementwisePlan *plan, Dtype dtype) {
    CALL_EACH_TENSOR (lowering->call, tensor)
        if (plan->has_siblings && tensor->present && tensor->dtype != dtype)
            return false;
    for (size_t i = 0; i < plan->input_count; i++)
        if (plan->inputs[i].dtype != dtype)
            return false;
    return true;
}

// Such a constant may have a payload, which interleaved_store would round into another number.
static bool has_nan(const Expression *expression) {
    for (int i = 0; i < expression->step_count; i++) {
        const Step *step = &expression->steps[i];
        if (step->primitive != PRIMITIVE_CONSTANT || !dtype_is_float(step->dtype))
            continue;
        if (isnan(real_from_bits(step->value)))
            return true;
    }
    return false;
}

static bool suits_pairs(const Lowering *lowering, const ElementwisePlan *plan) {
    if (plan->mixes_neighbours || !outputs_are_floats_of(plan, DTYPE_BFLOAT16))
        return false;
    return !plan->has_siblings || reads_only(lowering, plan, DTYPE_BFLOAT16);
}

// Whether one vector's steps would mostly wait for each other, over enough points to matter.
static bool is_long(const ElementwisePlan *plan) {
    if (plan->has_siblings || plan->mixes_neighbours || !outputs_are_floats_of(plan, DTYPE_FLOAT))
        return false;
    if (view_element_count(&plan->outputs[0]) < FEWEST_PAIRED_POINTS)
        return false;
    for (int i = 0; i < plan->expression.step_count; i++)
        if (*primitive_find(plan->expression.steps[i].primitive)->header)
            return true;
    return false;
}

static bool treats_bytes_alike(const Step *step) {
    switch (step->primitive) {
    case PRIMITIVE_INPUT:
    case PRIMITIVE_CAST:
    case PRIMITIVE_NOT:
    case PRIMITIVE_AND:
    case PRIMITIVE_OR: return step->dtype == DTYPE_BOOL;
    default: return false;
    }
}

static bool is_logic(const ElementwisePlan *plan) {
    for (int i = 0; i < plan->expression.step_count; i++)
        if (!treats_bytes_alike(&plan->expression.steps[i]))
            return false;
    for (size_t i = 0; i < plan->output_count; i++)
        if (plan->outputs[i].dtype != DTYPE_BOOL)
            return false;
    return true;
}

static int64_t choose_up_to(Lowering *lowering, const ElementwisePlan *plan, int64_t most) {
    int64_t lanes = lowering->target->lanes;
    int64_t row = plan->outputs[0].shape[plan->outputs[0].rank - 1];
    bool adds_tails =
        !plan->has_siblings && row % lanes == 0 && row % (most * lanes) != 0 && row < 16 * lanes;
    return lowering_choose(lowering, "lane_sharing", adds_tails ? SHARING_NONE : most, SHARING_NONE,
                           most);
}

int64_t sharing_choose(Lowering *lowering, const ElementwisePlan *plan) {
    int64_t sharing = SHARING_NONE;
    bool rounds_pairs = suits_pairs(lowering, plan);
    if (rounds_pairs || is_long(plan))
        sharing = choose_up_to(lowering, plan, SHARING_PAIRS);
    else if (is_logic(plan))
        sharing = choose_up_to(lowering, plan, SHARING_BOOLS);

    lowering_define(lowering, "ELEMENTWISE_SHARING", sharing);
    if (sharing == SHARING_BOOLS)
        lowering_define(lowering, "EXPRESSION_TRUE", 0x01010101);
    if (sharing == SHARING_PAIRS) {
        bool is_pure = reads_only(lowering, plan, DTYPE_BFLOAT16) && !has_nan(&plan->expression);
        lowering_define(lowering, "EXPRESSION_BATCH", 2);
        lowering_define(lowering, "ELEMENTWISE_ROUNDS_PAIRS", rounds_pairs);
        lowering_define(lowering, "ELEMENTWISE_INTERLEAVES", rounds_pairs && is_pure);
    }
    return sharing;
}
