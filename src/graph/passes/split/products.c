// A deep product with few results becomes a batch of products over pieces of the depth, and a sum.
#include "graph/passes/table.h"

#include "graph/passes/split/split.h"
#include "graph/region.h"
#include "graph/traits.h"
#include "ops/attribute.h"

enum {
    MOST_LINES = 256,     // rows or columns; more can be shared out as they are
    MOST_RESULTS = 16384, // so that the partial sums stay in the cache
    SHALLOWEST_PIECE = 1024,
    PIECE_WORK = 1 << 18, // multiply-adds that are worth a thread's while
    LOADING_ROWS = 4,     // loading the right factor costs about as much as this many rows do
    FEWEST_PIECES = 4,
    MOST_PIECES = 32,
};

typedef struct {
    Place place;
    bool is_transposed;
    int depth_axis;
} Factor;

// It gets the rank of the result, so that the axis of the pieces is the first of both factors.
static Factor factor_read(const Node *node, size_t slot, int rank) {
    Error error;
    Lowering reader = node_reader(node, &error);
    Factor factor = {node_input(node, slot)};
    attribute_bool(&reader, slot == 0 ? "transpose_x1" : "transpose_x2", &factor.is_transposed);
    attribute_bool(&reader, slot == 0 ? "adj_x1" : "adj_x2", &factor.is_transposed);

    while (factor.place.view.rank < rank) {
        Cut whole = {1, factor.place.view.shape[0]};
        factor.place = cut_place(&factor.place, 0, whole, false);
    }
    factor.depth_axis = rank - (factor.is_transposed == (slot == 1) ? 1 : 2);
    return factor;
}

static void add_ending(Graph *graph, const Node *node, const Place *partials, Nodes *nodes) {
    Place result = node_output(node), total = result;
    bool has_bias = call_has_input(&node->call, 2);
    if (has_bias) {
        total.view = region_dense(partials->view.dtype, view_shape(&result.view));
        total.buffer = graph_add_temporary(graph, &total.view, NULL);
    }
    Integers first_axis = {&(int64_t){0}, 1};
    ARRAY_PUSH(nodes, split_make_reduction(graph, node, "ReduceSum", partials, first_axis, &total));
    if (!has_bias)
        return;

    bool narrows = result.view.dtype != total.view.dtype;
    Place terms[] = {total, node_input(node, 2)};
    ARRAY_PUSH(nodes, graph_make_step(graph, node, "Add", terms, 2, narrows ? &total : &result));
    if (narrows)
        ARRAY_PUSH(nodes, graph_make_step(graph, node, "Cast", &total, 1, &result));
}

// The partial sums are of the dtype that the product sums in, so nothing is rounded early.
static void add_stages(Graph *graph, const Node *node, const Factor factors[2], Cut cut,
                       Nodes *nodes) {
    Place result = node_output(node);
    Dtype dtype = factors[0].place.view.dtype == DTYPE_INT8 ? DTYPE_INT32 : DTYPE_FLOAT;
    Place partials = cut_add_partials(graph, node, cut, dtype, view_shape(&result.view));
    for (int rest = 0; rest <= (cut.rest > 0); rest++) {
        Place pieces[] = {cut_place(&factors[0].place, factors[0].depth_axis, cut, rest),
                          cut_place(&factors[1].place, factors[1].depth_axis, cut, rest)};
        Place sums = cut_partials(&partials, cut, rest);
        Node stage = graph_make_step(graph, node, "BatchMatMulV2", pieces, 2, &sums);
        call_add_bool(&graph->arena, &stage.call, "adj_x1", factors[0].is_transposed);
        call_add_bool(&graph->arena, &stage.call, "adj_x2", factors[1].is_transposed);
        ARRAY_PUSH(nodes, stage);
    }

    add_ending(graph, node, &partials, nodes);
}

static bool is_plain_product(const Node *node) {
    if (!node_is_product(node) || node_is(node, "QuantBatchMatmulV3"))
        return false;
    CALL_EACH_TENSOR (&node->call, tensor)
        if (tensor->shape.count == CALL_HIGHEST_RANK)
            return false;
    return node_is_plain(node) && node_has_all_places(node);
}

static void split_product(Graph *graph, const Node *node, const Target *target, Nodes *nodes) {
    if (!is_plain_product(node))
        return;
    View result = node_output(node).view;
    int64_t results = view_element_count(&result), columns = result.shape[result.rank - 1];
    if (results == 0 || results > MOST_RESULTS || MAX(columns, results / columns) > MOST_LINES)
        return;

    Factor factors[] = {factor_read(node, 0, result.rank), factor_read(node, 1, result.rank)};
    if (factors[0].place.view.dtype == DTYPE_INT8 && result.dtype != DTYPE_INT32)
        return;
    int64_t depth = factors[0].place.view.shape[factors[0].depth_axis];
    int64_t work = (results + LOADING_ROWS * columns) * MIN(depth, INT32_MAX);
    int64_t pieces = MIN(MIN(depth / SHALLOWEST_PIECE, work / PIECE_WORK), MOST_PIECES);
    if (pieces >= FEWEST_PIECES &&
        node_block_count(node, target) < MIN(pieces, SPLIT_ENOUGH_BLOCKS))
        add_stages(graph, node, factors, cut_choose(depth, pieces), nodes);
}

void pass_split_products(Graph *graph, const Target *target) {
    replace_each(graph, target, split_product);
}
