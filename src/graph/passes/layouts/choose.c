// Temporaries become channels-last. A convolution starts that, and each call that works in any
// layout passes it on. Where a view cannot follow, the call that writes it transposes.
#include "graph/passes/table.h"

#include "graph/passes/layouts/turn.h"
#include "graph/region.h"
#include "graph/trail.h"
#include "graph/traits.h"

enum { FEWEST_CHANNELS = 8 }; // that are worth a transposition: they fill a vector

static int innermost_axis(const View *view) {
    int inner = -1;
    for (int axis = 0; axis < view->rank; axis++)
        if (view->shape[axis] > 1 && (inner < 0 || view->stride[axis] < view->stride[inner]))
            inner = axis;
    return inner;
}

// The axes that `input` has inside the innermost one of `output`.
static Axes axes_inside(const View *input, const View *output) {
    int inner = innermost_axis(output);
    if (inner < 0 || input->shape[inner] == 1)
        return 0;

    Axes axes = 0;
    for (int axis = 0; axis < input->rank; axis++) {
        int64_t stride = input->stride[axis];
        if (input->shape[axis] > 1 && stride > 0 && stride < input->stride[inner])
            axes |= (Axes)1 << axis;
    }
    return axes;
}

// Whether an input has a say in the layout of the output. One that is broadcast has none.
static bool has_say(const Node *node, const View *input, const View *output) {
    if (input->rank != output->rank || !region_is_nested(input))
        return false;
    return !node_is_elementwise(node) || view_element_count(input) == view_element_count(output);
}

// The axes of the output that are last in at least half of what the call reads, or none.
static Axes axes_inherited(const Node *node, const View *output) {
    Axes axes = 0;
    int64_t balance = 0;
    NODE_EACH_ACCESS (node, access) {
        View input = region_of(access.tensor);
        if (access.writes || !has_say(node, &input, output))
            continue;
        Axes inside = axes_inside(&input, output);
        balance += inside ? view_element_count(&input) : -view_element_count(&input);
        if (inside)
            axes = inside;
    }
    return balance >= 0 ? axes : 0;
}

static bool turn_for_writer(const Graph *graph, const Target *target, const Use *write,
                            Turn *turn) {
    const Node *node = &graph->nodes.items[write->node];
    const Buffer *buffer = &graph->buffers.items[write->access.buffer];
    View output = region_of(write->access.tensor);
    if (node_channel_use(node, &write->access) == CHANNELS_LAST)
        return turn_find(buffer, &output, 1 << CHANNEL_AXIS, turn);

    Place from, to;
    if (node_as_copy(node, target, &from, &to)) {
        to.view.tensor = output.tensor;
        return turn_find(buffer, &to.view, axes_inside(&from.view, &to.view), turn);
    }
    return node_keeps_layout(node) &&
           turn_find(buffer, &output, axes_inherited(node, &output), turn);
}

static bool turn_for_readers(const Graph *graph, const Use *write, Turn *turn) {
    const Buffer *buffer = &graph->buffers.items[write->access.buffer];
    for (const Use *use = write->next; use; use = use->next) {
        if (node_channel_use(&graph->nodes.items[use->node], &use->access) != CHANNELS_LAST)
            continue;
        View view = region_of(use->access.tensor);
        if (view.shape[CHANNEL_AXIS] >= FEWEST_CHANNELS)
            return turn_find(buffer, &view, 1 << CHANNEL_AXIS, turn);
    }
    return false;
}

// Each buffer is decided at its first write, when all that the writer reads is decided.
static void turn_temporaries(Graph *graph, const Target *target) {
    Uses uses = uses_find(graph);
    for (size_t i = 0; i < uses.starts[graph->nodes.count]; i++) {
        const Use *use = &uses.items[i];
        int buffer = use->access.buffer;
        if (graph->buffers.items[buffer].kind != BUFFER_TEMPORARY || uses.firsts[buffer] != use)
            continue;

        Turn turn;
        if (turn_for_writer(graph, target, use, &turn) && turn_apply(&uses, target, buffer, &turn))
            continue;
        if (turn_for_readers(graph, use, &turn))
            turn_apply(&uses, target, buffer, &turn);
    }
    uses_free(&uses);
}

// A filter of one tap makes a product, which reads and writes either layout.
static bool copy_pays(const Node *node, const Access *access) {
    ChannelUse use = node_channel_use(node, access);
    if (use == CHANNELS_ANYWHERE || !node_is_plain(node))
        return false;
    View view = region_of(access->tensor);
    if (view_is_channels_last(&view) || view.shape[CHANNEL_AXIS] < FEWEST_CHANNELS)
        return false;
    if (view_element_count(&view) == 0)
        return false;

    if (use == CHANNELS_ALIKE) {
        View input = node_input(node, 0).view;
        return access->writes && view_is_channels_last(&input);
    }
    View filter = node_input(node, 1).view;
    return filter.shape[2] * filter.shape[3] > 1;
}

// Points the tensor at a new channels-last temporary, and returns the copy to or from that.
static Node stage(Graph *graph, Node *node, const Access *access) {
    View own = region_of(access->tensor), staged = region_dense(own.dtype, view_shape(&own));
    staged.stride[CHANNEL_AXIS] = 1;
    staged.stride[3] = staged.shape[CHANNEL_AXIS];
    staged.stride[2] = staged.shape[3] * staged.stride[3];

    const char *stem = graph->buffers.items[access->buffer].name;
    int buffer = graph_add_place(graph, staged, stem, "channels_last").buffer;
    tensor_set_view(&graph->arena, access->tensor, &staged);
    node->buffers[access->argument] = buffer;
    trail_add(graph, &(Place){access->buffer, own}, &(Place){buffer, staged}, NO_BUFFER);

    if (access->writes)
        return graph_make_copy(graph, node, buffer, &staged, access->buffer, &own);
    return graph_make_copy(graph, node, access->buffer, &own, buffer, &staged);
}

static void add_copies(Graph *graph) {
    Nodes nodes = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        Node *node = &graph->nodes.items[i];
        NODE_EACH_ACCESS (node, access)
            if (!access.writes && copy_pays(node, &access))
                ARRAY_PUSH(&nodes, stage(graph, node, &access));
        ARRAY_PUSH(&nodes, *node);
        NODE_EACH_ACCESS (node, access)
            if (access.writes && copy_pays(node, &access))
                ARRAY_PUSH(&nodes, stage(graph, node, &access));
    }
    graph_replace_nodes(graph, nodes);
}

static bool has_convolution(const Graph *graph) {
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (node_is_convolution(&graph->nodes.items[i]))
            return true;
    return false;
}

void pass_layouts(Graph *graph, const Target *target) {
    if (!has_convolution(graph))
        return;
    turn_temporaries(graph, target);
    add_copies(graph);
}
