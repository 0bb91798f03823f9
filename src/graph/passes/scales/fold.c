// A scale or a shift for each channel, after a convolution or a product with constant float
// weights, goes into its weights and bias. Any other batch norm gets its two factors from a call of
// their own, so that no root is taken for each pixel.
#include "graph/passes/table.h"

#include "graph/passes/flow.h"
#include "graph/passes/scales/affine.h"
#include "graph/region.h"
#include "graph/trail.h"
#include "graph/traits.h"
#include "ops/attribute.h"

enum { FILTER_SLOT = 1, BIAS_SLOT = 2 };

typedef struct {
    Graph *graph;
    Flow flow;
    Splices splices;
    size_t index; // of the node at hand, before which new calls go
} Folder;

static Node *node_at_hand(const Folder *folder) {
    return &folder->graph->nodes.items[folder->index];
}

static bool is_constant(const Folder *folder, const Place *place) {
    return place->buffer == NO_BUFFER || folder->graph->buffers.items[place->buffer].is_constant;
}

static Place add_floats(Folder *folder, Integers shape, const char *role, bool is_constant) {
    Place place = graph_add_place(folder->graph, region_dense(DTYPE_FLOAT, shape),
                                  node_at_hand(folder)->name, role);
    folder->graph->buffers.items[place.buffer].is_constant = is_constant;
    return place;
}

// Adds the call that computes the factors of the batch norm at hand.
static Affine split_norm(Folder *folder) {
    const Node *norm = node_at_hand(folder);
    bool are_constant = true;
    NODE_EACH_ACCESS (norm, access)
        if (access.reads && access.slot > 0)
            are_constant &= folder->graph->buffers.items[access.buffer].is_constant;

    Place x = node_input(norm, 0);
    Integers channels = {&x.view.shape[1], 1};
    Place scale = add_floats(folder, channels, "scale", are_constant);
    Place shift = add_floats(folder, channels, "shift", are_constant);
    Node factors = affine_make_factors(folder->graph, norm, &scale, &shift);
    ARRAY_PUSH(&folder->splices, (Splice){folder->index, factors});
    return (Affine){x, node_output(norm), factor_spread(scale, &x.view, 1),
                    factor_spread(shift, &x.view, 1)};
}

// A call whose result is linear in its weights.
typedef struct {
    Node *node;
    Place weights, bias, y;
    int weights_axis, y_axis; // those of the result's channels
} Linear;

static bool is_float(const Place *place) {
    return place->buffer == NO_BUFFER || place->view.dtype == DTYPE_FLOAT;
}

static bool linear_find(const Folder *folder, int buffer, Linear *linear) {
    Node *node = flow_maker(&folder->flow, buffer);
    if (!node || node->is_constant || folder->flow.traffic[buffer].reads != 1)
        return false;
    bool convolves = node_is(node, "Conv2D") && node_is_convolution(node);
    if ((!convolves && !node_is_product(node)) || !node_has_all_places(node))
        return false;

    *linear = (Linear){node,
                       node_input(node, FILTER_SLOT),
                       node_input(node, BIAS_SLOT),
                       node_output(node),
                       .weights_axis = 0,
                       .y_axis = 1};
    if (!convolves) {
        Error error;
        Lowering reader = node_reader(node, &error);
        bool is_batch = string_starts_with(node->call.type, "Batch"), transposed = false;
        attribute_bool(&reader, is_batch ? "adj_x2" : "transpose_x2", &transposed);
        linear->weights_axis = linear->weights.view.rank - 1 - transposed;
        linear->y_axis = linear->y.view.rank - 1;
    }

    const Place *weights = &linear->weights, *bias = &linear->bias;
    if (!region_is_nested(&weights->view))
        return false;
    if (bias->buffer != NO_BUFFER &&
        !integers_equal(view_shape(&bias->view),
                        (Integers){&linear->y.view.shape[linear->y_axis], 1}))
        return false;
    return is_constant(folder, weights) && is_constant(folder, bias) && is_float(weights) &&
           is_float(bias) && is_float(&linear->y);
}

// Makes a factor a vector along the channels of the linear call's result.
static bool align_factor(const Folder *folder, const Linear *linear, const View *x, Place *factor) {
    if (factor->buffer == NO_BUFFER)
        return true;
    if (!is_constant(folder, factor) || !is_float(factor))
        return false;
    return flow_is_steady(&folder->flow, factor->buffer) &&
           region_translate(&linear->y.view, x, &factor->view, &factor->view) &&
           factor_narrow(factor, linear->y_axis);
}

