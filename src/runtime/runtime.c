#include "runtime/runtime.h"

#include "base/parallel.h"
#include "base/process.h"
#include "formats/installed.h"
#include "runtime/guest.h"
#include "runtime/lifetime.h"
#include "static_kernel/graph.h"

#include <stdio.h>

#define DUMP_VARIABLE "STATIC_KERNEL_DUMP_ARGS"

enum { MOST_THREADS = 1024 };

SkStatus runtime_answer(bool ok, const Error *error, SkError *answer) {
    SkStatus status = ok                                 ? SK_OK
                      : error->kind == ERROR_INVALID     ? SK_INVALID
                      : error->kind == ERROR_UNSUPPORTED ? SK_UNSUPPORTED
                                                         : SK_FAILED;
    if (answer) {
        answer->status = status;
        snprintf(answer->message, sizeof answer->message, "%s", ok ? "" : error->message);
    }
    return status;
}

static SkStatus refuse_null(SkError *answer) {
    return runtime_answer(false, &(Error){ERROR_INVALID, "the runtime is NULL"}, answer);
}

typedef struct {
    const char *core;
    Catalog catalog;
} Loading;

static bool load(void *context, Error *error) {
    Loading *loading = context;
    return catalog_load(&loading->catalog, loading->core, error);
}

static bool load_catalog(SkRuntime *runtime, Error *error) {
    Loading loading = {runtime->core};
    bool ok = guest_run(load, &loading, error);
    if (!loading.catalog.finished) {
        catalog_free(&loading.catalog);
        return error_at(error, "%s", runtime->core);
    }

    catalog_free(&runtime->catalog);
    runtime->catalog = loading.catalog;
    for (size_t i = 0; i < runtime->kernels.count; i++)
        ok &= kernel_route(runtime->kernels.items[i], error);
    error->kind = ERROR_FAILED;
    return ok;
}

static void runtime_free(SkRuntime *runtime) {
    argument_dump_stop(&runtime->dump);
    observer_close(runtime->observer);
    team_stop(&runtime->team);
    catalog_free(&runtime->catalog);
    free(runtime->kernels.items);
    free(runtime->core);
    free(runtime);
}

typedef struct {
    SkOptions options;
    SkRuntime *runtime;
} Opening;

static bool create(void *context, Error *error) {
    (void)error;
    Opening *opening = context;
    SkRuntime *runtime = opening->runtime = memory_allocate(1, sizeof *runtime);
    pthread_mutex_init(&runtime->mutex, NULL);
    pthread_mutex_init(&runtime->graphs_mutex, NULL);
    turn_init(&runtime->observed_graph);
    runtime->core = installed_core(opening->options.install_path);
    runtime->observer = observer_open();

    int wanted = opening->options.threads;
    size_t threads = wanted > 0 ? (size_t)wanted : processor_count();
    team_start(&runtime->team, MIN(threads, MOST_THREADS));
    return true;
}

SkRuntime *sk_open(const SkOptions *options, SkError *error) {
    Opening opening = {options ? *options : (SkOptions){0}};
    Error fault;
    if (!guest_run(create, &opening, &fault)) {
        if (opening.runtime)
            runtime_free(opening.runtime);
        runtime_answer(false, &fault, error);
        return NULL;
    }

    SkRuntime *runtime = opening.runtime;
    lifetime_enter(runtime);
    SkError refusal;
    const char *folder = environment_value(DUMP_VARIABLE);
    if (folder && sk_start_dump_args(runtime, folder, &refusal) != SK_OK)
        guest_complain("cannot dump arguments: %s", refusal.message);
    sk_reload(runtime, error);
    return runtime;
}

SkStatus sk_reload(SkRuntime *runtime, SkError *error) {
    if (!runtime)
        return refuse_null(error);
    Error fault;
    pthread_mutex_lock(&runtime->mutex);
    bool ok = load_catalog(runtime, &fault);
    pthread_mutex_unlock(&runtime->mutex);
    return runtime_answer(ok, &fault, error);
}

void sk_close(SkRuntime *runtime) {
    if (!runtime)
        return;
    lifetime_leave(runtime);
    while (!LIST_EMPTY(&runtime->graphs))
        sk_graph_release(LIST_FIRST(&runtime->graphs));
    while (runtime->kernels.count > 0)
        sk_release(runtime->kernels.items[runtime->kernels.count - 1]);
    runtime_free(runtime);
}

SkCounts sk_counts(SkRuntime *runtime) {
    if (!runtime)
        return (SkCounts){0};
    pthread_mutex_lock(&runtime->mutex);
    SkCounts counts = runtime->released;
    for (size_t i = 0; i < runtime->kernels.count; i++)
        kernel_add_counts(runtime->kernels.items[i], &counts);
    pthread_mutex_unlock(&runtime->mutex);
    return counts;
}

typedef struct {
    ArgumentDump *dump;
    const char *folder; // to start in
    const Call *call;   // to add
    DumpNotes notes;
} Dumping;

static bool start_dump(void *context, Error *error) {
    Dumping *dumping = context;
    return argument_dump_start(dumping->dump, dumping->folder, error);
}

static bool add_to_dump(void *context, Error *error) {
    Dumping *dumping = context;
    return argument_dump_add(dumping->dump, dumping->call, &dumping->notes, error);
}

// A failure is said at once, since the program may never stop the dump.
void runtime_dump(SkKernel *kernel, Route *route) {
    SkRuntime *runtime = kernel->runtime;
    Dumping dumping = {&runtime->dump, .call = &kernel->call, .notes = {.ran = RAN_DYNAMIC}};
    if (route->loaded.function)
        dumping.notes = (DumpNotes){.ran = RAN_STATIC, .bin_info = route->loaded.path};

    pthread_mutex_lock(&runtime->mutex);
    if (runtime->dump.root && !runtime->dump_failed) {
        runtime->dump_failed = !guest_write(add_to_dump, &dumping, &runtime->dump_fault);
        if (runtime->dump_failed)
            guest_complain("cannot dump arguments: %s", runtime->dump_fault.message);
    }
    route->watch &= ~(unsigned)WATCH_DUMP;
    pthread_mutex_unlock(&runtime->mutex);
}

SkStatus sk_start_dump_args(SkRuntime *runtime, const char *folder, SkError *error) {
    if (!runtime)
        return refuse_null(error);
    Error fault;
    pthread_mutex_lock(&runtime->mutex);
    bool ok = guest_run(start_dump, &(Dumping){&runtime->dump, folder}, &fault);
    for (size_t i = 0; ok && i < runtime->kernels.count; i++)
        for (Route *route = runtime->kernels.items[i]->routes; route; route = route->older)
            route->watch |= WATCH_DUMP;
    pthread_mutex_unlock(&runtime->mutex);
    return runtime_answer(ok, &fault, error);
}

SkStatus sk_stop_dump_args(SkRuntime *runtime, SkError *error) {
    if (!runtime)
        return refuse_null(error);
    pthread_mutex_lock(&runtime->mutex);
    Error fault = runtime->dump_fault;
    bool ok = !runtime->dump_failed;
    if (!runtime->dump.root)
        ok = error_set(&fault, ERROR_INVALID, "no dump is running");
    argument_dump_stop(&runtime->dump);
    runtime->dump_failed = false;
    pthread_mutex_unlock(&runtime->mutex);
    return runtime_answer(ok, &fault, error);
}
