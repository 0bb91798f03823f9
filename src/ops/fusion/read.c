// Reading fused calls. build.c writes them.
#include "ops/fusion/fusion.h"

#include "ops/attribute.h"
#include "ops/expression/codec.h"
#include "ops/operators.h"

#include <stdio.h>
#include <string.h>

// The members of a list that no expression has taken yet.
typedef struct {
    size_t slot;
    size_t next, count;
    const char *side; // for messages
} List;

typedef struct {
    List inputs, outputs;
} Lists;

static List list_open(const Call *call, size_t slot, const char *side) {
    const Slot *members = &call->slots[slot];
    bool is_null = members->count == 1 && !members->tensors->present;
    return (List){slot, 0, is_null ? 0 : members->count, side};
}

static Lists lists_open(const Call *call) {
    return (Lists){list_open(call, 0, "input"), list_open(call, call->input_count, "output")};
}

// Fills the views from `first` up to `end`, and labels them as messages print an expression: `x1`.
static bool list_take(Lowering *lowering, List *list, const char *label, int flags, View views[],
                      int first, int end) {
    for (int n = first; n < end; n++) {
        if (list->next == list->count)
            return lowering_invalid(lowering, "the list of %ss has %zu tensors, and none for %s%d",
                                    list->side, list->count, label, n);
        if (!view_member(lowering, list->slot, list->next++, flags, &views[n]))
            return error_at(lowering->error, "%s%d", label, n);
        snprintf(views[n].label, sizeof views[n].label, "%s%d", label, n);
    }
    return true;
}

static bool list_close(Lowering *lowering, const List *list) {
    return list->next == list->count ||
           lowering_invalid(lowering, "the list of %ss has %zu tensors, but its steps have %zu",
                            list->side, list->count, list->next);
}

static bool lists_close(Lowering *lowering, const Lists *lists) {
    return list_close(lowering, &lists->inputs) && list_close(lowering, &lists->outputs);
}

static bool decode(Lowering *lowering, const char *name, Integers words, Expression *expression) {
    return expression_decode(words, expression, lowering->error) ||
           error_at(lowering->error, "the attribute %s", name);
}

bool fusion_read_elementwise(Lowering *lowering, ExpressedCall *fused) {
    const Call *call = lowering->call;
    if (call->input_count != 1 || call->output_count != 1)
        return lowering_invalid(lowering, "it takes one list of inputs and one of outputs");

    Integers words = {0};
    Expression *expression = &fused->expression;
    if (!attribute_require(lowering, "steps") || !attribute_integers(lowering, "steps", &words) ||
        !decode(lowering, "steps", words, expression))
        return false;

    Lists lists = lists_open(call);
    return list_take(lowering, &lists.inputs, "input x", VIEW_BLOCKED, fused->inputs, 0,
                     expression->input_count) &&
           list_take(lowering, &lists.outputs, "output y", VIEW_BLOCKED, fused->outputs, 0,
                     expression->output_count) &&
           lists_close(lowering, &lists);
}

bool fusion_fit(Lowering *lowering, View inputs[], View outputs[], const Expression *expression,
                const View *leader) {
    View model = *leader; // which may be one of those that change
    Integers shape = view_shape(&model);
    for (int n = 0; n < expression->input_count; n++)
        if (!view_expect_dtype(lowering, &inputs[n], expression->inputs[n]) ||
            !view_broadcast(lowering, &inputs[n], shape))
            return false;

    for (int n = 0; n < expression->output_count; n++) {
        Dtype dtype = expression_dtype(expression, expression->outputs[n]);
        if (!view_expect_dtype(lowering, &outputs[n], dtype) ||
            !view_expect_shape(lowering, &outputs[n], shape) ||
            !view_broadcast(lowering, &outputs[n], shape))
            return false;
    }
    return true;
}

const Operator *fusion_find_anchor(const char *type) {
    if (strncmp(type, FUSION_PREFIX, strlen(FUSION_PREFIX)) != 0)
        return NULL;
    const Operator *row = operator_find(type + strlen(FUSION_PREFIX));
    return row && row->fuses ? row : NULL;
}

int fusion_accepts(const char *type) {
    const Operator *row = operator_find(type);
    return row ? row->fuses : 0;
}

// A prologue or an epilogue.
typedef struct {
    int flag;
    const char *name;
    const char *input_label, *output_label;
} Stage;

static const Stage stages[] = {
    {FUSES_PROLOGUE, "prologue", "the prologue's x", "the prologue's y"},
    {FUSES_EPILOGUE, "epilogue", "the epilogue's x", "the epilogue's y"},
};

// Stage n is attribute n. Leaves NULL for none.
static bool stage_read(Lowering *lowering, const Call *fused, size_t n, ExpressedCall **stage) {
    const char *name = stages[n].name;
    const Attribute *attribute = n < fused->attribute_count ? &fused->attributes[n] : NULL;
    if (!attribute || (*attribute->name && !string_equal(attribute->name, name)))
        return lowering_invalid(lowering, "its first attributes are not prologue and epilogue");
    if (attribute->kind != ATTRIBUTE_INTEGER || attribute->nesting != 1)
        return lowering_invalid(lowering, "the attribute %s is not a list of integers", name);

    *stage = NULL;
    if (attribute->values.count == 0)
        return true;
    if (!(lowering->operator_row->fuses & stages[n].flag))
        return lowering_unsupported(lowering, "%s takes no %s", lowering->operator_row->type, name);

    *stage = arena_allocate(&lowering->arena, 1, sizeof **stage);
    if (!decode(lowering, name, attribute->values, &(*stage)->expression))
        return false;
    return (*stage)->expression.input_count > 0 ||
           lowering_invalid(lowering, "the %s has no input", name);
}