static Place combine(Folder *folder, const char *type, Place a, Place b, const char *role) {
    Place result = add_floats(folder, view_shape(&a.view), role, true);
    Node node =
        graph_make_step(folder->graph, node_at_hand(folder), type, (Place[]){a, b}, 2, &result);
    node.name = folder->graph->buffers.items[result.buffer].name;
    ARRAY_PUSH(&folder->splices, (Splice){folder->index, node});
    return result;
}

static void fold_factors(Folder *folder, Linear *linear, const Affine *affine) {
    Place *weights = &linear->weights, *bias = &linear->bias;
    if (affine->scale.buffer != NO_BUFFER) {
        Place scale = factor_spread(affine->scale, &weights->view, linear->weights_axis);
        *weights = combine(folder, "Mul", *weights, scale, "weights");
        if (bias->buffer != NO_BUFFER)
            *bias = combine(folder, "Mul", *bias, affine->scale, "scaled_bias");
    }

    if (affine->shift.buffer == NO_BUFFER)
        return;
    if (bias->buffer == NO_BUFFER)
        *bias = affine->shift;
    else
        *bias = combine(folder, "Add", *bias, affine->shift, "bias");
}

static Node make_linear(Graph *graph, const Linear *linear, const char *name) {
    const Node *old = linear->node;
    Place inputs[] = {node_input(old, 0), linear->weights, linear->bias};
    size_t count = linear->bias.buffer == NO_BUFFER ? BIAS_SLOT : BIAS_SLOT + 1;
    Node node = graph_make_step(graph, old, old->call.type, inputs, count, &linear->y);
    node.call.attributes = old->call.attributes;
    node.call.attribute_count = old->call.attribute_count;
    node.name = graph_join_names(graph, old->name, name);
    return node;
}

// Weights that other calls share are left alone, since each would need a copy.
static bool owns_weights(const Folder *folder, const Linear *linear) {
    size_t buffer = (size_t)linear->weights.buffer;
    return buffer >= folder->flow.count || folder->flow.traffic[buffer].reads == 1;
}

// The linear call takes the place of the node at hand.
static bool fold(Folder *folder, Affine affine) {
    Linear linear;
    const View *x = &affine.x.view;
    if (!linear_find(folder, affine.x.buffer, &linear) || !is_float(&affine.y))
        return false;
    if (view_element_count(x) != view_element_count(&linear.y.view) ||
        !region_contains(x, &linear.y.view))
        return false;
    if (affine.scale.buffer != NO_BUFFER && !owns_weights(folder, &linear))
        return false;
    if (!align_factor(folder, &linear, x, &affine.scale) ||
        !align_factor(folder, &linear, x, &affine.shift))
        return false;

    Graph *graph = folder->graph;
    Node *node = node_at_hand(folder);
    fold_factors(folder, &linear, &affine);
    linear.node->is_removed = true;

    View y;
    bool is_direct = region_translate(&linear.y.view, x, &affine.y.view, &y) &&
                     regions_coincide(&y, &linear.y.view);
    if (is_direct) {
        linear.y = (Place){affine.y.buffer, y};
        *node = make_linear(graph, &linear, node->name);
        return true;
    }
    ARRAY_PUSH(&folder->splices, (Splice){folder->index, make_linear(graph, &linear, node->name)});
    *node = graph_make_copy(graph, node, affine.x.buffer, x, affine.y.buffer, &affine.y.view);
    trail_add(graph, &affine.y, &affine.x, affine.x.buffer);
    return true;
}

static bool computes_in_float(const Node *node) {
    CALL_EACH_TENSOR (&node->call, tensor)
        if (!dtype_computes_as_float(tensor->dtype) || tensor->value_depend)
            return false;
    View y = node_output(node).view;
    return node_is_plain(node) && view_element_count(&y) > 0;
}

static void fold_node(Folder *folder) {
    Node *node = node_at_hand(folder);
    bool is_norm = node_is(node, "BNInfer");
    if (!is_norm && !node_is(node, "Mul") && !node_is(node, "Add"))
        return;
    if (node->is_constant || !computes_in_float(node))
        return;

    Affine affine;
    if (is_norm) {
        affine = split_norm(folder);
        if (!fold(folder, affine))
            *node = affine_make_node(folder->graph, &affine, node->name);
        return;
    }
    for (int input = 0; input < 2; input++)
        if (affine_of_binary(node, input, &affine) && fold(folder, affine))
            return;
}

void pass_fold_scales(Graph *graph, const Target *target) {
    (void)target;
    Folder folder = {graph, flow_find(graph)};
    for (; folder.index < graph->nodes.count; folder.index++)
        fold_node(&folder);
    graph_splice(graph, &folder.splices);
    free(folder.flow.traffic);
}
