// A launch that dumps the tensors that its caller has chosen.
#include "runtime/graph/handle.h"
#include "runtime/guest.h"
#include "runtime/observe/tensor_writer.h"

#include <time.h>

typedef struct {
    const SkGraph *graph;
    const SkTensorDump *dumps;
    TensorWriter *writers; // one for each dump
    size_t count;
    size_t current; // the dump that is being written
    Launch launch;  // of the call that is running
    bool failed;    // so no more files are begun
    Error fault;    // the first
} Dumping;

static bool begin_file(void *context, Error *error) {
    Dumping *dumping = context;
    const char *folder = dumping->dumps[dumping->current].folder;
    if (!folder_exists(folder) && !folder_create(folder, error))
        return false;
    return tensor_writer_begin(&dumping->writers[dumping->current], folder, &dumping->launch,
                               error);
}

static bool end_file(void *context, Error *error) {
    Dumping *dumping = context;
    return tensor_writer_end(&dumping->writers[dumping->current], &dumping->launch, error);
}

static void attempt(Dumping *dumping, FallibleTask *task, size_t dump) {
    Error error;
    dumping->current = dump;
    if (!guest_write(task, dumping, &error) && !dumping->failed) {
        dumping->failed = true;
        dumping->fault = error;
    }
}

static void before_call(void *context, size_t call) {
    Dumping *dumping = context;
    const Task *task = &dumping->graph->tasks[dumping->graph->ir.constant_count + call];
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    dumping->launch = (Launch){.call = &task->kernel->call,
                               .name = task->name,
                               .args = task->args,
                               .task = call,
                               .start = (int64_t)now.tv_sec * 1000000000 + now.tv_nsec};

    for (size_t i = 0; i < dumping->count && !dumping->failed; i++) {
        unsigned sides = dumping->dumps[i].sides[call];
        dumping->writers[i] = (TensorWriter){sides & SK_DUMP_INPUTS, sides & SK_DUMP_OUTPUTS};
        dumping->launch.stream = dumping->dumps[i].stream;
        if (sides)
            attempt(dumping, begin_file, i);
    }
}

static void after_call(void *context) {
    Dumping *dumping = context;
    for (size_t i = 0; i < dumping->count; i++)
        if (dumping->writers[i].begun)
            attempt(dumping, end_file, i);
}

static bool check_dumps(const Dumping *dumping, Error *error) {
    for (size_t i = 0; i < dumping->count; i++)
        if (!dumping->dumps || !dumping->dumps[i].folder || !dumping->dumps[i].sides)
            return error_set(error, ERROR_INVALID, "dump %zu lacks its folder or its sides", i);
    return true;
}

static bool allocate_writers(void *context, Error *error) {
    Dumping *dumping = context;
    if (!check_dumps(dumping, error))
        return false;
    dumping->writers = memory_allocate(dumping->count, sizeof *dumping->writers);
    return true;
}

SkStatus sk_graph_launch_dumping(SkGraph *graph, void *const buffers[], const SkTrace *trace,
                                 const SkTensorDump dumps[], size_t count, SkError *error) {
    Error fault;
    Dumping dumping = {graph, dumps, .count = count};
    if (!graph_check_prepared(graph, &fault) || !guest_run(allocate_writers, &dumping, &fault))
        return runtime_answer(false, &fault, error);

    CallHooks hooks = {before_call, after_call, &dumping};
    SkStatus status = graph_launch_stepwise(graph, buffers, trace, &hooks, error);
    free(dumping.writers);
    if (status == SK_OK)
        runtime_answer(!dumping.failed, &dumping.fault, error);
    return status;
}

void sk_ignore_dump_config(SkRuntime *runtime) {
    if (runtime)
        observer_stop_recording(runtime->observer);
}
