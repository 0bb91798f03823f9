#include "runtime/runtime.h"

#include "base/parallel.h"
#include "base/process.h"
#include "formats/installed.h"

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

// What the environment asked for has no caller to hear of its failure.
static void complain(const Error *error) {
    fprintf(stderr, "libstatic_kernel: cannot dump arguments: %s\n", error->message);
}

static bool load_catalog(SkRuntime *runtime, const char *core, Error *error) {
    Catalog old = runtime->catalog;
    bool ok = catalog_load(&runtime->catalog, core, error);
    catalog_free(&old);
    for (size_t i = 0; i < runtime->kernels.count; i++)
        ok &= kernel_route(runtime->kernels.items[i], error);
    error->kind = ERROR_FAILED;
    return ok;
}

SkRuntime *sk_open(const SkOptions *options, SkError *error) {
    SkRuntime *runtime = memory_allocate(1, sizeof *runtime);
    size_t threads = options && options->threads > 0 ? (size_t)options->threads : processor_count();
    pthread_mutex_init(&runtime->mutex, NULL);
    runtime->observer = observer_open();
    team_start(&runtime->team, MIN(threads, MOST_THREADS));
    Error fault;
    const char *folder = environment_value(DUMP_VARIABLE);
    if (folder && !argument_dump_start(&runtime->dump, folder, &fault))
        complain(&fault);
    char *core = installed_core(options ? options->install_path : NULL);
    runtime_answer(load_catalog(runtime, core, &fault), &fault, error);
    free(core);
    return runtime;
}

SkStatus sk_reload(SkRuntime *runtime, SkError *error) {
    Error fault;
    pthread_mutex_lock(&runtime->mutex);
    bool ok = load_catalog(runtime, runtime->catalog.core, &fault);
    pthread_mutex_unlock(&runtime->mutex);
    return runtime_answer(ok, &fault, error);
}

void sk_close(SkRuntime *runtime) {
    if (!runtime)
        return;
    while (runtime->kernels.count > 0)
        sk_release(runtime->kernels.items[runtime->kernels.count - 1]);
    Error fault;
    if (runtime->dump.root && !argument_dump_stop(&runtime->dump, &fault))
        complain(&fault);
    observer_close(runtime->observer);
    team_stop(&runtime->team);
    catalog_free(&runtime->catalog);
    free(runtime->kernels.items);
    free(runtime);
}

SkCounts sk_counts(SkRuntime *runtime) {
    pthread_mutex_lock(&runtime->mutex);
    SkCounts counts = runtime->released;
    for (size_t i = 0; i < runtime->kernels.count; i++)
        kernel_add_counts(runtime->kernels.items[i], &counts);
    pthread_mutex_unlock(&runtime->mutex);
    return counts;
}

// Before a start this forgets earlier launches, and before a stop it records them.
static void dump_kernels(SkRuntime *runtime) {
    for (size_t i = 0; i < runtime->kernels.count; i++)
        kernel_dump(runtime->kernels.items[i]);
}

SkStatus sk_start_dump_args(SkRuntime *runtime, const char *folder, SkError *error) {
    Error fault;
    pthread_mutex_lock(&runtime->mutex);
    dump_kernels(runtime);
    bool ok = argument_dump_start(&runtime->dump, folder, &fault);
    pthread_mutex_unlock(&runtime->mutex);
    return runtime_answer(ok, &fault, error);
}

SkStatus sk_stop_dump_args(SkRuntime *runtime, SkError *error) {
    Error fault;
    pthread_mutex_lock(&runtime->mutex);
    dump_kernels(runtime);
    bool ok = argument_dump_stop(&runtime->dump, &fault);
    pthread_mutex_unlock(&runtime->mutex);
    return runtime_answer(ok, &fault, error);
}