static bool stage_take_extras(Lowering *lowering, Lists *lists, size_t n, ExpressedCall *stage) {
    return list_take(lowering, &lists->inputs, stages[n].input_label, VIEW_REQUIRED, stage->inputs,
                     1, stage->expression.input_count) &&
           list_take(lowering, &lists->outputs, stages[n].output_label, VIEW_REQUIRED,
                     stage->outputs, 1, stage->expression.output_count);
}

// What passes between a stage and its anchor, in no tensor.
static View view_between(const View *like, Dtype dtype, const char *label) {
    View view = {.argument = -1, .dtype = dtype, .rank = like->rank};
    snprintf(view.label, sizeof view.label, "%s0", label);
    memcpy(view.shape, like->shape, sizeof view.shape);
    strides_of_shape(view_shape(like), view.stride);
    return view;
}

static bool prologue_attach(Lowering *lowering, ExpressedCall *stage) {
    const Expression *expression = &stage->expression;
    if (!view_input(lowering, 0, VIEW_REQUIRED, &stage->inputs[0]))
        return false;

    Dtype dtype = expression_dtype(expression, expression->outputs[0]);
    if (domain_of(dtype) != DOMAIN_FLOAT)
        return lowering_unsupported(
            lowering, "the prologue gives %s, not float, float16 or bfloat16", dtype_name(dtype));
    stage->outputs[0] = view_between(&stage->inputs[0], dtype, stages[0].output_label);
    lowering->prologue = stage;
    return fusion_fit(lowering, stage->inputs, stage->outputs, expression, &stage->inputs[0]);
}

static bool epilogue_attach(Lowering *lowering, ExpressedCall *stage) {
    if (!view_output(lowering, 0, VIEW_REQUIRED, &stage->outputs[0]))
        return false;
    stage->inputs[0] = view_between(&stage->outputs[0], DTYPE_FLOAT, stages[1].input_label);
    lowering->epilogue = stage;
    return fusion_fit(lowering, stage->inputs, stage->outputs, &stage->expression,
                      &stage->outputs[0]);
}

Call fusion_anchor_attributes(const Call *fused) {
    size_t own = MIN(fused->attribute_count, COUNT_OF(stages));
    Call anchor = *fused;
    anchor.type += strlen(FUSION_PREFIX);
    if (own > 0)
        anchor.attributes += own;
    anchor.attribute_count -= own;
    return anchor;
}

// Makes the lowering's call the anchor's, which borrows from the fused one.
static void enter_anchor(Lowering *lowering) {
    const Call *fused = lowering->call;
    const Slot *inputs = fused->slots, *outputs = fused->slots + fused->input_count;
    Call anchor = fusion_anchor_attributes(fused);
    anchor.input_count--;
    anchor.output_count--;
    anchor.slots = arena_allocate(&lowering->arena, call_slot_count(&anchor), sizeof(Slot));
    memcpy(anchor.slots, inputs + 1, anchor.input_count * sizeof(Slot));
    memcpy(anchor.slots + anchor.input_count, outputs + 1, anchor.output_count * sizeof(Slot));

    lowering->call = arena_copy(&lowering->arena, &anchor, sizeof anchor);
    lowering->input_shift = (int)inputs->count;
    lowering->output_shift = (int)(inputs->count + outputs->count);
}

bool fusion_unwrap(Lowering *lowering) {
    const Call *fused = lowering->call;
    if (fused->input_count < 2 || fused->output_count < 2)
        return lowering_invalid(lowering, "its inputs and its outputs are not a list and then %s's",
                                lowering->operator_row->type);

    Lists lists = lists_open(fused);
    ExpressedCall *found[COUNT_OF(stages)] = {0};
    for (size_t n = 0; n < COUNT_OF(stages); n++) {
        if (!stage_read(lowering, fused, n, &found[n]))
            return false;
        if (found[n] && !stage_take_extras(lowering, &lists, n, found[n]))
            return false;
    }
    if (!lists_close(lowering, &lists))
        return false;

    enter_anchor(lowering);
    if (found[0] && !prologue_attach(lowering, found[0]))
        return false;
    return !found[1] || epilogue_attach(lowering, found[1]);
}

static bool is_elementwise(const Call *call) {
    // Without outputs, it updates inputs.
    if (call->output_count == 0)
        return false;
    CALL_EACH_TENSOR (call, tensor)
        if (tensor->present && !format_is_plain(tensor->format))
            return false;
    for (const Operator *row = elementwise_operators; row->type; row++)
        if (string_equal(row->type, call->type))
            return true;
    return false;
}

bool fusion_express(const Call *call, ExpressedCall *expressed) {
    if (!is_elementwise(call))
        return false;

    Error error;
    Lowering lowering = {.call = call,
                         .operator_row = operator_find(call->type),
                         .error = &error,
                         .expressed = expressed};
    expressed->expression.output_count = 0;
    bool ok = attributes_check(&lowering) && views_check(&lowering) &&
              lowering.operator_row->lower(&lowering);
    lowering_free(&lowering);
    return ok && expressed->expression.output_count > 0;
}
