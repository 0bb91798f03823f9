// A graph's life until it is prepared, and its end.
#include "runtime/graph/handle.h"
#include "runtime/guest.h"
#include "runtime/public_call.h"

#define invalid(error, ...) error_set(error, ERROR_INVALID, __VA_ARGS__)

SkGraph *sk_graph_create(SkRuntime *runtime) {
    SkGraph *graph = runtime ? calloc(1, sizeof *graph) : NULL;
    if (!graph)
        return NULL;
    graph->runtime = runtime;
    graph->threads = SIZE_MAX;
    turn_init(&graph->turn);

    pthread_mutex_lock(&runtime->graphs_mutex);
    LIST_INSERT_HEAD(&runtime->graphs, graph, siblings);
    pthread_mutex_unlock(&runtime->graphs_mutex);
    return graph;
}

void sk_graph_release(SkGraph *graph) {
    if (!graph)
        return;
    pthread_mutex_lock(&graph->runtime->graphs_mutex);
    LIST_REMOVE(graph, siblings);
    pthread_mutex_unlock(&graph->runtime->graphs_mutex);

    for (size_t i = 0; i < graph->kernels.count; i++)
        sk_release(graph->kernels.items[i]);
    free(graph->kernels.items);
    free(graph->tasks);
    free(graph->args);
    free(graph->bindings.items);
    externals_free(&graph->externals);
    block_free(&graph->temporaries);
    block_free(&graph->derived);
    block_free(&graph->scratch);
    for (size_t i = 0; i < COUNT_OF(graph->texts); i++)
        free(graph->texts[i]);
    map_free(&graph->modules);
    text_free(&graph->title);
    graph_free(&graph->ir);
    free(graph);
}

// Runs one piece of the description, and remembers its fault.
static SkStatus describe(SkGraph *graph, FallibleTask *task, void *context) {
    if (!graph || graph->state == GRAPH_PREPARED)
        return SK_INVALID;
    if (graph->state == GRAPH_OPEN && !guest_run(task, context, &graph->fault))
        graph->state = GRAPH_FAILED;
    return runtime_answer(graph->state == GRAPH_OPEN, &graph->fault, NULL);
}

typedef struct {
    SkGraph *graph;
    BufferKind kind; // BUFFER_UNUSED for one that is unknown
    size_t bytes;
    const char *name;
    const void *data; // of a constant
} NewBuffer;

static bool check_buffer(const NewBuffer *given, Error *error) {
    if (given->kind == BUFFER_UNUSED)
        return invalid(error, "its kind is unknown");
    if (given->bytes > PTRDIFF_MAX)
        return invalid(error, "no memory has %zu bytes", given->bytes);
    if (given->kind == BUFFER_CONSTANT && given->bytes > 0 && !given->data)
        return invalid(error, "its data is NULL");
    return true;
}

// Says where a fault is: at the user's name, or else at the number.
static bool blame(const char *what, const char *name, size_t number, Error *error) {
    if (name && *name)
        return error_at(error, "%s %.200s", what, name);
    return error_at(error, "%s %zu", what, number);
}

static bool add_buffer(void *context, Error *error) {
    const NewBuffer *given = context;
    Graph *ir = &given->graph->ir;
    if (!check_buffer(given, error))
        return blame("buffer", given->name, ir->buffers.count, error);
    int number = graph_add_buffer(ir, given->kind, (int64_t)given->bytes, given->name);
    ir->buffers.items[number].data = given->data;
    return true;
}

static int describe_buffer(NewBuffer given) {
    if (describe(given.graph, add_buffer, &given) != SK_OK)
        return SK_NO_BUFFER;
    return (int)given.graph->ir.buffers.count - 1;
}

int sk_graph_buffer(SkGraph *graph, SkBufferKind kind, size_t bytes, const char *name) {
    static const BufferKind kinds[] = {[SK_BUFFER_INPUT] = BUFFER_INPUT,
                                       [SK_BUFFER_OUTPUT] = BUFFER_OUTPUT,
                                       [SK_BUFFER_STATE] = BUFFER_STATE,
                                       [SK_BUFFER_TEMPORARY] = BUFFER_TEMPORARY,
                                       [SK_BUFFER_EXCLUSIVE_STATE] = BUFFER_EXCLUSIVE};
    BufferKind own = (size_t)kind < COUNT_OF(kinds) ? kinds[kind] : BUFFER_UNUSED;
    return describe_buffer((NewBuffer){graph, own, bytes, name});
}

int sk_graph_constant(SkGraph *graph, const void *data, size_t bytes, const char *name) {
    return describe_buffer((NewBuffer){graph, BUFFER_CONSTANT, bytes, name, data});
}

typedef struct {
    SkGraph *graph;
    const SkCall *given;
    const char *json; // instead of `given`
    const char *name;
    const int *buffers;
    size_t buffer_count; // stated only with `json`
    Call call;           // as far as it is read
} NewCall;

static bool read_call(NewCall *added, Error *error) {
    if (!call_from_either(&added->call, added->given, added->json, error))
        return false;
    size_t count = call_tensor_count(&added->call);
    if (count > 0 && !added->buffers)
        return invalid(error, "its list of buffers is NULL");
    if (added->json && added->buffer_count != count)
        return invalid(error, "it has %zu tensors, but %zu buffers", count, added->buffer_count);
    return true;
}

static bool add_call(void *context, Error *error) {
    NewCall *added = context;
    Graph *ir = &added->graph->ir;
    if (!read_call(added, error))
        return blame("call", added->name, ir->nodes.count, error);
    graph_add_call(ir, &added->call, added->buffers, added->name);
    return true;
}

static SkStatus describe_call(NewCall added) {
    SkStatus status = describe(added.graph, add_call, &added);
    call_free(&added.call);
    return status;
}

SkStatus sk_graph_add(SkGraph *graph, const SkCall *call, const int buffers[]) {
    return describe_call(
        (NewCall){graph, call, .name = call ? call->name : NULL, .buffers = buffers});
}

SkStatus sk_graph_add_json(SkGraph *graph, const char *json, const char *name, const int buffers[],
                           size_t buffer_count) {
    return describe_call((NewCall){graph, .json = json ? json : "", .name = name,
                                   .buffers = buffers, .buffer_count = buffer_count});
}

typedef struct {
    const SkCall *given;
    Call call;         // as far as it is read
    Lowering lowering; // as far as it got
} Trial;

static bool try_call(void *context, Error *error) {
    Trial *trial = context;
    const Target *level = fallback_level();
    if (!level)
        return error_set(error, ERROR_UNSUPPORTED, "this processor is too old");
    return call_from_public(&trial->call, trial->given, error) &&
           lowering_run(&trial->lowering, &trial->call, level, NULL, error);
}

SkStatus sk_graph_check_call(const SkCall *call, SkError *error) {
    Error fault;
    Trial trial = {call};
    bool ok = guest_run(try_call, &trial, &fault);
    lowering_free(&trial.lowering);
    call_free(&trial.call);
    return runtime_answer(ok, &fault, error);
}
