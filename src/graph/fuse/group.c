#include "graph/fuse/group.h"

#include "call/element.h"
#include "graph/access.h"
#include "graph/fuse/cost.h"
#include "graph/region.h"
#include "ops/fusion/fusion.h"

static Port port_of(const Node *node, const Origin *origins, const View *view, bool writes) {
    return (Port){*view, node->buffers[view->argument], writes, origins[view->argument]};
}

static Port port_of_argument(const Node *node, const Origin *origins, int argument, bool writes) {
    View view = region_of(node_tensor(node, argument));
    view.argument = argument;
    return port_of(node, origins, &view, writes);
}

static Stage *elementwise_stage(const Node *node, const Origin *origins) {
    ExpressedCall expressed;
    if (!fusion_express(&node->call, &expressed) || view_element_count(expressed.outputs) == 0)
        return NULL;

    Port inputs[EXPRESSION_MOST_INPUTS], outputs[EXPRESSION_MOST_OUTPUTS];
    for (int i = 0; i < expressed.expression.input_count; i++)
        inputs[i] = port_of(node, origins, &expressed.inputs[i], false);
    for (int i = 0; i < expressed.expression.output_count; i++)
        outputs[i] = port_of(node, origins, &expressed.outputs[i], true);

    Stage *stage = stage_create(&expressed.expression, inputs, outputs);
    if (stage_anchor_port(stage) < 0)
        return stage;
    free(stage); // an input is only values
    return NULL;
}

// A copy that could not become a view can still be an extra result, or the last store.
static Stage *copy_stage(const Node *node, const Origin *origins) {
    Port from = port_of_argument(node, origins, 0, false);
    Port to = port_of_argument(node, origins, 1, true);
    if (from.buffer == NO_BUFFER || !element_is_number(from.view.dtype))
        return NULL;
    if (!format_is_plain(from.view.tensor->format) || !format_is_plain(to.view.tensor->format))
        return NULL;
    if (!integers_equal(view_shape(&from.view), view_shape(&to.view)))
        return NULL;

    Expression expression = {0};
    expression_output(&expression, expression_input(&expression, from.view.dtype));
    Stage *stage = stage_create(&expression, &from, &to);
    stage_simplify(stage);
    if (stage_element_count(stage) > 0 && cost_allows_copy(stage))
        return stage;
    free(stage);
    return NULL;
}

// The prologue that only loads, or the epilogue that only stores. The latter still rounds, so what
// follows it sees the same values whether or not it is fused.
static Stage *plain_stage(const Node *node, const Origin *origins, int argument, bool writes) {
    const Tensor *tensor = node_tensor(node, argument);
    if (node->buffers[argument] == NO_BUFFER || !format_is_plain(tensor->format))
        return NULL;
    if (!dtype_computes_as_float(tensor->dtype))
        return NULL;
    Port stored = port_of_argument(node, origins, argument, writes);
    if (view_element_count(&stored.view) == 0)
        return NULL;

    Dtype handed_dtype = writes ? DTYPE_FLOAT : tensor->dtype;
    Port handed = {region_dense(handed_dtype, tensor->shape), NO_BUFFER, !writes};
    handed.view.tensor = tensor;

    Expression expression = {0};
    int value = expression_input(&expression, handed_dtype);
    expression_output(&expression, expression_cast(&expression, value, tensor->dtype));
    if (writes)
        return stage_create(&expression, &handed, &stored);
    return stage_create(&expression, &stored, &handed);
}

Group group_of_node(const Node *node, const Origin *origins) {
    Group group = {.origins = origins, .name = node->name};
    if (node_is(node, "TensorMove")) {
        group.stages[BODY] = copy_stage(node, origins);
        return group;
    }

    int accepts = fusion_accepts(node->call.type);
    if (!accepts) {
        group.stages[BODY] = elementwise_stage(node, origins);
        return group;
    }

    group.anchor = node;
    if (accepts & FUSES_PROLOGUE)
        group.stages[PROLOGUE] = plain_stage(node, origins, 0, false);
    if (accepts & FUSES_EPILOGUE)
        group.stages[BODY] =
            plain_stage(node, origins, node_argument(node, node->call.input_count), true);
    return group;
}

void group_free(Group *group) {
    for (int i = 0; i < GROUP_STAGES; i++) {
        free(group->stages[i]);
        group->stages[i] = NULL;
    }
}

// An anchor with a prologue may go over its data again, as a reduction does after an overflow.
bool group_works_in_place(const Group *group) {
    return !group->anchor || !(fusion_accepts(group->anchor->call.type) & FUSES_PROLOGUE);
}

static bool is_replaced_by_stage(const Group *group, const Access *access) {
    if (access->slot == 0)
        return group->stages[PROLOGUE];
    return access->slot == group->anchor->call.input_count && group->stages[BODY];
}

void group_list_ports(const Group *group, const Stage *except, Ports *ports) {
    ports->count = 0;
    for (int i = 0; i < GROUP_STAGES; i++) {
        const Stage *stage = group->stages[i];
        if (!stage || stage == except)
            continue;
        for (int j = 0; j < stage_port_count(stage); j++)
            if (stage->ports[j].buffer != NO_BUFFER)
                ARRAY_PUSH(ports, stage->ports[j]);
    }

    if (!group->anchor)
        return;
    NODE_EACH_ACCESS (group->anchor, access)
        if (!is_replaced_by_stage(group, &access))
            ARRAY_PUSH(ports, port_of_argument(group->anchor, group->origins, access.argument,
                                               access.writes));
}
