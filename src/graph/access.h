// What a node reads and writes.
#pragma once

#include "graph/graph.h"

// One tensor of a node, with its buffer.
typedef struct {
    Tensor *tensor; // NULL after the last
    int argument;   // its place in `args`, and in the node's buffers
    int buffer;
    bool reads, writes; // an optimiser or a scatter does both to what it updates
    size_t slot, member;
} Access;

// A loop over the tensors that have a buffer, inputs first.
#define NODE_EACH_ACCESS(node, access) \
    for (Access access = access_first(node); (access).tensor; access_advance(node, &(access)))

Access access_first(const Node *node);
void access_advance(const Node *node, Access *access);

Tensor *node_tensor(const Node *node, int argument);
// The place in `args` of a slot's first tensor. The outputs' slots are numbered after the inputs'.
int node_argument(const Node *node, size_t slot);
bool call_has_input(const Call *call, size_t slot);
bool node_is(const Node *node, const char *type);
// Whether none of its tensors has a blocked format.
bool node_is_plain(const Node *node);

// The number under which to track a buffer's hazards: its own, except that all state buffers share
// one, graph->buffers.count, since they may overlap.
int graph_hazard_class(const Graph *graph, int buffer);
// Whether two tensors may share a byte. Those of different state buffers may.
bool accesses_may_overlap(const Graph *graph, const Access *a, const Access *b);
