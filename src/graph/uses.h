// Every access of a graph, chained in order for each hazard class that can be written.
#pragma once

#include "graph/access.h"

// A pass looks past at most this many uses that do not concern it, and then gives up. That keeps
// it linear when all calls touch one buffer.
enum { USES_PATIENCE = 32 };

typedef struct Use {
    Access access;
    size_t node;                 // its index
    struct Use *previous, *next; // of the same class
} Use;

typedef struct {
    Graph *graph;
    Use *items;     // by node, then by argument, so addresses compare as times do
    size_t *starts; // in `items`, for each node and one more
    Use **firsts;   // for each class
} Uses;

Uses uses_find(Graph *graph);
void uses_free(Uses *uses);
// Takes a use out of its chain.
void uses_unlink(Uses *uses, Use *use);
// Gives a use the buffer of `neighbour`, and walks from there to its place in that chain.
void uses_move(Uses *uses, Use *use, Use *neighbour);
// Marks the node as removed, and unlinks its uses.
void uses_remove_node(Uses *uses, size_t node);
