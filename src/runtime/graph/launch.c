// Runs a prepared graph.
#include "runtime/graph/handle.h"

#include "base/clock.h"

#include <stdio.h>

typedef struct {
    const Launch *launch;
    Text *title;
} Naming;

static bool write_title(void *context, Error *error) {
    (void)error;
    Naming *naming = context;
    text_truncate(naming->title, 0);
    text_format(naming->title, "static_kernel::%s ", naming->launch->call->type);
    launch_add_title(naming->launch, naming->title);
    return true;
}

// Runs the kernel as a range of the program's own profiler, if there is one.
static bool run_in_range(SkGraph *graph, const Launch *launch, TeamShift *shift) {
    const SkTrace *trace = graph->trace;
    void *range = NULL;
    Error ignored;
    bool has_range = trace && trace->start && trace->end &&
                     memory_attempt(write_title, &(Naming){launch, &graph->title}, &ignored) &&
                     trace->start(graph->title.bytes, NULL, NULL, 0, &range) == 0;

    bool ok = team_shift_run(shift, launch->work, launch->args);
    if (has_range)
        trace->end(range);
    return ok;
}

static Launch launch_of(SkGraph *graph, const Task *task, const Route *route) {
    Launch launch = kernel_launch_of(task->kernel, route, task->args);
    launch.name = task->name;
    launch.in_graph = true;
    launch.modules = &graph->modules;
    launch.starts_graph = graph->step_due;
    graph->step_due = false;
    if (graph->trace) {
        launch.has_step = true;
        launch.step = graph->trace->step;
        launch.scope = graph->trace->scope;
    }
    return launch;
}

// The observer and the dump come before the team in the order of locks, so the team is let go.
__attribute__((cold, noinline)) static bool run_watched(SkGraph *graph, const Task *task,
                                                        Route *route, TeamShift *shift) {
    Observer *observer = graph->runtime->observer;
    if (route->watch & WATCH_DUMP) {
        team_shift_end(shift);
        runtime_dump(task->kernel, route);
    }
    Launch launch = launch_of(graph, task, route);
    if (!observer)
        return run_in_range(graph, &launch, shift);

    team_shift_end(shift);
    observer_before(observer, &launch);
    bool ok = run_in_range(graph, &launch, shift);
    team_shift_end(shift);
    observer_after(observer, &launch);
    return ok;
}

static bool run_task(SkGraph *graph, const Task *task, TeamShift *shift) {
    Route *route = atomic_load_explicit(&task->kernel->route, memory_order_acquire);
    atomic_fetch_add_explicit(&route->launches, 1, memory_order_relaxed);
    unsigned watch = atomic_load_explicit(&route->watch, memory_order_relaxed);
    bool is_watched = graph->trace || watch & (WATCH_OBSERVER | WATCH_DUMP);
    if (is_watched && !task->kernel->runs_once)
        return run_watched(graph, task, route, shift);
    return team_shift_run(shift, &route->work, task->args);
}

static SkStatus blame(const Task *task, SkError *answer) {
    if (answer) {
        answer->status = SK_BAD_DATA;
        snprintf(answer->message, sizeof answer->message,
                 "call %.200s: %s met a value that it cannot use, such as an index out of range",
                 task->name, task->kernel->call.type);
    }
    return SK_BAD_DATA;
}

static TeamShift shift_of(SkGraph *graph) {
    return (TeamShift){.team = &graph->runtime->team,
                       .threads = graph->threads,
                       .scratch = graph->scratch.start,
                       .scratch_size = graph->scratch.size};
}

static SkStatus run_tasks(SkGraph *graph, size_t first, size_t end, TeamShift *shift,
                          SkError *answer) {
    size_t next = first;
    while (next < end && run_task(graph, &graph->tasks[next], shift))
        next++;
    team_shift_end(shift);

    if (next < end)
        return blame(&graph->tasks[next], answer);
    return runtime_answer(true, NULL, answer);
}

// Points the arguments at every buffer that is not external.
static void bind_own_buffers(SkGraph *graph, const Block *interim) {
    for (size_t i = 0; i < graph->ir.nodes.count; i++) {
        const Node *node = &graph->ir.nodes.items[i];
        void **args = graph->tasks[i].args;
        for (size_t arg = 0, count = call_tensor_count(&node->call); arg < count; arg++) {
            if (node->buffers[arg] == NO_BUFFER)
                continue;
            const Buffer *buffer = &graph->ir.buffers.items[node->buffers[arg]];
            switch (buffer->kind) {
            case BUFFER_CONSTANT: args[arg] = (void *)buffer->data; break;
            case BUFFER_TEMPORARY: args[arg] = graph->temporaries.start + buffer->offset; break;
            case BUFFER_DERIVED: args[arg] = graph->derived.start + buffer->offset; break;
            case BUFFER_INTERIM: args[arg] = interim->start + buffer->offset; break;
            default: break;
            }
        }
    }
}

static SkStatus refresh_constants(SkGraph *graph, SkError *answer) {
    if (graph->constants_fresh)
        return runtime_answer(true, NULL, answer);
    Block interim = {0};
    Error fault;
    size_t size = (size_t)graph->ir.interim_size;
    if (!block_allocate(&interim, size, "room for the constant calls", &fault))
        return runtime_answer(false, &fault, answer);

    bind_own_buffers(graph, &interim);
    TeamShift shift = shift_of(graph);
    SkStatus status = run_tasks(graph, 0, graph->ir.constant_count, &shift, answer);
    graph->constants_fresh = status == SK_OK;
    block_free(&interim);
    return status;
}

