// Which call made each value, for the passes that replace several calls by one.
#pragma once

#include "graph/edit.h"

typedef struct {
    size_t writer;     // the node that writes the buffer last
    int writes, reads; // how many tensors do so
} Traffic;

// It knows the buffers that the graph had when it was made.
typedef struct {
    Graph *graph;
    Traffic *traffic; // for each buffer
    size_t count;
} Flow;

// Release it with free(flow.traffic).
Flow flow_find(Graph *graph);
// Whether every read of the buffer sees the same data, so that a read may move to a later call.
bool flow_is_steady(const Flow *flow, int buffer);
// The only call that writes a temporary, or NULL. All that it reads is steady, all its tensors are
// plain, and the temporary is its first output.
Node *flow_maker(const Flow *flow, int buffer);
