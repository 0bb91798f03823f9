// A long reduction with few results becomes one over pieces of an axis, and one over their results.
#include "graph/passes/table.h"

#include "graph/passes/split/split.h"
#include "graph/region.h"
#include "graph/traits.h"
#include "ops/attribute.h"
#include "ops/axes.h"

#include <math.h>

typedef struct {
    const Node *node;
    Place x, y;
    int64_t axes[CALL_HIGHEST_RANK]; // the reduced ones, in order
    size_t axis_count;
    bool is_norm;
    double p; // of a norm
} Reduction;

static void reduction_read(const Node *node, Reduction *reduction) {
    *reduction = (Reduction){.node = node,
                             .x = node_input(node, 0),
                             .y = node_output(node),
                             .is_norm = string_starts_with(node->call.type, "LpNorm"),
                             .p = 2};

    Error error;
    Lowering reader = node_reader(node, &error);
    Integers listed = {0};
    attribute_real(&reader, "p", &reduction->p);
    if (reduction->is_norm || node_is(node, "ReduceSumD"))
        attribute_integers(&reader, "axes", &listed);
    else
        view_constants(&reader, 1, &listed);

    // An empty list may also mean no axis, but then the reduction is not long.
    Axes axes = 0;
    axes_resolve(&reader, &reduction->x.view, listed, &axes);
    for (int axis = 0; axis < reduction->x.view.rank; axis++)
        if (listed.count == 0 || (axes >> axis & 1))
            reduction->axes[reduction->axis_count++] = axis;
}

// The outermost that gives enough pieces, so that each is a long run of memory; else the longest.
static int choose_axis(const Reduction *reduction, int64_t pieces) {
    const View *x = &reduction->x.view;
    int best = (int)reduction->axes[0];
    for (size_t i = 1; i < reduction->axis_count; i++) {
        int axis = (int)reduction->axes[i];
        int64_t gain = MIN(x->shape[axis], pieces / 2) - MIN(x->shape[best], pieces / 2);
        if (gain > 0 || (gain == 0 && x->stride[axis] > x->stride[best]))
            best = axis;
    }
    return best;
}

static Node first_stage(Graph *graph, const Reduction *reduction, const Place *x, const Place *y) {
    int64_t shifted[CALL_HIGHEST_RANK];
    for (size_t i = 0; i < reduction->axis_count; i++)
        shifted[i] = reduction->axes[i] + 1;
    Integers axes = {shifted, reduction->axis_count};

    const Node *model = reduction->node;
    const char *type = node_is(model, "ReduceSumD") ? "ReduceSum" : model->call.type;
    if (!reduction->is_norm)
        return split_make_reduction(graph, model, type, x, axes, y);

    Node node = graph_make_step(graph, model, type, x, 1, y);
    call_add_real(&graph->arena, &node.call, "p", reduction->p);
    call_add_integers(&graph->arena, &node.call, "axes", axes);
    call_add_bool(&graph->arena, &node.call, "keepdim", true);
    return node;
}

// Most reductions of their own partial results give the whole: a norm of norms, a mean of the means
// of equal pieces. The others add them up.
static bool ends_in_sum(const Reduction *reduction, Cut cut) {
    if (node_is(reduction->node, "ReduceMean"))
        return cut.rest > 0;
    if (node_is(reduction->node, "LpNormReduceV2"))
        return !isinf(reduction->p);
    return reduction->is_norm && reduction->p == 0;
}

static Node last_stage(Graph *graph, const Reduction *reduction, const Place *partials, int axis,
                       Cut cut) {
    Place x = {partials->buffer, view_axes(&partials->view, 1, partials->view.rank)};
    x.view.shape[axis] = partials->view.shape[0];
    x.view.stride[axis] = partials->view.stride[0];
    const Node *model = reduction->node;
    if (ends_in_sum(reduction, cut))
        return split_make_reduction(graph, model, "ReduceSum", &x,
                                    (Integers){reduction->axes, reduction->axis_count},
                                    &reduction->y);

    Node node = graph_make_node(graph, &model->call, model->buffers, model->name);
    tensor_set_view(&graph->arena, node_tensor(&node, 0), &x.view);
    node.buffers[0] = x.buffer;
    return node;
}

static void add_stages(Graph *graph, const Reduction *reduction, int axis, Cut cut, Nodes *nodes) {
    View kept = reduction->x.view;
    for (size_t i = 0; i < reduction->axis_count; i++)
        kept.shape[reduction->axes[i]] = 1;
    bool is_narrow = kept.dtype == DTYPE_FLOAT16 || kept.dtype == DTYPE_BFLOAT16;
    Place partials = cut_add_partials(graph, reduction->node, cut,
                                      is_narrow ? DTYPE_FLOAT : kept.dtype, view_shape(&kept));

    for (int rest = 0; rest <= (cut.rest > 0); rest++) {
        Place x = cut_place(&reduction->x, axis, cut, rest), y = cut_partials(&partials, cut, rest);
        Node stage = first_stage(graph, reduction, &x, &y);
        ARRAY_PUSH(nodes, stage);
        if (cut.rest == 0 || !node_is(reduction->node, "ReduceMean"))
            continue;

        Node weigh = graph_make_step(graph, reduction->node, "Muls", &y, 1, &y);
        call_add_real(&graph->arena, &weigh.call, "value",
                      (double)x.view.shape[axis + 1] / (double)reduction->x.view.shape[axis]);
        ARRAY_PUSH(nodes, weigh);
    }
    Node last = last_stage(graph, reduction, &partials, axis, cut);
    ARRAY_PUSH(nodes, last);
}

static void split_reduction(Graph *graph, const Node *node, const Target *target, Nodes *nodes) {
    if (!node_is_reduction(node) || node->buffers[0] == NO_BUFFER)
        return;
    Reduction reduction;
    reduction_read(node, &reduction);
    const View *x = &reduction.x.view;
    int64_t pieces = split_count_pieces(node, target, x, view_element_count(&reduction.y.view));
    if (pieces == 0)
        return;

    int axis = choose_axis(&reduction, pieces);
    add_stages(graph, &reduction, axis, cut_choose(x->shape[axis], MIN(pieces, x->shape[axis])),
               nodes);
}

void pass_split_reductions(Graph *graph, const Target *target) {
    replace_each(graph, target, split_reduction);
}
