// AscendQuantV2.
#include "ops/elementwise/steps.h"

static bool quantise_read_rounding(Lowering *lowering, Primitive *rounding) {
    static const Primitive modes[] = {PRIMITIVE_ROUND, PRIMITIVE_FLOOR, PRIMITIVE_CEIL,
                                      PRIMITIVE_TRUNC};
    const char *name = "round";
    if (!attribute_string(lowering, "round_mode", &name))
        return false;

    // The modes have the names of their primitives.
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        *rounding = modes[i];
        if (string_equal(name, primitive_find(modes[i])->name))
            return true;
    }
    return lowering_invalid(lowering, "round_mode is none of round, floor, ceil and trunc");
}

// A vector runs along `axis` of x. Anything else broadcasts as it is.
static bool quantise_align(Lowering *lowering, const View *x, int64_t axis, View *view) {
    if (view_element_count(view) == 1)
        return elementwise_make_scalar(lowering, view);
    if (view->rank > 1)
        return true;
    if (!view_resolve_axis(lowering, x, &axis))
        return false;
    while (view->rank < x->rank - axis)
        view->shape[view->rank++] = 1;
    return true;
}

bool lower_quantise(Lowering *lowering) {
    ElementwisePlan plan;
    View *x = &plan.inputs[0], *scale = &plan.inputs[1], *offset = &plan.inputs[2];
    bool squares = false;
    int64_t axis = -1;
    Primitive rounding;
    if (!elementwise_read(lowering, 2, VIEW_REQUIRED, &plan) ||
        !view_input(lowering, 2, VIEW_OPTIONAL | VIEW_FLOATS, offset) ||
        !attribute_bool(lowering, "sqrt_mode", &squares) ||
        !attribute_integer(lowering, "axis", &axis) ||
        !quantise_read_rounding(lowering, &rounding) ||
        !view_expect_stated_dtype(lowering, "dst_type", &plan.outputs[0]) ||
        !view_expect_dtype(lowering, &plan.outputs[0], DTYPE_INT8) ||
        !view_expect_shape(lowering, &plan.outputs[0], view_shape(x)))
        return false;

    if (!quantise_align(lowering, x, axis, scale))
        return false;
    if (offset->tensor && !quantise_align(lowering, x, axis, offset))
        return false;

    plan.domain = DOMAIN_FLOAT;
    plan.input_count = offset->tensor ? 3 : 2;
    Loaded in = elementwise_load(&plan);
    int y = compose_quantise(&plan.expression, in.x[0], in.x[1], offset->tensor ? in.x[2] : -1,
                             squares, rounding);
    return elementwise_finish(lowering, &plan, y);
}
