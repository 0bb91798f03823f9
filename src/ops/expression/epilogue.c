#include "ops/expression/epilogue.h"

#include <assert.h>

int epilogue_begin(ExpressedCall *epilogue, Dtype sums) {
    assert(sums == DTYPE_FLOAT || sums == DTYPE_INT32);
    epilogue->expression = (Expression){0};
    epilogue->inputs[0] = (View){.argument = -1, .dtype = sums};
    return expression_input(&epilogue->expression, sums);
}

int epilogue_read(ExpressedCall *epilogue, const View *operand) {
    Expression *expression = &epilogue->expression;
    if (expression->input_count < EXPRESSION_MOST_INPUTS)
        epilogue->inputs[expression->input_count] = *operand;
    return expression_input(expression, operand->dtype);
}

static void append_fusion(ExpressedCall *epilogue, const ExpressedCall *fused, int value) {
    int inputs[EXPRESSION_MOST_INPUTS] = {value}, outputs[EXPRESSION_MOST_OUTPUTS];
    for (int n = 1; n < fused->expression.input_count; n++)
        inputs[n] = epilogue_read(epilogue, &fused->inputs[n]);
    expression_append(&epilogue->expression, &fused->expression, inputs, outputs);

    for (int n = 0; n < fused->expression.output_count; n++) {
        epilogue->outputs[n] = fused->outputs[n];
        expression_output(&epilogue->expression, outputs[n]);
    }
}

bool epilogue_end(Lowering *lowering, ExpressedCall *epilogue, int value, const View *result) {
    Expression *expression = &epilogue->expression;
    if (lowering->epilogue)
        append_fusion(epilogue, lowering->epilogue, value);
    else
        expression_output(expression, value);
    epilogue->outputs[0] = *result;
    if (expression->overflowed)
        return lowering_unsupported(
            lowering, "with the operator's own, the epilogue has more than %d inputs or %d steps",
            EXPRESSION_MOST_INPUTS, EXPRESSION_MOST_STEPS);

    for (int n = 0; n < expression->output_count; n++)
        expression_leave_cast_to_store(expression, n, epilogue->outputs[n].dtype);
    expression_prune(expression, NULL);
    return true;
}

size_t epilogue_views(ExpressedCall *epilogue, View *views[EPILOGUE_MOST_VIEWS]) {
    size_t count = 0;
    for (int n = 1; n < epilogue->expression.input_count; n++)
        views[count++] = &epilogue->inputs[n];
    for (int n = 0; n < epilogue->expression.output_count; n++)
        views[count++] = &epilogue->outputs[n];
    return count;
}

EpilogueMatrix epilogue_matrix(const View *view) {
    assert(view->rank >= 2);
    View batch = view_axes(view, 0, view->rank - 2);
    return (EpilogueMatrix){operand_of(&batch), view->stride[view->rank - 2],
                            view->stride[view->rank - 1]};
}

static EpilogueMatrix matrix_lower(Lowering *lowering, const View *view) {
    lowering_define(lowering, "KERNEL_DOMAINS", 1 << domain_of(view->dtype));
    return epilogue_matrix(view);
}

void epilogue_lower(Lowering *lowering, const ExpressedCall *epilogue, Epilogue *plan) {
    *plan = (Epilogue){.expression = lowering_add_expression(lowering, &epilogue->expression)};
    for (int n = 1; n < epilogue->expression.input_count; n++)
        plan->inputs[n] = matrix_lower(lowering, &epilogue->inputs[n]);
    for (int n = 0; n < epilogue->expression.output_count; n++)
        plan->outputs[n] = matrix_lower(lowering, &epilogue->outputs[n]);
}

void epilogue_transpose(Epilogue *plan) {
    for (int n = 1; n < plan->expression.input_count; n++)
        SWAP(plan->inputs[n].row_stride, plan->inputs[n].column_stride);
    for (int n = 0; n < plan->expression.output_count; n++)
        SWAP(plan->outputs[n].row_stride, plan->outputs[n].column_stride);
}

void epilogue_define(Lowering *lowering, const Epilogue *plan, int64_t unit) {
    lowering_define(lowering, "EPILOGUE_INPUTS", plan->expression.input_count);
    lowering_define(lowering, "EPILOGUE_OUTPUTS", plan->expression.output_count);
    lowering_define(lowering, "EPILOGUE_RAGGED", unit % lowering->target->lanes != 0);
}
