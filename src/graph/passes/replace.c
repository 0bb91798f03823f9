#include "graph/passes/replace.h"

#include "graph/traits.h"

// The last call gives the user's result, and keeps the user's name.
static void name_stages(Graph *graph, Node *stages, size_t count) {
    for (size_t i = 0; i + 1 < count; i++) {
        char *name = string_format("%s.part%zu", stages[i].name, i);
        stages[i].name = arena_string(&graph->arena, name);
        free(name);
    }
}

void replace_each(Graph *graph, const Target *target, Replacer *replacer) {
    Splices splices = {0};
    Nodes stages = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        Node *node = &graph->nodes.items[i];
        stages.count = 0;
        if (!node->is_constant)
            replacer(graph, node, target, &stages);
        for (size_t stage = 0; stage < stages.count; stage++)
            if (node_block_count(&stages.items[stage], target) == 0)
                stages.count = 0;
        if (stages.count == 0)
            continue;

        name_stages(graph, stages.items, stages.count);
        for (size_t stage = 0; stage < stages.count; stage++)
            ARRAY_PUSH(&splices, (Splice){i, stages.items[stage]});
        node->is_removed = true;
    }
    free(stages.items);
    graph_splice(graph, &splices);
}
