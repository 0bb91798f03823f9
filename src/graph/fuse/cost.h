// The fusions that would be slower than their members.
#pragma once

#include "graph/fuse/stage.h"

// Whether to compute the producer's expression this many times, rather than once for each element.
bool cost_allows_runs(const Stage *producer, int64_t runs);
// Whether a composed stage fills its vectors about as well as its parts did. All are simplified.
bool cost_allows_shape(const Stage *composed, const Stage *producer, const Stage *consumer);
// Whether a simplified copy is no transposition, for which the copy kernel is much faster.
bool cost_allows_copy(const Stage *copy);
// Whether an anchor can take this prologue or epilogue, which has the shape of its tensor `own`.
bool cost_allows_layouts(const Stage *stage, const Node *anchor, const View *own);
