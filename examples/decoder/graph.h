// A network as a list of prepared kernels and their arguments. A failure ends the program.
#pragma once

#include <static_kernel/static_kernel.h>

// A description, and the memory that it describes.
typedef struct {
    SkTensor layout;
    char *data;
    size_t advance; // bytes by which `data` moves with each position of the sequence
} Tensor;

typedef struct {
    const Tensor *items;
    size_t count;
} Tensors;

typedef struct {
    const char *name, *type;
    Tensors inputs, outputs;
    SkAttributes attributes;
} Operation;

typedef struct {
    SkRuntime *runtime;
    char scope[32]; // starts the names of the operations that are added
    struct Node *first, *last;
    struct Buffer *buffers;
} Graph;

#define TENSORS(...) SK_LIST(Tensor, __VA_ARGS__)
#define DIMS(...) ((SkIntegers)SK_SHAPE(__VA_ARGS__))
#define GRAPH_ADD(graph, ...) graph_add(graph, &(Operation){__VA_ARGS__})

// Zeroed, and owned by the graph.
Tensor graph_tensor(Graph *graph, SkDtype dtype, SkIntegers shape);
void graph_add(Graph *graph, const Operation *operation);
// Launches every operation once.
void graph_step(const Graph *graph, size_t position);
void graph_free(Graph *graph);

size_t tensor_element_count(Tensor tensor);
// The same memory under another shape, which is kept by reference. All numbers count elements.
Tensor tensor_reshape(Tensor tensor, SkIntegers shape);
Tensor tensor_view(Tensor tensor, SkIntegers shape, SkIntegers stride, int64_t offset);
// A tensor that starts `elements` further on at each position. Its kernel stays the same.
Tensor tensor_advancing(Tensor tensor, size_t elements);
