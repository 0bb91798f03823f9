// Operators that pick between values by a mask, which is given or follows from the position.
#include "ops/elementwise/steps.h"

#include <inttypes.h>

// PRIMITIVE_SELECT takes its operands in this order.
static bool choice_arrange(Lowering *lowering, ElementwisePlan *plan, View chosen, View otherwise,
                           View mask) {
    plan->inputs[0] = chosen;
    plan->inputs[1] = otherwise;
    plan->inputs[2] = mask;
    return dtype_size(mask.dtype) == 1 || view_expect_dtype(lowering, &mask, DTYPE_BOOL);
}

// The mask, which is the third input, has no say in the result's dtype.
static bool masked_promote(Lowering *lowering, ElementwisePlan *plan, ResultKind kind) {
    plan->input_count = 2;
    bool ok = elementwise_promote(lowering, plan, kind);
    plan->input_count = 3;
    return ok;
}

static bool choice_finish(Lowering *lowering, ElementwisePlan *plan) {
    Loaded in = elementwise_load(plan);
    return elementwise_finish(lowering, plan,
                              expression_apply_to(&plan->expression, PRIMITIVE_SELECT, in.x));
}

bool lower_select(Lowering *lowering) {
    ElementwisePlan plan;
    return elementwise_read(lowering, 3, VIEW_BLOCKED, &plan) &&
           choice_arrange(lowering, &plan, plan.inputs[1], plan.inputs[2], plan.inputs[0]) &&
           masked_promote(lowering, &plan, RESULT_PROMOTED) && choice_finish(lowering, &plan);
}

bool lower_masked_fill(Lowering *lowering) {
    ElementwisePlan plan;
    if (!elementwise_read(lowering, 3, VIEW_BLOCKED, &plan) ||
        !view_expect_dtype(lowering, &plan.outputs[0], plan.inputs[0].dtype))
        return false;
    plan.domain = domain_of(plan.outputs[0].dtype);
    return choice_arrange(lowering, &plan, plan.inputs[2], plan.inputs[0], plan.inputs[1]) &&
           choice_finish(lowering, &plan);
}

// Turns a view of bytes into one of their bits, in the shape of x.
static bool mask_to_bits(Lowering *lowering, View *mask, const View *x) {
    int64_t bytes = view_element_count(mask), bits = view_element_count(x);
    if (!view_expect_dtype(lowering, mask, DTYPE_UINT8))
        return false;
    if (8 * bytes < bits)
        return lowering_invalid(lowering, "%s has %" PRId64 " bits for %" PRId64 " elements",
                                mask->label, 8 * bytes, bits);
    views_merge_axes(&mask, 1);
    if (bits > 0 && (mask->rank > 1 || (mask->rank == 1 && mask->stride[0] != 1)))
        return lowering_unsupported(lowering, "%s is not contiguous", mask->label);
    mask->offset *= 8;
    mask->rank = x->rank;
    for (int64_t axis = x->rank - 1, stride = 1; axis >= 0; stride *= x->shape[axis--]) {
        mask->shape[axis] = x->shape[axis];
        mask->stride[axis] = stride;
    }
    return true;
}

bool lower_drop_out(Lowering *lowering) {
    ElementwisePlan plan;
    if (!elementwise_read(lowering, 3, VIEW_REQUIRED, &plan))
        return false;
    View mask = plan.inputs[1];
    plan.inputs[1] = plan.inputs[2];
    plan.inputs[2] = mask;
    plan.generated[2] = ACCESS_BITS;
    if (!elementwise_make_scalar(lowering, &plan.inputs[1]) ||
        !mask_to_bits(lowering, &plan.inputs[2], &plan.inputs[0]) ||
        !masked_promote(lowering, &plan, RESULT_REAL))
        return false;

    Loaded in = elementwise_load(&plan);
    return elementwise_finish(lowering, &plan,
                              compose_drop_out(&plan.expression, in.x[0], in.x[1], in.x[2]));
}

// Counts 1 + side * (diagonal + row - column), which is positive where an element is kept.
static View triangle_of(View x, int64_t diagonal, int64_t side) {
    int rows = x.rank - 2, columns = x.rank - 1;
    x.dtype = DTYPE_INT32;
    x.offset = side * MAX(MIN(diagonal, x.shape[columns]), -x.shape[rows]) + 1;
    for (int axis = 0; axis < x.rank; axis++)
        x.stride[axis] = side * ((axis == rows) - (axis == columns));
    return x;
}

// The variant is the side.
bool lower_triangle(Lowering *lowering) {
    ElementwisePlan plan;
    View *x = &plan.inputs[0], *y = &plan.outputs[0];
    int64_t diagonal = 0, rows = -2;
    if (!elementwise_read(lowering, 1, VIEW_REQUIRED, &plan) ||
        !attribute_integer(lowering, "diagonal", &diagonal) ||
        !view_resolve_axis(lowering, x, &rows) || !view_expect_dtype(lowering, y, x->dtype))
        return false;
    if (x->shape[rows] + x->shape[rows + 1] >= INT32_MAX)
        return lowering_unsupported(lowering, "its matrices have 2^31 diagonals or more");
    // The count needs a domain with a sign.
    plan.domain = x->dtype == DTYPE_UINT64 ? DOMAIN_INT64 : domain_of(x->dtype);
    plan.inputs[plan.input_count++] = triangle_of(*x, diagonal, lowering->operator_row->variant);
    plan.generated[1] = ACCESS_COUNTED;

    Loaded in = elementwise_load(&plan);
    return elementwise_finish(lowering, &plan,
                              compose_keep_above_zero(&plan.expression, in.x[0], in.x[1]));
}
