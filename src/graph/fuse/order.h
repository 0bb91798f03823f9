// What must run before what, kept up to date while nodes merge into groups.
//
// Each group has a position, and every dependence leads to a greater one. Two groups can merge if
// some position lies after all that either waits for, and before all that waits for either. That
// takes no search of the graph, and a merger that would close a cycle has no such position.
#pragma once

#include "graph/graph.h"

enum { NO_NODE = -1 };

typedef ARRAY(int) NodeNumbers;

// The contents of a buffer, from a write that fills it up to the next such write.
typedef struct {
    int reads;    // by all groups
    bool escapes; // the user can see it
} Life;

// What one tensor of a node touches.
typedef struct {
    int life;
    int writer; // of an input: the last node that may have written any of it, or NO_NODE
} Origin;

typedef struct {
    int merged_into; // another member, or its own number if it leads its group
    Origin *origins; // in `args` order
    // The rest holds for a leader.
    double position;
    NodeNumbers before, after; // members of the groups that it waits for, and that wait for it
} Vertex;

typedef struct {
    Vertex *vertices; // one for each node
    size_t count;
    ARRAY(Life) lives;
    Arena arena;
} Order;

void order_build(Order *order, const Graph *graph);
void order_free(Order *order);
int order_leader(Order *order, int node);
// Where two leaders could run as one, if anywhere. The consumer waits for the producer.
bool order_find_position(Order *order, int producer, int consumer, double *position);
// The consumer leads from now on.
void order_merge(Order *order, int producer, int consumer, double position);
