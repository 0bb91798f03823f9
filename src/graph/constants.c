#include "graph/constants.h"

#include "graph/access.h"
#include "graph/region.h"

#include <string.h>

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

// A node that was taken for constant when it touched a buffer.
typedef struct Dependant {
    size_t node;
    const struct Dependant *next;
} Dependant;

typedef struct {
    const Dependant *dependants;
    size_t last_write; // a node
    bool is_launched;  // a node that varies has read it, so no later write can be hoisted
} History;

// Nodes are taken for constant until a later one shows otherwise, which then spreads back.
typedef struct {
    Graph *graph;
    History *histories;    // for each buffer
    ARRAY(size_t) pending; // nodes that were found to vary, and have not passed that on
    Arena arena;           // owns the dependants
} Spread;

static void vary_buffer(Spread *spread, int buffer) {
    spread->graph->buffers.items[buffer].is_constant = false;
    const Dependant **first = &spread->histories[buffer].dependants;
    for (; *first; *first = (*first)->next) {
        Node *node = &spread->graph->nodes.items[(*first)->node];
        if (node->is_constant)
            ARRAY_PUSH(&spread->pending, (*first)->node);
        node->is_constant = false;
    }
}

static void pass_on(Spread *spread) {
    while (spread->pending.count > 0) {
        size_t index = spread->pending.items[--spread->pending.count];
        NODE_EACH_ACCESS (&spread->graph->nodes.items[index], access) {
            History *history = &spread->histories[access.buffer];
            history->is_launched = true;
            if (access.writes || history->last_write > index)
                vary_buffer(spread, access.buffer);
        }
    }
}

static void mark_node(Spread *spread, size_t index) {
    Node *node = &spread->graph->nodes.items[index];
    node->is_constant = true;
    NODE_EACH_ACCESS (node, access) {
        History *history = &spread->histories[access.buffer];
        if (access.writes)
            history->last_write = index;
        if (!spread->graph->buffers.items[access.buffer].is_constant)
            node->is_constant = false;
        if (access.writes && history->is_launched)
            node->is_constant = false;
    }

    if (!node->is_constant || constants_would_swell(node)) {
        node->is_constant = false;
        ARRAY_PUSH(&spread->pending, index);
        pass_on(spread);
        return;
    }
    NODE_EACH_ACCESS (node, access) {
        const Dependant **first = &spread->histories[access.buffer].dependants;
        *first = arena_copy(&spread->arena, &(Dependant){index, *first}, sizeof(Dependant));
    }
}

void constants_mark(Graph *graph) {
    for (size_t i = 0; i < graph->buffers.count; i++) {
        Buffer *buffer = &graph->buffers.items[i];
        buffer->is_constant = buffer->kind == BUFFER_CONSTANT || buffer->kind == BUFFER_TEMPORARY;
    }

    Spread spread = {graph, memory_allocate(graph->buffers.count + 1, sizeof(History))};
    for (size_t i = 0; i < graph->nodes.count; i++)
        mark_node(&spread, i);
    free(spread.histories);
    free(spread.pending.items);
    arena_free(&spread.arena);
}

// Gives the kind `to` to the buffers of the kind `from` that the node touches.
static void reclassify(Graph *graph, const Node *node, BufferKind from, BufferKind to) {
    NODE_EACH_ACCESS (node, access)
        if (graph->buffers.items[access.buffer].kind == from)
            graph->buffers.items[access.buffer].kind = to;
}

void constants_hoist(Graph *graph) {
    Node *nodes = graph->nodes.items;
    Nodes constants = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        if (nodes[i].is_constant) {
            reclassify(graph, &nodes[i], BUFFER_TEMPORARY, BUFFER_INTERIM);
            ARRAY_PUSH(&constants, nodes[i]);
        }
    }
    graph->constant_count = constants.count;
    if (constants.count == 0)
        return;

    size_t end = graph->nodes.count;
    for (size_t i = graph->nodes.count; i-- > 0;) {
        if (!nodes[i].is_constant) {
            reclassify(graph, &nodes[i], BUFFER_INTERIM, BUFFER_DERIVED);
            nodes[--end] = nodes[i];
        }
    }
    memcpy(nodes, constants.items, constants.count * sizeof *nodes);
    free(constants.items);
}
