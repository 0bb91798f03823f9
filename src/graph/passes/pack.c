// A constant right factor or filter is packed once, into the layout that its kernel reads.
#include "graph/passes/table.h"

#include "base/map.h"
#include "graph/constants.h"
#include "graph/traits.h"
#include "ops/convolution/packing.h"

// The buffer of the packed factor, or NO_BUFFER. `packs` has those that are made already.
static int pack_once(Graph *graph, size_t index, const ProductPacking *packing, Map *packs,
                     Splices *splices) {
    const Node *product = &graph->nodes.items[index];
    int weights = product->buffers[packing->argument];
    Node pack = {.call = call_make(&graph->arena, &product->call, packing->pack.type, 1, 1),
                 .buffers = (int[]){weights, weights}};
    pack.call.slots = packing->pack.slots;
    if (constants_would_swell(&pack))
        return NO_BUFFER;

    Text text = {0};
    node_add_identity(&pack, &text);
    text_append(&text, &weights, sizeof weights);
    void **place = map_place(packs, text.bytes, text.size);
    if (!*place) {
        text_truncate(&text, 0);
        text_format(&text, "%s.packed", graph->buffers.items[weights].name);
        pack.buffers[1] = graph_add_buffer(graph, BUFFER_TEMPORARY, packing->bytes, text.bytes);
        pack = graph_make_node(graph, &pack.call, pack.buffers, text.bytes);
        ARRAY_PUSH(splices, (Splice){index, pack});
        *place = &pack.buffers[1];
    }
    text_free(&text);
    return *(const int *)*place;
}

static void pack_factor(Graph *graph, size_t index, const Target *target, Map *packs,
                        Splices *splices) {
    Node *node = &graph->nodes.items[index];
    if (node->is_constant || !(node_is_product(node) || node_is(node, "Conv2D")))
        return;
    int weights = node->buffers[node_argument(node, 1)];
    if (weights == NO_BUFFER || !graph->buffers.items[weights].is_constant)
        return;

    Arena scratch = {0};
    ProductPacking packing;
    if (product_packing_find(&node->call, target, &scratch, &packing) ||
        convolution_packing_find(&node->call, target, &scratch, &packing)) {
        int packed = pack_once(graph, index, &packing, packs, splices);
        if (packed != NO_BUFFER) {
            node->call = call_copy_into(&graph->arena, &packing.product);
            node->buffers[packing.argument] = packed;
        }
    }
    arena_free(&scratch);
}

void pass_pack(Graph *graph, const Target *target) {
    Map packs = {0};
    Splices splices = {0};
    for (size_t i = 0; i < graph->nodes.count; i++)
        pack_factor(graph, i, target, &packs, &splices);
    graph_splice(graph, &splices);
    map_free(&packs);
}
