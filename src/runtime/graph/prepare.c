// From a described graph to tasks: optimises it, finds its kernels and allocates its memory.
#include "call/element.h"
#include "graph/region.h"
#include "runtime/graph/handle.h"
#include "runtime/guest.h"

_Static_assert(BLOCK_ALIGNMENT % GRAPH_ALIGNMENT == 0, "the memory plan's offsets stay aligned");

typedef struct {
    SkGraph *graph;
    Map kernels;    // by the text of their calls
    Text text;      // of the latest call, or of the graph
    size_t *places; // of each external buffer, by its number
    bool warned;    // an installed kernel could not be loaded
    Error warning;  // the first such
} Preparation;

static SkKernel *kernel_for(Preparation *preparation, const Node *node, Error *error) {
    SkGraph *graph = preparation->graph;
    Text *text = &preparation->text;
    text_truncate(text, 0);
    bool runs_once = node < graph->ir.nodes.items + graph->ir.constant_count;
    if (runs_once)
        text_add(text, "once ");
    dump_write(&node->call, NULL, text);
    void **place = map_place(&preparation->kernels, text->bytes, text->size);
    if (*place)
        return *place;

    // The room is made first, so that running out of memory cannot lose the kernel.
    ARRAY_PUSH(&graph->kernels, NULL);
    bool routed;
    SkKernel *kernel = kernel_prepare(graph->runtime, &node->call, runs_once, &routed, error);
    *place = graph->kernels.items[graph->kernels.count - 1] = kernel;
    if (!routed)
        error_record_place(error, "call %.200s", node->name);
    if (kernel && !routed && !preparation->warned) {
        preparation->warned = true;
        preparation->warning = *error;
    }
    return kernel;
}

// A kernel may read a tensor that has values and no buffer, as Fill's does, so they get storage.
static bool store_values(Arena *arena, const Tensor *tensor, void **storage, Error *error) {
    size_t size = (size_t)dtype_size(tensor->dtype), count = tensor->constants.count;
    View view = region_of(tensor);
    if (!element_is_number(tensor->dtype) || region_range(&view).end > (int64_t)(count * size))
        return error_set(error, ERROR_INVALID,
                         "a tensor reaches past its values; give it a buffer");

    char *bytes = *storage = arena_allocate(arena, count, size);
    for (size_t i = 0; i < count; i++)
        element_store_constant(tensor->dtype, tensor->constants.items[i], bytes + i * size);
    return true;
}

static bool bind_values(Arena *arena, const Node *node, void **args, Error *error) {
    const int *buffer = node->buffers;
    CALL_EACH_TENSOR (&node->call, tensor) {
        if (*buffer == NO_BUFFER && tensor->present && !store_values(arena, tensor, args, error))
            return error_at(error, "call %.200s", node->name);
        buffer++;
        args++;
    }
    return true;
}

static bool make_tasks(Preparation *preparation, Error *error) {
    SkGraph *graph = preparation->graph;
    const Nodes *nodes = &graph->ir.nodes;
    size_t arg_count = 0;
    for (size_t i = 0; i < nodes->count; i++)
        arg_count += call_tensor_count(&nodes->items[i].call);
    graph->tasks = memory_allocate(nodes->count, sizeof *graph->tasks);
    void **args = graph->args = memory_allocate(arg_count, sizeof *args);

    for (size_t i = 0; i < nodes->count; i++) {
        const Node *node = &nodes->items[i];
        graph->tasks[i] = (Task){kernel_for(preparation, node, error), args, node->name};
        if (!graph->tasks[i].kernel || !bind_values(&graph->ir.arena, node, args, error))
            return false;
        args += call_tensor_count(&node->call);
    }
    return true;
}

static bool is_external(const Buffer *buffer) {
    return buffer->kind == BUFFER_INPUT || buffer->kind == BUFFER_OUTPUT ||
           buffer->kind == BUFFER_STATE || buffer->kind == BUFFER_EXCLUSIVE;
}

static void bind_externals(Preparation *preparation) {
    SkGraph *graph = preparation->graph;
    const Graph *ir = &graph->ir;
    size_t *places = preparation->places = memory_allocate(ir->buffers.count, sizeof *places);
    for (size_t i = 0; i < ir->buffers.count; i++)
        if (is_external(&ir->buffers.items[i]))
            places[i] = externals_add(&graph->externals, &ir->buffers.items[i]);

    for (size_t i = 0; i < ir->nodes.count; i++) {
        const Node *node = &ir->nodes.items[i];
        for (size_t arg = 0, count = call_tensor_count(&node->call); arg < count; arg++) {
            int buffer = node->buffers[arg];
            if (buffer != NO_BUFFER && is_external(&ir->buffers.items[buffer]))
                ARRAY_PUSH(&graph->bindings, (Binding){&graph->tasks[i].args[arg], places[buffer]});
        }
    }
}

// With scratch of its own, a graph on one thread never waits for another.
static bool allocate_blocks(SkGraph *graph, Error *error) {
    size_t scratch_size = 0;
    for (size_t i = 0; i < graph->kernels.count; i++) {
        const Route *route = graph->kernels.items[i]->route;
        scratch_size = MAX(scratch_size, route->work.scratch_size);
    }
    const Graph *ir = &graph->ir;
    return block_allocate(&graph->scratch, scratch_size, "scratch", error) &&
           block_allocate(&graph->temporaries, (size_t)ir->temporary_size, "temporaries", error) &&
           block_allocate(&graph->derived, (size_t)ir->derived_size, "derived constants", error);
}

static bool prepare(void *context, Error *error) {
    Preparation *preparation = context;
    SkGraph *graph = preparation->graph;
    graph_describe(&graph->ir, &preparation->text);
    graph->texts[SK_GRAPH_DESCRIBED] = string_copy(text_string(&preparation->text));

    const Target *level = fallback_level();
    if (!level)
        return error_set(error, ERROR_UNSUPPORTED, "this processor is too old");
    if (!graph_optimise(&graph->ir, level, &graph->switches, error) ||
        !make_tasks(preparation, error))
        return false;
    bind_externals(preparation);
    return allocate_blocks(graph, error);
}

bool graph_check_prepared(const SkGraph *graph, Error *error) {
    if (!graph)
        return error_set(error, ERROR_INVALID, "the graph is NULL");
    if (graph->state == GRAPH_OPEN)
        return error_set(error, ERROR_INVALID, "the graph is not prepared");
    if (graph->state == GRAPH_FAILED)
        *error = graph->fault;
    return graph->state == GRAPH_PREPARED;
}

SkStatus sk_graph_prepare(SkGraph *graph, SkError *error) {
    Preparation preparation = {graph};
    if (graph && graph->state == GRAPH_OPEN)
        graph->state =
            guest_run(prepare, &preparation, &graph->fault) ? GRAPH_PREPARED : GRAPH_FAILED;
    map_free(&preparation.kernels);
    text_free(&preparation.text);
    free(preparation.places);

    Error fault;
    if (!graph_check_prepared(graph, &fault))
        return runtime_answer(false, &fault, error);
    runtime_answer(!preparation.warned, &preparation.warning, error);
    return SK_OK;
}
