// Places a graph's own buffers by their lifetimes: from the first call that touches one to the
// last.
//
// There are three blocks: the arena, the derived constants, and what only constant calls touch,
// which is released once they have run. A result that cannot overwrite an input takes a span from
// heap.h. If slots.h keeps the arena within 1.5 times the most that is ever alive, it serves
// instead.
#pragma once

#include "graph/graph.h"

// Sets the offsets and the sizes of the three blocks. A buffer shrinks to what calls touch of it,
// and one that none touches becomes unused. Two buffers of a call share memory only if it can
// work in place, element for element, on an input that it is the last to read.
void memory_plan(Graph *graph);
