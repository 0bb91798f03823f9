// A small decoder in the style of Llama, with random weights in bfloat16 and activations in float.
#pragma once

#include <static_kernel/graph.h>

// The positions that the cache of keys and values holds.
enum { MODEL_CONTEXT = 64 };

typedef struct Model Model;

// Describes one step of `batch` sequences in the graph, which must be empty.
Model *model_build(SkGraph *graph, int64_t batch);
// What to launch the graph with, for the step at `position`.
void *const *model_buffers(Model *model, size_t position);
// Each step reads these, and then replaces them with the next ones.
const int32_t *model_tokens(const Model *model);
void model_free(Model *model);
