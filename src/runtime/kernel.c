#include "runtime/guest.h"
#include "runtime/public_call.h"
#include "runtime/runtime.h"

static int run_static(const void *route, void *const args[], void *scratch, uint32_t block) {
    return ((const Route *)route)->loaded.function(args, scratch, block);
}

static int run_fallback(const void *fallback, void *const args[], void *scratch, uint32_t block) {
    return fallback_run(fallback, args, scratch, block);
}

typedef struct {
    SkKernel *kernel;
    LoadedKernel loaded; // all zeros for the fallback
} Routing;

static bool add_route(Routing *routing, Error *error) {
    SkKernel *kernel = routing->kernel;
    SkRuntime *runtime = kernel->runtime;
    const Lowering *lowering = &kernel->fallback.lowering;
    const LoadedKernel *loaded = &routing->loaded;

    Route *route = memory_allocate(1, sizeof *route);
    route->work = (TeamWork){run_static, route, loaded->block_count, loaded->scratch_size};
    if (!loaded->function)
        route->work = (TeamWork){run_fallback, &kernel->fallback, lowering_block_count(lowering),
                                 (size_t)lowering->scratch_size};
    if (!team_reserve(&runtime->team, &route->work, error)) {
        free(route);
        return error_at(error, "%s", kernel->call.type);
    }

    route->loaded = *loaded;
    routing->loaded = (LoadedKernel){0};
    route->watch = WATCH_ARGS;
    if (runtime->observer)
        route->watch |= WATCH_OBSERVER;
    if (runtime->dump.root)
        route->watch |= WATCH_DUMP;
    route->older = kernel->routes;
    kernel->route = kernel->routes = route;
    return true;
}

static bool follow_loaded(void *context, Error *error) {
    Routing *routing = context;
    for (Route *route = routing->kernel->routes; route; route = route->older) {
        if (route->loaded.function == routing->loaded.function) {
            routing->kernel->route = route;
            return true;
        }
    }
    return add_route(routing, error);
}

static bool follow_catalog(void *context, Error *error) {
    Routing *routing = context;
    SkKernel *kernel = routing->kernel;
    if (kernel->runs_once)
        return follow_loaded(routing, error);
    return catalog_find(&kernel->runtime->catalog, &kernel->call, &routing->loaded, error) &&
           follow_loaded(routing, error);
}

bool kernel_route(SkKernel *kernel, Error *error) {
    Routing routing = {kernel};
    bool ok = guest_run(follow_catalog, &routing, error);
    loaded_kernel_free(&routing.loaded);
    if (ok)
        return true;
    guest_run(follow_loaded, &routing, error);
    error->kind = ERROR_FAILED;
    return false;
}

