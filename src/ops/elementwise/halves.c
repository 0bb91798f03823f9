// Operators that combine two halves of an axis. Each half is an operand of its own.
#include "kernels/rotary_sums/tiling.h"
#include "ops/elementwise/steps.h"

#include <inttypes.h>

// Half 0 or 1 of an axis of even extent.
static View view_half(View view, int axis, int half) {
    view.shape[axis] /= 2;
    view.offset += half * view.shape[axis] * view.stride[axis];
    return view;
}

static bool expect_multiple(Lowering *lowering, const View *view, int64_t axis, int factor) {
    return view->shape[axis] % factor == 0 ||
           lowering_invalid(lowering,
                            "axis %d of %s has the extent %" PRId64 ", not a multiple of %d",
                            (int)axis, view->label, view->shape[axis], factor);
}

// Replaces a view and the next by the halves of the first, along the attribute `dim`.
static bool gate_halve(Lowering *lowering, View views[2]) {
    int64_t axis = -1;
    if (!attribute_integer(lowering, "dim", &axis) || !view_resolve_axis(lowering, views, &axis) ||
        !expect_multiple(lowering, views, axis, 2))
        return false;
    views[1] = view_half(views[0], (int)axis, 1);
    views[0] = view_half(views[0], (int)axis, 0);
    return true;
}

bool lower_swi_glu(Lowering *lowering) {
    ElementwisePlan plan;
    if (!elementwise_read(lowering, 1, VIEW_REQUIRED, &plan) ||
        !gate_halve(lowering, plan.inputs) || !elementwise_promote(lowering, &plan, RESULT_REAL))
        return false;
    plan.input_count = 2;

    Loaded in = elementwise_load(&plan);
    bool is_coarse = plan.domain == DOMAIN_FLOAT && dtype_size(plan.outputs[0].dtype) == 2;
    Primitive gate = is_coarse ? PRIMITIVE_SWI_GLU_COARSE : PRIMITIVE_SWI_GLU;
    return elementwise_finish(lowering, &plan, expression_apply_to(&plan.expression, gate, in.x));
}

bool lower_swi_glu_grad(Lowering *lowering) {
    ElementwisePlan plan;
    View *dy = &plan.inputs[0], *x = &plan.inputs[1];
    if (!elementwise_read(lowering, 2, VIEW_REQUIRED, &plan) ||
        !elementwise_promote(lowering, &plan, RESULT_REAL) ||
        !view_expect_shape(lowering, plan.outputs, view_shape(x)) || !gate_halve(lowering, x) ||
        !gate_halve(lowering, plan.outputs) || !view_expect_shape(lowering, dy, view_shape(x)))
        return false;
    plan.input_count = 3;
    plan.output_count = 2;

    Loaded in = elementwise_load(&plan);
    int slopes = expression_apply_to(&plan.expression, PRIMITIVE_SWI_GLU_GRAD, in.x);
    elementwise_give(&plan, slopes);
    return elementwise_finish(lowering, &plan,
                              expression_apply(&plan.expression, PRIMITIVE_SECOND, slopes));
}

// Which elements of the last axis rotate together. In the last mode they are neighbours in x, and
// halves in the other tensors.
enum { ROTARY_HALVES, ROTARY_NEIGHBOURS, ROTARY_QUARTERS, ROTARY_INTERLEAVED };

// Splits the last axis into its two halves, and the positions within them.
static void view_fold_last_axis(View *view) {
    int last = view->rank++ - 1;
    view->shape[last + 1] = view->shape[last] / 2;
    view->stride[last + 1] = view->stride[last];
    view->shape[last] = 2;
    view->stride[last] *= view->shape[last + 1];
}

// The first or the second elements of the pairs that rotate.
static View rotary_side(View view, int64_t mode, bool is_x, int side) {
    if (mode == ROTARY_QUARTERS)
        view_fold_last_axis(&view);
    int last = view.rank - 1;
    if (mode != ROTARY_NEIGHBOURS && !(mode == ROTARY_INTERLEAVED && is_x))
        return view_half(view, last, side);
    view.offset += side * view.stride[last];
    view.shape[last] /= 2;
    view.stride[last] *= 2;
    return view;
}

