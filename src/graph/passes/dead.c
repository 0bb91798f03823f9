// Drops the calls whose results nothing reads.
#include "graph/passes/table.h"

#include "graph/access.h"
#include "graph/region.h"

// `wanted` has, for each buffer, the hull of what later calls read.
static bool is_needed(const Graph *graph, const Node *node, const ByteRange *wanted) {
    NODE_EACH_ACCESS (node, access) {
        View view = region_of(access.tensor);
        ByteRange range = region_range(&view), hull = wanted[access.buffer];
        if (!access.writes || range.end == 0)
            continue;
        if (graph->buffers.items[access.buffer].kind != BUFFER_TEMPORARY)
            return true;
        if (range.first < hull.end && hull.first < range.end)
            return true;
    }
    return false;
}

static void want_inputs(const Node *node, ByteRange *wanted) {
    NODE_EACH_ACCESS (node, access) {
        if (!access.reads)
            continue;
        View view = region_of(access.tensor);
        wanted[access.buffer] = ranges_join(wanted[access.buffer], region_range(&view));
    }
}

void pass_dead_calls(Graph *graph, const Target *target) {
    (void)target;
    ByteRange *wanted = memory_allocate(graph->buffers.count + 1, sizeof *wanted);
    for (size_t i = graph->nodes.count; i-- > 0;) {
        Node *node = &graph->nodes.items[i];
        node->is_removed = !is_needed(graph, node, wanted);
        if (!node->is_removed)
            want_inputs(node, wanted);
    }
    free(wanted);
}
