#include "graph/graph.h"

#include "graph/edit.h"

#include <stdio.h>

const char *buffer_kind_name(BufferKind kind) {
    static const char *const names[] = {
        [BUFFER_INPUT] = "input",
        [BUFFER_OUTPUT] = "output",
        [BUFFER_STATE] = "state",
        [BUFFER_CONSTANT] = "constant",
        [BUFFER_TEMPORARY] = "temporary",
        [BUFFER_DERIVED] = "derived",
        [BUFFER_INTERIM] = "interim",
        [BUFFER_UNUSED] = "unused",
        [BUFFER_EXCLUSIVE] = "exclusive state",
    };
    return names[kind];
}

static const char *name_or_number(Graph *graph, const char *name, const char *stem, size_t number) {
    if (name && *name)
        return arena_string(&graph->arena, name);

    char numbered[CALL_LONGEST_TYPE + 24];
    snprintf(numbered, sizeof numbered, "%s_%zu", stem, number);
    return arena_string(&graph->arena, numbered);
}

int graph_add_buffer(Graph *graph, BufferKind kind, int64_t size, const char *name) {
    size_t number = graph->buffers.count;
    name = name_or_number(graph, name, buffer_kind_name(kind), number);
    ARRAY_PUSH(&graph->buffers, (Buffer){.kind = kind, .size = size, .name = name});
    return (int)number;
}

Node graph_make_node(Graph *graph, const Call *call, const int *buffers, const char *name) {
    Node node = {
        .call = call_copy_into(&graph->arena, call),
        .buffers = arena_copy(&graph->arena, buffers, call_tensor_count(call) * sizeof *buffers),
        .name = name_or_number(graph, name, call->type, graph->nodes.count),
    };

    int *buffer = node.buffers;
    CALL_EACH_TENSOR (call, tensor) {
        if (!tensor->present)
            *buffer = NO_BUFFER;
        buffer++;
    }
    return node;
}

void graph_add_call(Graph *graph, const Call *call, const int *buffers, const char *name) {
    Node node = graph_make_node(graph, call, buffers, name);
    ARRAY_PUSH(&graph->nodes, node);
}

void graph_sweep(Graph *graph) {
    size_t kept = 0;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        if (graph->nodes.items[i].is_removed)
            continue;
        if (kept < i)
            graph->nodes.items[kept] = graph->nodes.items[i];
        kept++;
    }
    graph->nodes.count = kept;
}

void graph_replace_nodes(Graph *graph, Nodes nodes) {
    free(graph->nodes.items);
    graph->nodes = nodes;
}

void graph_splice(Graph *graph, Splices *splices) {
    Node *nodes = graph->nodes.items;
    size_t old = graph->nodes.count, end = old + splices->count;
    if (end > graph->nodes.capacity) {
        nodes = graph->nodes.items = memory_resize(nodes, end, sizeof *nodes);
        graph->nodes.capacity = end;
    }
    graph->nodes.count = end;

    for (size_t i = splices->count; i-- > 0;) {
        while (old > splices->items[i].before)
            nodes[--end] = nodes[--old];
        nodes[--end] = splices->items[i].node;
    }
    free(splices->items);
    *splices = (Splices){0};
}

void graph_free(Graph *graph) {
    free(graph->buffers.items);
    free(graph->nodes.items);
    free(graph->moves.items);
    arena_free(&graph->arena);
    *graph = (Graph){0};
}
