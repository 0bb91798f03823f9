// A long ArgMax finds each piece's maximum, then the first piece with the greatest. The index is
// that piece's own, plus where the piece starts.
#include "graph/passes/table.h"

#include "graph/passes/split/split.h"
#include "graph/region.h"
#include "graph/traits.h"
#include "ops/attribute.h"

static int axis_of(const Node *node, int rank) {
    Error error;
    Lowering reader = node_reader(node, &error);
    int64_t axis = 0;
    if (node_is(node, "ArgMaxV2"))
        axis = node->call.slots[1].tensors->constants.items[0];
    else
        attribute_integer(&reader, "dimension", &axis);
    return (int)(axis < 0 ? axis + rank : axis);
}

static Node search_pieces(Graph *graph, const Node *model, const Place *x, int axis,
                          const Place *indices, const Place *values) {
    Node node =
        graph_make_step(graph, model, "ArgMaxWithValue", (Place[]){*x, *indices}, 2, values);
    node.call.input_count = 1;
    node.call.output_count = 2;
    call_add_integer(&graph->arena, &node.call, "dimension", axis);
    return node;
}

// The partial results with the pieces on `axis`, where the input has its reduced axis.
static Place pieces_on(const Place *partials, int axis) {
    Place place = *partials;
    for (int i = 0; i < axis; i++) {
        SWAP(place.view.shape[i], place.view.shape[i + 1]);
        SWAP(place.view.stride[i], place.view.stride[i + 1]);
    }
    return place;
}

// The user's call chooses among the pieces, and so also gives the value if that is wanted.
static void add_choice(Graph *graph, const Node *node, const Place *indices, const Place *values,
                       int axis, Cut cut, Nodes *nodes) {
    int result = node_argument(node, node->call.input_count);
    Place y = node_output(node);
    Place best = {.view = region_dense(y.view.dtype, view_shape(&y.view))}, within = best;
    best.buffer = graph_add_temporary(graph, &best.view, NULL);
    within.buffer = graph_add_temporary(graph, &within.view, NULL);

    Node choose = graph_make_node(graph, &node->call, node->buffers, node->name);
    Place maxima = pieces_on(values, axis);
    tensor_set_view(&graph->arena, node_tensor(&choose, 0), &maxima.view);
    tensor_set_view(&graph->arena, node_tensor(&choose, result), &best.view);
    choose.buffers[0] = maxima.buffer;
    choose.buffers[result] = best.buffer;
    ARRAY_PUSH(nodes, choose);

    int64_t kept = indices->view.rank - 1;
    View flat = region_dense(y.view.dtype, (Integers){indices->view.shape + 1, (size_t)kept});
    Place inputs[] = {pieces_on(indices, (int)kept), {best.buffer, flat}, {NO_BUFFER}};
    Node pick = graph_make_step(graph, node, "GatherV2", inputs, 3, &(Place){within.buffer, flat});
    pick.call.slots[2].tensors[0] = tensor_of_values(&graph->arena, (Integers){&kept, 1});
    call_add_integer(&graph->arena, &pick.call, "batch_dims", kept);
    ARRAY_PUSH(nodes, pick);

    Node add = graph_make_step(graph, node, "Axpy", (Place[]){within, best}, 2, &y);
    call_add_integer(&graph->arena, &add.call, "alpha", cut.length);
    ARRAY_PUSH(nodes, add);
}

static void split_argmax(Graph *graph, const Node *node, const Target *target, Nodes *nodes) {
    if (!node_is(node, "ArgMaxV2") && !node_is(node, "ArgMaxWithValue"))
        return;
    Place x = node_input(node, 0);
    int axis = axis_of(node, x.view.rank);
    if (x.buffer == NO_BUFFER || x.view.rank == 0)
        return;
    View kept = x.view;
    view_drop_axis(&kept, axis);
    int64_t pieces = split_count_pieces(node, target, &x.view, view_element_count(&kept));
    if (pieces == 0)
        return;

    Cut cut = cut_choose(x.view.shape[axis], pieces);
    Dtype index_dtype = node->call.slots[node->call.input_count].tensors->dtype;
    Place indices = cut_add_partials(graph, node, cut, index_dtype, view_shape(&kept));
    Place values = cut_add_partials(graph, node, cut, kept.dtype, view_shape(&kept));
    for (int rest = 0; rest <= (cut.rest > 0); rest++) {
        Place piece = cut_place(&x, axis, cut, rest);
        Place found[] = {cut_partials(&indices, cut, rest), cut_partials(&values, cut, rest)};
        ARRAY_PUSH(nodes, search_pieces(graph, node, &piece, axis + 1, &found[0], &found[1]));
    }
    add_choice(graph, node, &indices, &values, axis, cut, nodes);
}

void pass_split_argmax(Graph *graph, const Target *target) {
    replace_each(graph, target, split_argmax);
}
