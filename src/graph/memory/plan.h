// Places a graph's own buffers by their lifetimes: from the first call that touches one to the
// last.
#pragma once

#include "graph/graph.h"

// Sets the offsets and the sizes of the three blocks. A buffer shrinks to what calls touch of it,
// and one that none touches becomes unused. Two buffers of a call share memory only if it can
// work in place, element for element, on an input that it is the last to read.
void memory_plan(Graph *graph);
