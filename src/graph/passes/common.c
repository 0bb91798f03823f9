// Drops a call that repeats an earlier one on unchanged inputs. Its readers get the earlier
// results.
#include "graph/passes/table.h"

#include "base/map.h"
#include "graph/traits.h"

typedef struct {
    size_t writes;        // in the whole graph
    size_t writes_so_far; // to its hazard class
    int stand_in;         // itself, or the buffer that holds the same
} Tally;

// Whether each of the node's results is all that its buffer ever holds. `kind` is the one that
// the buffers may have besides temporary.
static bool owns_results(const Graph *graph, const Node *node, const Tally *tallies,
                         BufferKind kind) {
    NODE_EACH_ACCESS (node, access) {
        if (access.reads && !access.writes)
            continue;
        BufferKind own = graph->buffers.items[access.buffer].kind;
        if (access.reads || !access.writes || tallies[access.buffer].writes != 1)
            return false;
        if (own != BUFFER_TEMPORARY && own != kind)
            return false;
    }
    return true;
}

static void identify(const Graph *graph, const Node *node, const Tally *tallies, Text *identity) {
    text_truncate(identity, 0);
    node_add_identity(node, identity);
    NODE_EACH_ACCESS (node, access) {
        if (!access.reads)
            continue;
        size_t input[] = {(size_t)access.argument, (size_t)access.buffer,
                          tallies[graph_hazard_class(graph, access.buffer)].writes_so_far};
        text_append(identity, input, sizeof input);
    }
}

static void merge_if_repeated(Graph *graph, Node *node, Tally *tallies, Map *seen, Text *identity) {
    if (!owns_results(graph, node, tallies, BUFFER_OUTPUT))
        return;
    call_normalise(&graph->arena, &node->call);
    identify(graph, node, tallies, identity);
    void **place = map_place(seen, identity->bytes, identity->size);
    const Node *earlier = *place;
    if (!earlier) {
        *place = node;
        return;
    }

    node->is_removed = owns_results(graph, node, tallies, BUFFER_TEMPORARY);
    NODE_EACH_ACCESS (node, access)
        if (node->is_removed && access.writes)
            tallies[access.buffer].stand_in = earlier->buffers[access.argument];
}

void pass_common_calls(Graph *graph, const Target *target) {
    (void)target;
    Tally *tallies = memory_allocate(graph->buffers.count + 1, sizeof *tallies);
    for (size_t i = 0; i < graph->buffers.count; i++)
        tallies[i].stand_in = (int)i;
    for (size_t i = 0; i < graph->nodes.count; i++)
        NODE_EACH_ACCESS (&graph->nodes.items[i], access)
            tallies[access.buffer].writes += access.writes;

    Map seen = {0};
    Text identity = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        Node *node = &graph->nodes.items[i];
        NODE_EACH_ACCESS (node, access)
            node->buffers[access.argument] = tallies[access.buffer].stand_in;
        merge_if_repeated(graph, node, tallies, &seen, &identity);
        NODE_EACH_ACCESS (node, access)
            tallies[graph_hazard_class(graph, access.buffer)].writes_so_far += access.writes;
    }

    text_free(&identity);
    map_free(&seen);
    free(tallies);
}