// Replaces each view by its two sides.
static void rotary_split(View *views, size_t *count, int64_t mode, bool begins_with_x) {
    for (size_t i = *count; i-- > 0;)
        for (int side = 1; side >= 0; side--)
            views[2 * i + (size_t)side] =
                rotary_side(views[i], mode, begins_with_x && i == 0, side);
    *count *= 2;
}

static bool rotary_read(Lowering *lowering, ElementwisePlan *plan, int64_t *mode) {
    *mode = ROTARY_HALVES;
    if (!elementwise_read(lowering, 3, VIEW_REQUIRED, plan) ||
        !attribute_integer(lowering, "mode", mode))
        return false;
    View x = plan->inputs[0];
    int64_t axis = -1;
    if (*mode < 0)
        return lowering_invalid(lowering, "the mode %" PRId64 " is negative", *mode);
    if (*mode > ROTARY_INTERLEAVED || (*mode == ROTARY_QUARTERS && x.rank == CALL_HIGHEST_RANK))
        return lowering_unsupported(lowering, "it has the mode %" PRId64, *mode);
    return view_resolve_axis(lowering, &x, &axis) &&
           expect_multiple(lowering, &x, axis, *mode == ROTARY_QUARTERS ? 4 : 2) &&
           elementwise_promote(lowering, plan, RESULT_REAL) &&
           view_expect_shape(lowering, &plan->outputs[0], view_shape(&x)) &&
           elementwise_stretch(lowering, plan, view_shape(&x));
}

static void rotary_turn_neighbours(ElementwisePlan *plan, bool back) {
    Expression *expression = &plan->expression;
    plan->mixes_neighbours = true;
    Loaded in = elementwise_load(plan);
    if (back)
        elementwise_give(plan, compose_rotate_pairs_back(expression, in.x[0], in.x[1], in.x[2]));
    else
        elementwise_give(plan, compose_rotate_pairs(expression, in.x[0], in.x[1], in.x[2]));
}

static void rotary_turn_sides(ElementwisePlan *plan, bool back) {
    Expression *expression = &plan->expression;
    Loaded in = elementwise_load(plan);
    const int *x = &in.x[0], *cosine = &in.x[2], *sine = &in.x[4];
    int first, second;
    if (back) {
        first = compose_sum_of_products(expression, x[0], cosine[0], x[1], sine[1]);
        second = compose_difference_of_products(expression, x[1], cosine[1], x[0], sine[0]);
    } else {
        first = compose_difference_of_products(expression, x[0], cosine[0], x[1], sine[0]);
        second = compose_sum_of_products(expression, x[1], cosine[1], x[0], sine[1]);
    }
    elementwise_give(plan, first);
    elementwise_give(plan, second);
}

static void rotary_add_part(Lowering *lowering, ElementwisePlan *plan, int64_t mode, bool back) {
    if (mode == ROTARY_NEIGHBOURS) {
        rotary_turn_neighbours(plan, back);
    } else {
        rotary_split(plan->inputs, &plan->input_count, mode, !back);
        rotary_split(plan->outputs, &plan->output_count, mode, back);
        rotary_turn_sides(plan, back);
    }
    elementwise_add_part(lowering, plan);
}

bool lower_rotary(Lowering *lowering) {
    ElementwisePlan plan;
    int64_t mode;
    if (!rotary_read(lowering, &plan, &mode))
        return false;
    rotary_add_part(lowering, &plan, mode, false);
    return true;
}

// Of the axes before the last, leaves those that are summed over, or else the others.
static void sums_select_axes(const View *sides, bool summed, View selected[ROTARY_OPERANDS]) {
    const View *result = &sides[ROTARY_DCOS];
    View *items[ROTARY_OPERANDS];
    for (int n = 0; n < ROTARY_OPERANDS; n++) {
        items[n] = &selected[n];
        selected[n] = view_axes(&sides[n], 0, result->rank - 1);
        for (int axis = result->rank - 2; axis >= 0; axis--)
            if ((result->stride[axis] == 0) != summed)
                view_drop_axis(&selected[n], axis);
    }
    views_merge_axes(items, ROTARY_OPERANDS);
}

