#include "graph/passes/flow.h"

Flow flow_find(Graph *graph) {
    size_t count = graph->buffers.count;
    Flow flow = {graph, memory_allocate(count + 1, sizeof(Traffic)), count};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        NODE_EACH_ACCESS (&graph->nodes.items[i], access) {
            Traffic *traffic = &flow.traffic[access.buffer];
            traffic->reads += access.reads;
            traffic->writes += access.writes;
            if (access.writes)
                traffic->writer = i;
        }
    }
    return flow;
}

bool flow_is_steady(const Flow *flow, int buffer) {
    if ((size_t)buffer >= flow->count)
        return true; // a pass writes its own temporaries once
    BufferKind kind = flow->graph->buffers.items[buffer].kind;
    if (kind == BUFFER_TEMPORARY || kind == BUFFER_OUTPUT)
        return flow->traffic[buffer].writes == 1;
    return kind == BUFFER_INPUT || kind == BUFFER_CONSTANT;
}

Node *flow_maker(const Flow *flow, int buffer) {
    if (buffer == NO_BUFFER || (size_t)buffer >= flow->count)
        return NULL;
    const Traffic *traffic = &flow->traffic[buffer];
    if (flow->graph->buffers.items[buffer].kind != BUFFER_TEMPORARY || traffic->writes != 1)
        return NULL;

    Node *node = &flow->graph->nodes.items[traffic->writer];
    if (node->call.output_count == 0 || !node_is_plain(node) || node_output(node).buffer != buffer)
        return NULL;
    NODE_EACH_ACCESS (node, access)
        if (access.reads && !flow_is_steady(flow, access.buffer))
            return NULL;
    return node;
}
