#include "runtime/describe.h"
#include "runtime/runtime.h"

#include <string.h>

static int run_static(const void *route, void *const args[], void *scratch, uint32_t block) {
    return ((const Route *)route)->loaded.function(args, scratch, block);
}

static int run_fallback(const void *fallback, void *const args[], void *scratch, uint32_t block) {
    return fallback_run(fallback, args, scratch, block);
}

// Takes `loaded`.
static Route *add_route(SkKernel *kernel, const LoadedKernel *loaded) {
    const Lowering *lowering = &kernel->fallback.lowering;
    Route *route = memory_allocate(1, sizeof *route);
    *route = (Route){{run_static, route, loaded->block_count, loaded->scratch_size},
                     *loaded,
                     .older = kernel->routes};
    if (!loaded->function)
        route->work = (Work){run_fallback, &kernel->fallback, lowering_block_count(lowering),
                             (size_t)lowering->scratch_size};
    team_reserve(&kernel->runtime->team, route->work.scratch_size);
    return kernel->routes = route;
}

bool kernel_route(SkKernel *kernel, Error *error) {
    LoadedKernel loaded;
    bool ok = catalog_find(&kernel->runtime->catalog, &kernel->call, &loaded, error);
    Route *route = kernel->routes;
    while (route && route->loaded.function != loaded.function)
        route = route->older;
    if (route)
        loaded_kernel_free(&loaded);
    kernel->route = route ? route : add_route(kernel, &loaded);
    return ok;
}

void kernel_add_counts(const SkKernel *kernel, SkCounts *counts) {
    for (const Route *route = kernel->routes; route; route = route->older)
        *(route->loaded.function ? &counts->hits : &counts->misses) += route->launches;
}

void kernel_dump(SkKernel *kernel) {
    ArgumentDump *dump = &kernel->runtime->dump;
    for (Route *route = kernel->routes; route; route = route->older) {
        uint64_t launches = route->launches;
        DumpNotes notes = {.ran = RAN_DYNAMIC};
        if (route->loaded.function)
            notes = (DumpNotes){.ran = RAN_STATIC, .bin_info = route->loaded.path};
        if (dump->root && launches > route->launches_dumped)
            argument_dump_add(dump, &kernel->call, &notes);
        route->launches_dumped = launches;
    }
}

static void kernel_free(SkKernel *kernel) {
    for (Route *route = kernel->routes, *older; route; route = older) {
        older = route->older;
        loaded_kernel_free(&route->loaded);
        free(route);
    }
    fallback_free(&kernel->fallback);
    call_free(&kernel->call);
    free(kernel->name);
    free(kernel);
}

// The fallback is prepared even for a hit: that checks the call, and an uninstall may bring it in.
// Takes the kernel, whose call is filled if `described`.
static SkKernel *finish_preparing(SkKernel *kernel, bool described, Error *error, SkError *answer) {
    SkRuntime *runtime = kernel->runtime;
    const Target *level = fallback_level();
    if (!described ||
        !(level || error_set(error, ERROR_UNSUPPORTED, "this processor is too old")) ||
        !(fallback_prepare(&kernel->fallback, &kernel->call, level, NULL, error) ||
          error_at(error, "%s", kernel->call.type))) {
        runtime_answer(false, error, answer);
        kernel_free(kernel);
        return NULL;
    }
    pthread_mutex_lock(&runtime->mutex);
    bool routed = kernel_route(kernel, error);
    kernel->place = runtime->kernels.count;
    ARRAY_PUSH(&runtime->kernels, kernel);
    pthread_mutex_unlock(&runtime->mutex);
    if (!routed)
        error->kind = ERROR_FAILED;
    runtime_answer(routed, error, answer);
    return kernel;
}

static SkKernel *kernel_new(SkRuntime *runtime, const char *name) {
    SkKernel *kernel = memory_allocate(1, sizeof *kernel);
    kernel->runtime = runtime;
    kernel->name = name ? string_copy(name) : NULL;
    return kernel;
}

SkKernel *sk_prepare(SkRuntime *runtime, const SkCall *call, SkError *error) {
    SkKernel *kernel = kernel_new(runtime, call ? call->name : NULL);
    Error fault;
    return finish_preparing(kernel, call_from_public(&kernel->call, call, &fault), &fault, error);
}

SkKernel *sk_prepare_json(SkRuntime *runtime, const char *json, SkError *error) {
    SkKernel *kernel = kernel_new(runtime, NULL);
    Error fault;
    bool parsed =
        dump_parse(json ? json : "", json ? strlen(json) : 0, &kernel->call, NULL, &fault);
    return finish_preparing(kernel, parsed, &fault, error);
}

static SkStatus run_work(Team *team, const Work *work, void *const args[]) {
    bool trivial = work->block_count == 1 && work->scratch_size == 0;
    bool ok =
        trivial ? work->run_block(work->kernel, args, NULL, 0) == 0 : team_run(team, work, args);
    return ok ? SK_OK : SK_BAD_DATA;
}

__attribute__((cold, noinline)) static SkStatus
run_observed(const SkKernel *kernel, const Route *route, void *const args[]) {
    SkRuntime *runtime = kernel->runtime;
    Launch launch = {.call = &kernel->call,
                     .name = kernel->name && *kernel->name ? kernel->name : kernel->call.type,
                     .args = args,
                     .block_count = route->work.block_count,
                     .is_static = route->loaded.function};
    observer_before(runtime->observer, &launch);
    SkStatus status = run_work(&runtime->team, &route->work, args);
    observer_after(runtime->observer, &launch);
    return status;
}

SkStatus sk_launch(SkKernel *kernel, void *const args[]) {
    Route *route = atomic_load_explicit(&kernel->route, memory_order_acquire);
    atomic_fetch_add_explicit(&route->launches, 1, memory_order_relaxed);
    if (kernel->runtime->observer)
        return run_observed(kernel, route, args);
    return run_work(&kernel->runtime->team, &route->work, args);
}

bool sk_is_static(const SkKernel *kernel) {
    const Route *route = kernel->route;
    return route->loaded.function;
}

void sk_release(SkKernel *kernel) {
    if (!kernel)
        return;
    SkRuntime *runtime = kernel->runtime;
    pthread_mutex_lock(&runtime->mutex);
    kernel_dump(kernel);
    kernel_add_counts(kernel, &runtime->released);
    SkKernel *last = runtime->kernels.items[--runtime->kernels.count];
    last->place = kernel->place;
    runtime->kernels.items[last->place] = last;
    pthread_mutex_unlock(&runtime->mutex);
    kernel_free(kernel);
}
