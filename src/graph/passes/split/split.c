#include "graph/passes/split/split.h"

#include "graph/region.h"
#include "graph/traits.h"

#include <assert.h>

// Of reductions.
enum {
    PIECE_BYTES = 1 << 17, // that are worth a thread's while
    SHORTEST_PIECE = 64,   // elements for each partial result
    FEWEST_PIECES = 4,
    MOST_PIECES = 64,
};

int64_t split_count_pieces(const Node *node, const Target *target, const View *x, int64_t results) {
    int64_t elements = view_element_count(x);
    int64_t pieces = MIN(elements * dtype_size(x->dtype) / PIECE_BYTES, MOST_PIECES);
    pieces = MIN(pieces, elements / MAX(results, 1) / SHORTEST_PIECE);
    if (pieces < FEWEST_PIECES || x->rank == CALL_HIGHEST_RANK)
        return 0;
    return node_block_count(node, target) < MIN(pieces, SPLIT_ENOUGH_BLOCKS) ? pieces : 0;
}

Cut cut_choose(int64_t extent, int64_t most) {
    assert(most >= 1 && most <= extent);
    for (int64_t pieces = most; pieces > most / 2; pieces--)
        if (extent % pieces == 0)
            return (Cut){pieces, extent / pieces, 0};

    int64_t length = divide_up(extent, most);
    return (Cut){extent / length, length, extent % length};
}

Place cut_place(const Place *whole, int axis, Cut cut, bool rest) {
    assert(whole->view.rank < CALL_HIGHEST_RANK);
    Place place = *whole;
    View *view = &place.view;
    for (int i = view->rank++; i > 0; i--) {
        view->shape[i] = view->shape[i - 1];
        view->stride[i] = view->stride[i - 1];
    }

    view->stride[0] = cut.length * whole->view.stride[axis];
    view->shape[0] = rest ? 1 : cut.pieces;
    view->shape[axis + 1] = rest ? cut.rest : cut.length;
    if (rest)
        view->offset += cut.pieces * view->stride[0];
    return place;
}

Place cut_add_partials(Graph *graph, const Node *node, Cut cut, Dtype dtype, Integers result) {
    int64_t shape[CALL_HIGHEST_RANK] = {cut.pieces + (cut.rest > 0)};
    for (size_t axis = 0; axis < result.count; axis++)
        shape[axis + 1] = result.items[axis];

    View view = region_dense(dtype, (Integers){shape, result.count + 1});
    return graph_add_place(graph, view, node->name, "partial");
}

Place cut_partials(const Place *partials, Cut cut, bool rest) {
    Place place = *partials;
    place.view.shape[0] = rest ? 1 : cut.pieces;
    if (rest)
        place.view.offset = cut.pieces * place.view.stride[0];
    return place;
}

Node split_make_reduction(Graph *graph, const Node *model, const char *type, const Place *x,
                          Integers axes, const Place *y) {
    Node node = graph_make_step(graph, model, type, (Place[]){*x, {NO_BUFFER}}, 2, y);
    node.call.slots[1].tensors[0] = tensor_of_values(&graph->arena, axes);
    call_add_bool(&graph->arena, &node.call, "keep_dims", x->view.rank == y->view.rank);
    return node;
}