static bool bind_externals(SkGraph *graph, void *const addresses[], Error *error) {
    if (!addresses && graph->externals.by_address.count > 0)
        return error_set(error, ERROR_INVALID, "the list of buffers is NULL");
    if (!addresses || externals_unchanged(&graph->externals, addresses))
        return true;
    if (!externals_accept(&graph->externals, addresses, error))
        return false;

    for (size_t i = 0; i < graph->bindings.count; i++)
        *graph->bindings.items[i].arg = addresses[graph->bindings.items[i].external];
    return true;
}

static SkStatus run_paced(SkGraph *graph, SkError *answer) {
    TeamShift shift = shift_of(graph);
    if (graph->paced_threads != shift.threads) {
        graph->paced_threads = shift.threads;
        graph->pace = (Pace){0};
    }
    if (pace_is_alone(&graph->pace))
        shift.threads = 1;

    bool is_timed = pace_is_timed(&graph->pace);
    double start = is_timed ? clock_seconds() : 0;
    SkStatus status =
        run_tasks(graph, graph->ir.constant_count, graph->ir.nodes.count, &shift, answer);
    if (status == SK_OK)
        pace_record(&graph->pace, is_timed ? clock_seconds() - start : 0, shift.widest);
    return status;
}

static SkStatus begin_launch(SkGraph *graph, void *const addresses[], SkError *answer) {
    Error fault;
    if (!bind_externals(graph, addresses, &fault))
        return runtime_answer(false, &fault, answer);

    graph->step_due = true;
    return refresh_constants(graph, answer);
}

// While they are observed, all the graphs of a runtime take turns, so that no two steps mix.
static void take_turn(SkGraph *graph) {
    turn_take(&graph->turn);
    if (graph->runtime->observer)
        turn_take(&graph->runtime->observed_graph);
}

static void end_turn(SkGraph *graph) {
    if (graph->runtime->observer)
        turn_end(&graph->runtime->observed_graph);
    turn_end(&graph->turn);
}

static SkStatus launch_in_turn(SkGraph *graph, void *const buffers[], const SkTrace *trace,
                               SkError *error) {
    Error fault;
    if (!graph_check_prepared(graph, &fault))
        return runtime_answer(false, &fault, error);
    take_turn(graph);
    graph->trace = trace;
    SkStatus status = begin_launch(graph, buffers, error);
    if (status == SK_OK)
        status = run_paced(graph, error);
    graph->trace = NULL;
    end_turn(graph);
    return status;
}

SkStatus graph_launch_stepwise(SkGraph *graph, void *const buffers[], const SkTrace *trace,
                               const CallHooks *hooks, SkError *answer) {
    take_turn(graph);
    graph->trace = trace;
    SkStatus status = begin_launch(graph, buffers, answer);
    size_t first = graph->ir.constant_count;
    for (size_t i = first; status == SK_OK && i < graph->ir.nodes.count; i++) {
        TeamShift shift = shift_of(graph);
        hooks->before(hooks->context, i - first);
        status = run_tasks(graph, i, i + 1, &shift, answer);
        hooks->after(hooks->context);
    }
    graph->trace = NULL;
    end_turn(graph);
    return status;
}

SkStatus sk_graph_launch(SkGraph *graph, void *const buffers[], SkError *error) {
    return launch_in_turn(graph, buffers, NULL, error);
}

SkStatus sk_graph_launch_traced(SkGraph *graph, void *const buffers[], const SkTrace *trace,
                                SkError *error) {
    return launch_in_turn(graph, buffers, trace, error);
}

SkStatus sk_graph_compute_constants(SkGraph *graph, SkError *error) {
    Error fault;
    if (!graph_check_prepared(graph, &fault))
        return runtime_answer(false, &fault, error);
    take_turn(graph);
    SkStatus status = refresh_constants(graph, error);
    end_turn(graph);
    return status;
}

static bool update_constant(SkGraph *graph, int number, const void *data, Error *error) {
    Graph *ir = &graph->ir;
    if ((size_t)number >= ir->buffers.count || ir->buffers.items[number].kind != BUFFER_CONSTANT)
        return error_set(error, ERROR_INVALID, "buffer %d is not a constant", number);
    Buffer *buffer = &ir->buffers.items[number];
    if (!data && buffer->size > 0)
        return error_set(error, ERROR_INVALID, "buffer %.200s: its data is NULL", buffer->name);

    turn_take(&graph->turn);
    buffer->data = data;
    graph->constants_fresh = false;
    turn_end(&graph->turn);
    return true;
}

SkStatus sk_graph_update_constant(SkGraph *graph, int buffer, const void *data, SkError *error) {
    Error fault;
    bool ok = graph_check_prepared(graph, &fault) && update_constant(graph, buffer, data, &fault);
    return runtime_answer(ok, &fault, error);
}

void sk_graph_set_threads(SkGraph *graph, int threads) {
    if (graph)
        graph->threads = threads > 0 ? (size_t)threads : SIZE_MAX;
}
