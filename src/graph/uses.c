#include "graph/uses.h"

static bool is_chained(const Graph *graph, const Use *use) {
    BufferKind kind = graph->buffers.items[use->access.buffer].kind;
    return kind != BUFFER_INPUT && kind != BUFFER_CONSTANT;
}

static Use **first_of(const Uses *uses, const Use *use) {
    return &uses->firsts[graph_hazard_class(uses->graph, use->access.buffer)];
}

static void link_between(Uses *uses, Use *use, Use *previous, Use *next) {
    use->previous = previous;
    use->next = next;
    if (previous)
        previous->next = use;
    else
        *first_of(uses, use) = use;
    if (next)
        next->previous = use;
}

Uses uses_find(Graph *graph) {
    size_t most = 0, count = 0;
    for (size_t i = 0; i < graph->nodes.count; i++)
        most += call_tensor_count(&graph->nodes.items[i].call);
    Uses uses = {.graph = graph,
                 .items = memory_allocate(most + 1, sizeof(Use)),
                 .starts = memory_allocate(graph->nodes.count + 1, sizeof(size_t)),
                 .firsts = memory_allocate(graph->buffers.count + 1, sizeof(Use *))};

    for (size_t i = 0; i < graph->nodes.count; i++) {
        NODE_EACH_ACCESS (&graph->nodes.items[i], access)
            uses.items[count++] = (Use){access, i};
        uses.starts[i + 1] = count;
    }
    while (count > 0) {
        Use *use = &uses.items[--count];
        if (is_chained(graph, use))
            link_between(&uses, use, NULL, *first_of(&uses, use));
    }
    return uses;
}

void uses_free(Uses *uses) {
    free(uses->items);
    free(uses->starts);
    free((void *)uses->firsts);
}

void uses_unlink(Uses *uses, Use *use) {
    if (*first_of(uses, use) == use)
        *first_of(uses, use) = use->next;
    if (use->previous)
        use->previous->next = use->next;
    if (use->next)
        use->next->previous = use->previous;
    use->previous = use->next = NULL;
}

void uses_move(Uses *uses, Use *use, Use *neighbour) {
    uses_unlink(uses, use);
    use->access.buffer = neighbour->access.buffer;
    uses->graph->nodes.items[use->node].buffers[use->access.argument] = use->access.buffer;
    if (!is_chained(uses->graph, use))
        return;

    while (neighbour->next && neighbour->next < use)
        neighbour = neighbour->next;
    while (neighbour->previous && neighbour->previous > use)
        neighbour = neighbour->previous;
    if (neighbour < use)
        link_between(uses, use, neighbour, neighbour->next);
    else
        link_between(uses, use, neighbour->previous, neighbour);
}

void uses_remove_node(Uses *uses, size_t node) {
    uses->graph->nodes.items[node].is_removed = true;
    for (size_t i = uses->starts[node]; i < uses->starts[node + 1]; i++)
        uses_unlink(uses, &uses->items[i]);
}
