// Adds, Muls and Axpy, whose one attribute is a number of any kind.
#include "ops/elementwise/steps.h"

#include <float.h>
#include <math.h>

enum { LONGEST_SHIFT = 126 }; // leaves nothing of a product of 64 and 53 bits

// Integers wrap, so only the value modulo 2^64 matters.
static int64_t wrap_whole(double value) {
    uint64_t size = (uint64_t)fmod(fabs(value), 0x1p64);
    return (int64_t)(value < 0 ? -size : size);
}

static void use_fraction(ElementwisePlan *plan, double value) {
    int exponent;
    plan->wholes[0] = (int64_t)ldexp(frexp(value, &exponent), DBL_MANT_DIG);
    plan->wholes[1] = MIN(DBL_MANT_DIG - exponent, LONGEST_SHIFT);

    if (plan->operation == OPERATION_SHIFT)
        plan->operation = OPERATION_SHIFT_BY_FRACTION;
    else if (plan->operation == OPERATION_SCALE)
        plan->operation = OPERATION_SCALE_BY_FRACTION;
    else
        plan->operation = OPERATION_ADD_FRACTION;
}

// For integers. Unless the value is whole, the result is truncated.
static void use_real(ElementwisePlan *plan, double value) {
    bool is_long = plan->domain != DOMAIN_INT32 && dtype_size(plan->outputs[0].dtype) == 8;
    if (isfinite(value) && value == trunc(value))
        plan->wholes[0] = wrap_whole(value);
    else if (isfinite(value) && is_long)
        use_fraction(plan, value);
    else
        plan->domain = DOMAIN_DOUBLE;
}

bool lower_with_value(Lowering *lowering) {
    ElementwisePlan plan;
    const char *name = lowering->operator_row->attributes;
    size_t input_count = lowering->operator_row->variant == OPERATION_ADD_SCALED ? 2 : 1;
    if (!elementwise_read(lowering, input_count, VIEW_BLOCKED, &plan) ||
        !attribute_require(lowering, name) || !attribute_real(lowering, name, &plan.constants[0]) ||
        !promotion_for_result(lowering, &plan, true))
        return false;

    if (attribute_is_whole(lowering, name)) {
        if (!attribute_integer(lowering, name, &plan.wholes[0]))
            return false;
    } else if (!dtype_is_float(plan.outputs[0].dtype)) {
        use_real(&plan, plan.constants[0]);
    }
    return elementwise_finish(lowering, &plan);
}