// The results have been broadcast to the inputs' shape.
static void sums_add_part(Lowering *lowering, const View sides[ROTARY_OPERANDS]) {
    View kept[ROTARY_OPERANDS], summed[ROTARY_OPERANDS];
    sums_select_axes(sides, false, kept);
    sums_select_axes(sides, true, summed);
    int last = sides->rank - 1;
    RotarySumsTiling tiling = {.rows = view_element_count(kept),
                               .columns = sides->shape[last],
                               .terms = view_element_count(summed),
                               .kept = nest_of(kept),
                               .summed = nest_of(summed)};
    for (int n = 0; n < ROTARY_OPERANDS; n++) {
        tiling.column_strides[n] = sides[n].stride[last];
        tiling.operands[n] = operand_of(&kept[n]);
    }
    for (int n = 0; n < ROTARY_INPUTS; n++) {
        summed[n].argument = n;
        summed[n].offset = 0;
        tiling.steps[n] = operand_of(&summed[n]);
    }
    int64_t products = ROTARY_INPUTS * tiling.columns * tiling.terms;
    tiling.block_rows =
        lowering_items_per_block(lowering, tiling.rows, products * dtype_size(sides->dtype));
    lowering->operations += 2 * (double)products * (double)tiling.rows;
    lowering_add_part(lowering, "rotary_sums", &tiling, sizeof tiling,
                      divide_up(tiling.rows, tiling.block_rows), 0);
}

// Reads dcos (1) or dsin (2), which has the shape of its table, and broadcasts it to dy.
static bool sums_read_result(Lowering *lowering, size_t slot, const View *dy, View *result) {
    View table;
    return view_input(lowering, slot, VIEW_REQUIRED, &table) &&
           view_output(lowering, slot, VIEW_FLOATS, result) &&
           view_expect_shape(lowering, result, view_shape(&table)) &&
           view_broadcast(lowering, result, view_shape(dy));
}

static bool lower_rotary_sums(Lowering *lowering, int64_t mode) {
    View dy, x, dcos, dsin, sides[ROTARY_OPERANDS];
    if (!view_input(lowering, 0, VIEW_FLOATS, &dy) || !view_input(lowering, 3, VIEW_FLOATS, &x) ||
        !view_expect_shape(lowering, &x, view_shape(&dy)) ||
        !sums_read_result(lowering, 1, &dy, &dcos) || !sums_read_result(lowering, 2, &dy, &dsin))
        return false;
    Integers table = dcos.tensor->shape;
    if (!integers_equal(table, dsin.tensor->shape))
        return lowering_unsupported(lowering, "cos and sin differ in shape");
    if (table.count == 0 || table.items[table.count - 1] == 1)
        return lowering_unsupported(lowering, "cos and sin are broadcast along the last axis");
    for (size_t i = 0; i < table.count; i++)
        if (table.items[i] == 0)
            return true;
    for (int side = 0; side < 2; side++) {
        sides[ROTARY_DY + side] = rotary_side(dy, mode, false, side);
        sides[ROTARY_X + side] = rotary_side(x, mode, true, side);
        sides[ROTARY_DCOS + side] = rotary_side(dcos, mode, false, side);
        sides[ROTARY_DSIN + side] = rotary_side(dsin, mode, false, side);
    }
    sums_add_part(lowering, sides);
    return true;
}

bool lower_rotary_grad(Lowering *lowering) {
    ElementwisePlan plan;
    View x;
    int64_t mode;
    if (!rotary_read(lowering, &plan, &mode) || !view_input(lowering, 3, VIEW_OPTIONAL, &x))
        return false;
    if (x.tensor && lowering->expressed)
        return lowering_unsupported(lowering, "its sums are not element-wise");
    rotary_add_part(lowering, &plan, mode, true);
    return !x.tensor || lower_rotary_sums(lowering, mode);
}
