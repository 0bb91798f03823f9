// A small decoder in the style of Llama, with random weights in bfloat16 and activations in float.
#pragma once

#include "graph.h"

// The positions that the cache of keys and values holds.
enum { MODEL_CONTEXT = 64 };

// Adds one step of `batch` sequences to the graph. Returns their tokens, which each step reads and
// then replaces with the next ones.
const int32_t *model_build(Graph *graph, int64_t batch);
