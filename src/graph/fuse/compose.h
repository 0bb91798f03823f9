// Inlining one stage in another that reads what it writes.
#pragma once

#include "graph/fuse/stage.h"

// One stage that has the consumer's outputs, and then those of the producer that are `kept`. NULL
// if the two have no common shape, if the result is too large, or if it would recompute too much.
//
// The consumer may read a slice or a broadcast, or several, only if no output is kept and the
// producer is no epilogue. Otherwise it must read each element once.
Stage *stage_compose(const Graph *graph, const Stage *producer, const Stage *consumer,
                     const bool kept[]);
