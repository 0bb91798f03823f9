// The call that a group becomes.
#include "call/key.h"
#include "graph/access.h"
#include "graph/fuse/cost.h"
#include "graph/fuse/group.h"
#include "graph/region.h"
#include "ops/fusion/fusion.h"

#include <assert.h>

typedef struct {
    Call call;
    ARRAY(int) buffers;
} Built;

static void built_free(Built *built) {
    call_free(&built->call);
    free(built->buffers.items);
}

static void express(const Stage *stage, ExpressedCall *expressed) {
    expressed->expression = stage->expression;
    for (int i = 0; i < stage->expression.input_count; i++)
        expressed->inputs[i] = stage->ports[i].view;
    for (int i = 0; i < stage->expression.output_count; i++)
        expressed->outputs[i] = stage_outputs(stage)[i].view;
}

static void add_buffers(Built *built, const Stage *stage, bool outputs, int first) {
    if (!stage)
        return;
    const Port *ports = outputs ? stage_outputs(stage) : stage->ports;
    int count = outputs ? stage->expression.output_count : stage->expression.input_count;
    for (int i = first; i < count; i++)
        ARRAY_PUSH(&built->buffers, ports[i].buffer);
}

static void build_elementwise(Built *built, const Stage *body) {
    // If it can, it takes the shape in which the user knows its result.
    Stage *stage = stage_copy(body);
    View result = region_of(stage_outputs(stage)->view.tensor);
    bool is_whole = view_element_count(&result) == stage_element_count(stage);
    if (!is_whole || !stage_reshape(stage, stage->expression.input_count, &result))
        stage_simplify(stage);

    ExpressedCall expressed;
    express(stage, &expressed);
    fusion_build_elementwise(&built->call, &expressed);
    add_buffers(built, stage, false, 0);
    add_buffers(built, stage, true, 0);
    free(stage);
}

// The port that best stands in for the anchor's own tensor, or -1.
static int main_port(const Port *ports, int count) {
    int best = -1, best_merit = -1;
    for (int i = 0; i < count; i++) {
        const View *view = &ports[i].view;
        int merit = 4 * region_is_nested(view) + view_is_dense_from(view, 0);
        if (dtype_computes_as_float(view->dtype))
            merit += 2;
        if (merit > best_merit) {
            best = i;
            best_merit = merit;
        }
    }
    return best;
}

// A prologue or an epilogue in its anchor's shape, and with its ports in order; or NULL.
static Stage *fit_to_anchor(const Stage *stage, const Node *anchor) {
    int handed = stage_anchor_port(stage), input_count = stage->expression.input_count;
    if (handed < 0 || input_count == 0)
        return NULL;
    const Port *port = &stage->ports[handed];
    View own = region_of(port->view.tensor);
    View frame = region_dense(port->view.dtype, view_shape(&own));

    Stage *shaped = stage_copy(stage), *fitted = NULL;
    if (stage_reshape(shaped, handed, &frame) && cost_allows_layouts(shaped, anchor, &own)) {
        if (port->writes)
            fitted = stage_reordered(shaped, main_port(shaped->ports, input_count),
                                     handed - input_count);
        else
            fitted = stage_reordered(
                shaped, handed, main_port(stage_outputs(shaped), stage->expression.output_count));
    }
    free(shaped);
    return fitted;
}

static void add_anchor_buffers(Built *built, const Node *anchor, Stage *const stages[]) {
    int first_output = node_argument(anchor, anchor->call.input_count);
    for (int i = 0; i < (int)call_tensor_count(&anchor->call); i++) {
        if (i == 0 || i == first_output)
            for (int stage = 0; stage < GROUP_STAGES; stage++)
                add_buffers(built, stages[stage], i > 0, 1);

        int buffer = anchor->buffers[i];
        if (i == 0 && stages[PROLOGUE])
            buffer = stages[PROLOGUE]->ports[0].buffer;
        if (i == first_output && stages[BODY])
            buffer = stage_outputs(stages[BODY])[0].buffer;
        ARRAY_PUSH(&built->buffers, buffer);
    }
}

static bool build_anchored(Built *built, const Group *group) {
    Stage *stages[GROUP_STAGES] = {0};
    ExpressedCall expressed[GROUP_STAGES];
    const ExpressedCall *given[GROUP_STAGES] = {0};
    bool fits = true;
    for (int i = 0; i < GROUP_STAGES; i++) {
        if (!group->is_fused[i])
            continue;
        stages[i] = fit_to_anchor(group->stages[i], group->anchor);
        if (!stages[i]) {
            fits = false;
            break;
        }
        express(stages[i], &expressed[i]);
        given[i] = &expressed[i];
    }

    if (fits) {
        fusion_build_anchored(&built->call, &group->anchor->call, given[PROLOGUE], given[BODY]);
        add_anchor_buffers(built, group->anchor, stages);
    }
    free(stages[PROLOGUE]);
    free(stages[BODY]);
    return fits;
}

static bool build(Built *built, const Group *group) {
    if (group->anchor)
        return build_anchored(built, group);
    build_elementwise(built, group->stages[BODY]);
    return true;
}

static bool can_be_compiled(const Call *call, const Target *target) {
    Error error;
    Lowering lowering;
    bool lowers = lowering_run(&lowering, call, target, NULL, &error);
    lowering_free(&lowering);
    if (!lowers)
        return false;

    Text key = {0};
    bool has_key = key_write(call, KEY_FULL_STRIDES, &key, &error);
    text_free(&key);
    return has_key;
}

bool group_is_viable(const Group *group, const Target *target) {
    Built built = {0};
    bool viable = build(&built, group) && can_be_compiled(&built.call, target);
    built_free(&built);
    return viable;
}

Node group_make_node(const Group *group, Graph *graph) {
    Built built = {0};
    build(&built, group);
    assert(built.buffers.count == call_tensor_count(&built.call));
    Node node = graph_make_node(graph, &built.call, built.buffers.items, group->name);
    built_free(&built);
    return node;
}