void kernel_add_counts(const SkKernel *kernel, SkCounts *counts) {
    if (kernel->runs_once)
        return;
    for (const Route *route = kernel->routes; route; route = route->older)
        *(route->loaded.function ? &counts->hits : &counts->misses) += route->launches;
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

typedef struct {
    SkRuntime *runtime;
    const SkCall *call;
    const char *json;     // instead of `call`
    const Call *borrowed; // instead of both
    bool runs_once;
    SkKernel *kernel; // as far as it is made
} Preparation;

static bool read_call(const Preparation *preparation, Call *call, Error *error) {
    if (!preparation->borrowed)
        return call_from_either(call, preparation->call, preparation->json, error);
    *call = *preparation->borrowed;
    call->arena = (Arena){0};
    return true;
}

// The fallback is prepared even for a hit: that checks the call, and an uninstall may bring it in.
static bool make_kernel(void *context, Error *error) {
    Preparation *preparation = context;
    if (!preparation->runtime)
        return error_set(error, ERROR_INVALID, "the runtime is NULL");
    SkKernel *kernel = preparation->kernel = memory_allocate(1, sizeof *kernel);
    kernel->runtime = preparation->runtime;
    kernel->runs_once = preparation->runs_once;
    if (preparation->call && preparation->call->name)
        kernel->name = string_copy(preparation->call->name);
    if (!read_call(preparation, &kernel->call, error))
        return false;

    const Target *level = fallback_level();
    if (!level)
        return error_set(error, ERROR_UNSUPPORTED, "this processor is too old");
    if (!fallback_prepare(&kernel->fallback, &kernel->call, level, NULL, error))
        return error_at(error, "%s", kernel->call.type);
    return true;
}

static bool enlist(void *context, Error *error) {
    (void)error;
    SkKernel *kernel = context;
    kernel->place = kernel->runtime->kernels.count;
    ARRAY_PUSH(&kernel->runtime->kernels, kernel);
    return true;
}

static SkKernel *make_and_route(Preparation *preparation, bool *routed, Error *error) {
    *routed = false;
    bool usable = guest_run(make_kernel, preparation, error);
    SkKernel *kernel = preparation->kernel;
    if (usable) {
        pthread_mutex_lock(&kernel->runtime->mutex);
        *routed = kernel_route(kernel, error);
        usable = kernel->route && memory_attempt(enlist, kernel, error);
        pthread_mutex_unlock(&kernel->runtime->mutex);
    }

    if (usable)
        return kernel;
    *routed = false;
    if (kernel)
        kernel_free(kernel);
    return NULL;
}

SkKernel *kernel_prepare(SkRuntime *runtime, const Call *call, bool runs_once, bool *routed,
                         Error *error) {
    Preparation preparation = {runtime, .borrowed = call, .runs_once = runs_once};
    return make_and_route(&preparation, routed, error);
}

static SkKernel *prepare(Preparation *preparation, SkError *answer) {
    Error fault;
    bool routed;
    SkKernel *kernel = make_and_route(preparation, &routed, &fault);
    runtime_answer(routed, &fault, answer);
    return kernel;
}

SkKernel *sk_prepare(SkRuntime *runtime, const SkCall *call, SkError *error) {
    return prepare(&(Preparation){runtime, call}, error);
}

SkKernel *sk_prepare_json(SkRuntime *runtime, const char *json, SkError *error) {
    return prepare(&(Preparation){runtime, .json = json ? json : ""}, error);
}

static SkStatus run_work(Team *team, const TeamWork *work, void *const args[]) {
    bool trivial = work->block_count == 1 && work->scratch_size == 0;
    bool ok =
        trivial ? work->run_block(work->kernel, args, NULL, 0) == 0 : team_run(team, work, args);
    return ok ? SK_OK : SK_BAD_DATA;
}

// A constant is part of the kernel, and so needs no storage.
static bool needs_storage(const Tensor *tensor) {
    if (!tensor->present || tensor->value_depend)
        return false;
    for (size_t axis = 0; axis < tensor->shape.count; axis++)
        if (tensor->shape.items[axis] == 0)
            return false;
    return true;
}

static bool has_storage(const Call *call, void *const args[]) {
    CALL_EACH_TENSOR (call, tensor)
        if (!*args++ && needs_storage(tensor))
            return false;
    return true;
}

Launch kernel_launch_of(const SkKernel *kernel, const Route *route, void *const args[]) {
    return (Launch){.call = &kernel->call,
                    .name = kernel->name && *kernel->name ? kernel->name : kernel->call.type,
                    .args = args,
                    .work = &route->work,
                    .binary = route->loaded.function ? route->loaded.path : NULL,
                    .block_count = route->work.block_count,
                    .is_static = route->loaded.function};
}

__attribute__((cold, noinline)) static SkStatus run_watched(SkKernel *kernel, Route *route,
                                                            void *const args[]) {
    SkRuntime *runtime = kernel->runtime;
    if (!has_storage(&kernel->call, args))
        return SK_INVALID;
    route->watch &= ~(unsigned)WATCH_ARGS;
    route->launches++;
    if (route->watch & WATCH_DUMP)
        runtime_dump(kernel, route);
    if (!runtime->observer)
        return run_work(&runtime->team, &route->work, args);

    Launch launch = kernel_launch_of(kernel, route, args);
    observer_before(runtime->observer, &launch);
    SkStatus status = run_work(&runtime->team, &route->work, args);
    observer_after(runtime->observer, &launch);
    return status;
}

SkStatus sk_launch(SkKernel *kernel, void *const args[]) {
    if (!kernel || !args)
        return SK_INVALID;
    Route *route = atomic_load_explicit(&kernel->route, memory_order_acquire);
    if (atomic_load_explicit(&route->watch, memory_order_relaxed))
        return run_watched(kernel, route, args);
    atomic_fetch_add_explicit(&route->launches, 1, memory_order_relaxed);
    return run_work(&kernel->runtime->team, &route->work, args);
}

bool sk_is_static(const SkKernel *kernel) {
    if (!kernel)
        return false;
    const Route *route = kernel->route;
    return route->loaded.function;
}

void sk_release(SkKernel *kernel) {
    if (!kernel)
        return;
    SkRuntime *runtime = kernel->runtime;
    pthread_mutex_lock(&runtime->mutex);
    kernel_add_counts(kernel, &runtime->released);
    SkKernel *last = runtime->kernels.items[--runtime->kernels.count];
    last->place = kernel->place;
    runtime->kernels.items[last->place] = last;
    pthread_mutex_unlock(&runtime->mutex);
    kernel_free(kernel);
}
