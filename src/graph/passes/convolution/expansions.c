// An inverted residual block expands a few channels to many, and filters each of those. Where the
// expanded image is large, one call does both, so that the image never goes through memory.
#include "graph/passes/table.h"

#include "graph/passes/flow.h"
#include "graph/region.h"
#include "graph/traits.h"
#include "ops/axes.h"
#include "ops/convolution/convolution.h"
#include "ops/expression/codec.h"
#include "ops/fusion/fusion.h"

enum {
    SHORTEST_SIDE = 24,        // or the rows that two bands both expand cost more than is saved
    LONGEST_ROW = 1024,        // a few whole rows stay in a thread's cache
    FEWEST_ELEMENTS = 1 << 17, // of an expanded image: fewer stay in the second-level cache
    MOST_DEPTH = 128,          // the weights for an item's channels stay in the first
};

typedef struct {
    Node *expand, *activate, *filter;
    Convolution pointwise, depthwise;
    ExpressedCall activation;
} Block;

static bool read_convolution(const Node *node, Convolution *convolution) {
    if (!node_is(node, "Conv2D") || node->is_constant)
        return false;
    if (!node_is_plain(node) || !node_has_all_places(node))
        return false;
    Error error;
    Lowering reader = node_reader(node, &error);
    return convolution_read(&reader, convolution) &&
           convolution->y.stride[CONVOLUTION_CHANNEL] == 1;
}

// The call that makes the reader's first input, if no other call reads that.
static Node *sole_supplier(const Flow *flow, const Node *reader) {
    Place input = node_input(reader, 0);
    Node *maker = flow_maker(flow, input.buffer);
    if (!maker || maker->is_removed || flow->traffic[input.buffer].reads != 1)
        return NULL;
    Place output = node_output(maker);
    return input.view.dtype == DTYPE_FLOAT && places_equal(&input, &output) ? maker : NULL;
}

static bool is_large_and_depthwise(const Convolution *convolution) {
    const ConvolutionAxis *rows = &convolution->rows, *columns = &convolution->columns;
    if (convolution->group_inputs != 1 || convolution->group_outputs != 1)
        return false;
    if (rows->dilation != 1 || columns->dilation != 1 || rows->stride != columns->stride)
        return false;
    if (MIN(rows->input, columns->input) < SHORTEST_SIDE || columns->input > LONGEST_ROW)
        return false;
    return view_element_count(&convolution->x) >= FEWEST_ELEMENTS;
}

// Whether it maps each element of its only input to the same place in its only output.
static bool read_activation(const Node *node, ExpressedCall *activation) {
    if (!node_is_elementwise(node) || !fusion_express(&node->call, activation))
        return false;
    if (activation->expression.input_count != 1 || activation->expression.output_count != 1)
        return false;
    Place input = node_input(node, 0), output = node_output(node);
    Place read = {node->buffers[activation->inputs[0].argument], activation->inputs[0]};
    Place written = {output.buffer, activation->outputs[0]};
    return places_equal(&input, &read) && places_equal(&output, &written);
}

static bool find_block(const Flow *flow, Node *filter, Block *block) {
    block->filter = filter;
    if (!read_convolution(filter, &block->depthwise) || !is_large_and_depthwise(&block->depthwise))
        return false;
    block->activate = sole_supplier(flow, filter);
    if (!block->activate || !read_activation(block->activate, &block->activation))
        return false;
    block->expand = sole_supplier(flow, block->activate);
    if (!block->expand || !read_convolution(block->expand, &block->pointwise))
        return false;

    const Convolution *pointwise = &block->pointwise;
    return convolution_is_pointwise(pointwise) && pointwise->group_inputs <= MOST_DEPTH &&
           pointwise->is_channels_last == block->depthwise.is_channels_last;
}

// Moves an axis to the end.
static Place place_with_last(const Node *node, View view, int axis) {
    Axis last = axes_take(&view, axis);
    axes_append(&view, last.extent, last.stride);
    return (Place){node->buffers[view.argument], view};
}

// Appends a copy of some axes of a filter, in which the output channels are contiguous.
static Place copy_filter(Graph *graph, const Node *node, const View *filter, Axes kept,
                         Nodes *nodes) {
    Place from = place_with_last(node, axes_select(filter, kept), 0);
    View dense = region_dense(from.view.dtype, view_shape(&from.view));
    Place to = graph_add_place(graph, dense, graph->buffers.items[from.buffer].name, "packed");
    ARRAY_PUSH(nodes, graph_make_copy(graph, node, from.buffer, &from.view, to.buffer, &to.view));
    return to;
}

static void add_attributes(Arena *arena, Call *call, const Block *block) {
    const ConvolutionAxis *axes[] = {&block->depthwise.rows, &block->depthwise.columns};
    int64_t pads[4];
    for (size_t i = 0; i < COUNT_OF(axes); i++) {
        int64_t reach = (axes[i]->output - 1) * axes[i]->stride + axes[i]->taps;
        pads[2 * i] = axes[i]->pad;
        pads[2 * i + 1] = MAX(reach - axes[i]->pad - axes[i]->input, 0);
    }

    int64_t words[EXPRESSION_MOST_WORDS];
    call_add_integer(arena, call, "stride", axes[0]->stride);
    call_add_integers(arena, call, "pads", (Integers){pads, COUNT_OF(pads)});
    call_add_integers(arena, call, "activation",
                      expression_encode(&block->activation.expression, words));
}

// Appends the copies of both filters, and then the call itself.
static void make_calls(Graph *graph, const Block *block, Nodes *nodes) {
    const Node *expand = block->expand, *filter = block->filter;
    Axes taps = axes_between(CONVOLUTION_ROW, CONVOLUTION_COLUMN + 1);
    Place x = place_with_last(expand, block->pointwise.x, CONVOLUTION_CHANNEL);
    Place y = place_with_last(filter, block->depthwise.y, CONVOLUTION_CHANNEL);
    Place weights = copy_filter(graph, expand, &block->pointwise.filter, axes_between(0, 2), nodes);
    Place kernel = copy_filter(graph, filter, &block->depthwise.filter, 1 | taps, nodes);
    Place places[] = {x,
                      weights,
                      node_input(expand, CONVOLUTION_BIAS),
                      kernel,
                      node_input(filter, CONVOLUTION_BIAS),
                      y};

    int buffers[COUNT_OF(places)];
    Call call =
        call_make(&graph->arena, &filter->call, "ExpandedDepthwise", COUNT_OF(places) - 1, 1);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        buffers[i] = places[i].buffer;
        if (buffers[i] != NO_BUFFER)
            call.slots[i].tensors[0] = tensor_of_view(&graph->arena, &places[i].view);
    }
    add_attributes(&graph->arena, &call, block);

    const char *name = graph_join_names(graph, expand->name, block->activate->name);
    name = graph_join_names(graph, name, filter->name);
    ARRAY_PUSH(nodes, graph_make_node(graph, &call, buffers, name));
}

void pass_expansions(Graph *graph, const Target *target) {
    Flow flow = flow_find(graph);
    Splices splices = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        Block block;
        if (!find_block(&flow, &graph->nodes.items[i], &block))
            continue;

        Nodes nodes = {0};
        make_calls(graph, &block, &nodes);
        if (node_block_count(&nodes.items[nodes.count - 1], target) > 0) {
            block.expand->is_removed = block.activate->is_removed = block.filter->is_removed = true;
            for (size_t j = 0; j < nodes.count; j++)
                ARRAY_PUSH(&splices, (Splice){i, nodes.items[j]});
        }
        free(nodes.items);
    }
    graph_splice(graph, &splices);
    free(flow.traffic);
}
