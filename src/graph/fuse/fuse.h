// Merging neighbours into one call.
#pragma once

#include "graph/graph.h"
#include "ops/target.h"

// Element-wise calls fuse with each other, and into the prologues and epilogues of anchors. The
// nodes must be marked as constant or not. Their order may change, as far as their hazards allow.
void pass_fuse(Graph *graph, const Target *target);
