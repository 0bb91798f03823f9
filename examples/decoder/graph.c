#include "graph.h"

#include <assert.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ARGS = 8, CACHE_LINE = 64 };

typedef struct Node {
    char name[64];
    SkKernel *kernel;
    size_t arg_count;
    char *data[MOST_ARGS];
    size_t advance[MOST_ARGS];
    struct Node *next;
} Node;

typedef struct Buffer {
    struct Buffer *next;
    _Alignas(CACHE_LINE) char bytes[];
} Buffer;

static void *graph_allocate(Graph *graph, size_t size) {
    size_t whole = sizeof(Buffer) + (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    Buffer *buffer = aligned_alloc(CACHE_LINE, whole);
    if (!buffer)
        errx(EXIT_FAILURE, "out of memory");
    buffer->next = graph->buffers;
    graph->buffers = buffer;
    return memset(buffer->bytes, 0, size);
}

// Of the dtypes that the model uses.
static size_t element_size(Tensor tensor) {
    return tensor.layout.dtype == SK_BFLOAT16 ? 2 : 4;
}

Tensor graph_tensor(Graph *graph, SkDtype dtype, SkIntegers shape) {
    size_t size = shape.count * sizeof *shape.items;
    shape.items = memcpy(graph_allocate(graph, size), shape.items, size);
    Tensor tensor = {{dtype, shape}};
    tensor.data = graph_allocate(graph, tensor_element_count(tensor) * element_size(tensor));
    return tensor;
}

// The node keeps where the tensors are, and `layouts` takes what they are.
static SkTensors node_bind(Node *node, Tensors tensors, SkTensor layouts[MOST_ARGS]) {
    assert(node->arg_count + tensors.count <= MOST_ARGS);
    for (size_t i = 0; i < tensors.count; i++, node->arg_count++) {
        layouts[i] = tensors.items[i].layout;
        node->data[node->arg_count] = tensors.items[i].data;
        node->advance[node->arg_count] = tensors.items[i].advance;
    }
    return (SkTensors){layouts, tensors.count};
}

void graph_add(Graph *graph, const Operation *operation) {
    Node *node = graph_allocate(graph, sizeof *node);
    snprintf(node->name, sizeof node->name, "%s%s", graph->scope, operation->name);
    SkTensor inputs[MOST_ARGS], outputs[MOST_ARGS];
    SkCall call = {operation->type, .attributes = operation->attributes, .name = node->name};
    call.inputs = node_bind(node, operation->inputs, inputs);
    call.outputs = node_bind(node, operation->outputs, outputs);

    SkError error;
    node->kernel = sk_prepare(graph->runtime, &call, &error);
    if (!node->kernel)
        errx(EXIT_FAILURE, "%s: %s", node->name, error.message);
    if (error.status != SK_OK)
        warnx("%s uses the fallback: %s", node->name, error.message);

    *(graph->last ? &graph->last->next : &graph->first) = node;
    graph->last = node;
}

void graph_step(const Graph *graph, size_t position) {
    for (const Node *node = graph->first; node; node = node->next) {
        void *args[MOST_ARGS] = {0};
        for (size_t i = 0; i < node->arg_count; i++)
            args[i] = node->data[i] ? node->data[i] + position * node->advance[i] : NULL;
        if (sk_launch(node->kernel, args) != SK_OK)
            errx(EXIT_FAILURE, "%s met a value that it cannot use", node->name);
    }
}

void graph_free(Graph *graph) {
    for (const Node *node = graph->first; node; node = node->next)
        sk_release(node->kernel);
    for (Buffer *buffer = graph->buffers, *next; buffer; buffer = next) {
        next = buffer->next;
        free(buffer);
    }
}

size_t tensor_element_count(Tensor tensor) {
    size_t count = 1;
    for (size_t i = 0; i < tensor.layout.shape.count; i++)
        count *= (size_t)tensor.layout.shape.items[i];
    return count;
}

Tensor tensor_reshape(Tensor tensor, SkIntegers shape) {
    return tensor_view(tensor, shape, (SkIntegers){0}, 0);
}

Tensor tensor_view(Tensor tensor, SkIntegers shape, SkIntegers stride, int64_t offset) {
    tensor.layout = (SkTensor){tensor.layout.dtype, shape, stride, offset};
    return tensor;
}

Tensor tensor_advancing(Tensor tensor, size_t elements) {
    tensor.advance = elements * element_size(tensor);
    return tensor;
}
