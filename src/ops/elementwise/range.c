// Range, as an element-wise function of a counted input.
#include "ops/elementwise/steps.h"

#include <math.h>

enum { RANGE_START, RANGE_LIMIT, RANGE_DELTA, RANGE_INPUTS };

typedef struct {
    bool is_closed;
    bool is_whole;                // all the inputs have integer dtypes
    bool in_wholes[RANGE_INPUTS]; // which of them `wholes` holds exactly
    int64_t wholes[RANGE_INPUTS];
    double reals[RANGE_INPUTS];
} Range;

static bool range_read(Lowering *lowering, const ElementwisePlan *plan, Range *range) {
    *range = (Range){.is_whole = true};
    for (int i = 0; i < RANGE_INPUTS; i++) {
        const View *input = &plan->inputs[i];
        if (!elementwise_expect_scalar(lowering, input))
            return false;
        if (input->tensor->constants.count != 1)
            return lowering_unsupported(lowering, "the dump does not hold the value of %s",
                                        input->label);
        int64_t value = range->wholes[i] = input->tensor->constants.items[0];
        if (input->dtype == DTYPE_UINT64 && value < 0)
            return lowering_unsupported(lowering, "%s is 2^63 or more", input->label);
        range->reals[i] = dtype_is_float(input->dtype) ? real_from_bits(value) : (double)value;
        range->is_whole &= !dtype_is_float(input->dtype);
        range->in_wholes[i] = !dtype_is_float(input->dtype);
        if (!range->in_wholes[i] && fabs(range->reals[i]) < 0x1p63) {
            range->wholes[i] = (int64_t)range->reals[i];
            range->in_wholes[i] = (double)range->wholes[i] == range->reals[i];
        }
    }
    if (range->reals[RANGE_DELTA] == 0)
        return lowering_invalid(lowering, "its delta is 0");
    return attribute_bool(lowering, "is_closed", &range->is_closed);
}

static bool range_has_whole_count(const Range *range, int64_t count) {
    int64_t start = range->wholes[RANGE_START], limit = range->wholes[RANGE_LIMIT];
    bool rises = range->wholes[RANGE_DELTA] > 0;
    int64_t low = rises ? start : limit, high = rises ? limit : start;
    if (high < low || (high == low && !range->is_closed))
        return count == 0;
    uint64_t delta = (uint64_t)range->wholes[RANGE_DELTA];
    uint64_t reach = (uint64_t)high - (uint64_t)low - !range->is_closed;
    return count > 0 && reach / (rises ? delta : -delta) == (uint64_t)count - 1;
}

// A framework counts before it rounds the three to their dtype, so its last step may fall on
// either side of the limit.
static bool range_has_real_count(const Range *range, int64_t count) {
    double start = range->reals[RANGE_START], limit = range->reals[RANGE_LIMIT];
    double delta = range->reals[RANGE_DELTA], steps = (limit - start) / delta;
    double slack = 0x1p-22 * (fabs(start) + fabs(limit)) / fabs(delta);
    return isfinite(steps) && (double)count >= steps - slack &&
           (count == 0 || (double)count <= steps + 1 + slack);
}

bool lower_range(Lowering *lowering) {
    ElementwisePlan plan;
    Range range;
    View *counter = &plan.inputs[0], *y = &plan.outputs[0];
    if (!elementwise_read(lowering, RANGE_INPUTS, VIEW_REQUIRED, &plan) ||
        !range_read(lowering, &plan, &range))
        return false;
    int64_t count = view_element_count(y);
    if (y->rank != 1 ||
        !(range.is_whole ? range_has_whole_count : range_has_real_count)(&range, count))
        return lowering_invalid(lowering, "output 0 is not a vector of the range's length");

    // A real limit or a whole real step must not send an integer start through double.
    bool exact = range.is_whole;
    if (y->dtype == DTYPE_INT64)
        exact = range.in_wholes[RANGE_START] && range.in_wholes[RANGE_DELTA];
    if (!range.is_whole && !(fabs(range.reals[RANGE_LIMIT]) < 0x1p63))
        exact = false;
    *counter = *y;
    counter->dtype = exact || count > INT32_MAX ? DTYPE_INT64 : DTYPE_INT32;
    counter->offset = exact ? range.wholes[RANGE_START] : 0;
    counter->stride[0] = exact ? range.wholes[RANGE_DELTA] : 1;
    plan.input_count = 1;
    plan.generated[0] = ACCESS_COUNTED;
    plan.domain = exact ? DOMAIN_INT64 : DOMAIN_DOUBLE;

    int value = elementwise_load(&plan).x[0];
    if (!exact) {
        int start = compose_constant(&plan.expression, value, range.reals[RANGE_START]);
        int delta = compose_constant(&plan.expression, value, range.reals[RANGE_DELTA]);
        value = expression_apply(&plan.expression, PRIMITIVE_MULTIPLY_ADD, delta, value, start);
    }
    elementwise_give(&plan, value);
    elementwise_add_part(lowering, &plan);
    return true;
}
