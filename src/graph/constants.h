// The calls that depend only on constants, and so can run once, before all the others.
#pragma once

#include "graph/graph.h"

// Sets `is_constant` afresh, on every node and buffer.
void constants_mark(Graph *graph);
// Whether a call's results are so much larger than its inputs, as after a broadcast, that they are
// better computed at each launch than kept.
bool constants_would_swell(const Node *node);
// Moves the marked calls to the front, and makes what they write derived or interim.
void constants_hoist(Graph *graph);
