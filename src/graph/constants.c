#include "graph/constants.h"

#include "graph/region.h"
#include "graph/uses.h"

enum {
    ALWAYS_KEPT = 4 << 20, // bytes of results; a mask for 1,024 tokens fits
    MOST_GROWTH = 4,       // beyond that; as from int8 to float
};

bool constants_would_swell(const Node *node) {
    double read = 0, written = 0;
    NODE_EACH_ACCESS (node, access) {
        View view = region_of(access.tensor);
        ByteRange range = region_range(&view);
        int64_t bytes = view_element_count(&view) * dtype_size(view.dtype);
        if (access.writes)
            written += (double)bytes;
        else
            read += (double)MIN(bytes, range.end - range.first);
    }
    return written > ALWAYS_KEPT && written > MOST_GROWTH * read;
}

// Everything starts as constant, and what varies spreads from there.
typedef struct {
    Uses uses;
    size_t *last_writes;   // for each buffer, a node
    ARRAY(size_t) pending; // nodes that were found to vary, and have not passed that on
} Spread;

static void vary_node(Spread *spread, size_t index) {
    Node *node = &spread->uses.graph->nodes.items[index];
    if (node->is_constant)
        ARRAY_PUSH(&spread->pending, index);
    node->is_constant = false;
}

static void vary_buffer(Spread *spread, int number) {
    Buffer *buffer = &spread->uses.graph->buffers.items[number];
    if (!buffer->is_constant)
        return;
    buffer->is_constant = false;
    for (const Use *use = spread->uses.firsts[number]; use; use = use->next)
        vary_node(spread, use->node);
}

static void spread_start(Spread *spread, Graph *graph) {
    for (size_t i = 0; i < graph->buffers.count; i++) {
        Buffer *buffer = &graph->buffers.items[i];
        buffer->is_constant = buffer->kind == BUFFER_CONSTANT || buffer->kind == BUFFER_TEMPORARY;
    }

    for (size_t i = 0; i < graph->nodes.count; i++) {
        Node *node = &graph->nodes.items[i];
        node->is_constant = true;
        NODE_EACH_ACCESS (node, access) {
            if (access.writes)
                spread->last_writes[access.buffer] = i;
            if (!graph->buffers.items[access.buffer].is_constant)
                vary_node(spread, i);
        }
        if (node->is_constant && constants_would_swell(node))
            vary_node(spread, i);
    }
}

void constants_mark(Graph *graph) {
    Spread spread = {uses_find(graph), memory_allocate(graph->buffers.count + 1, sizeof(size_t))};
    spread_start(&spread, graph);

    while (spread.pending.count > 0) {
        size_t index = spread.pending.items[--spread.pending.count];
        // A write that follows this node's read cannot be hoisted above it.
        NODE_EACH_ACCESS (&graph->nodes.items[index], access)
            if (access.writes || spread.last_writes[access.buffer] > index)
                vary_buffer(&spread, access.buffer);
    }

    uses_free(&spread.uses);
    free(spread.last_writes);
    free(spread.pending.items);
}

// Gives the kind `to` to the buffers of the kind `from` that the node touches.
static void reclassify(Graph *graph, const Node *node, BufferKind from, BufferKind to) {
    NODE_EACH_ACCESS (node, access)
        if (graph->buffers.items[access.buffer].kind == from)
            graph->buffers.items[access.buffer].kind = to;
}

void constants_hoist(Graph *graph) {
    if (graph->nodes.count == 0)
        return;

    Nodes nodes = {0};
    const Node *end = graph->nodes.items + graph->nodes.count;
    for (const Node *node = graph->nodes.items; node < end; node++) {
        if (node->is_constant) {
            reclassify(graph, node, BUFFER_TEMPORARY, BUFFER_INTERIM);
            ARRAY_PUSH(&nodes, *node);
        }
    }
    graph->constant_count = nodes.count;

    for (const Node *node = graph->nodes.items; node < end; node++) {
        if (!node->is_constant) {
            reclassify(graph, node, BUFFER_INTERIM, BUFFER_DERIVED);
            ARRAY_PUSH(&nodes, *node);
        }
    }
    graph_replace_nodes(graph, nodes);
}
