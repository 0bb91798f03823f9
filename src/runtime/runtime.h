// What the public handles are.
#pragma once

#include "runtime/catalog.h"
#include "runtime/fallback.h"
#include "runtime/observe/argument_dump.h"
#include "runtime/observe/observer.h"
#include "runtime/team.h"
#include "static_kernel/static_kernel.h"

#include <sys/queue.h>

// Why a launch must leave the quick path.
enum { WATCH_OBSERVER = 1, WATCH_DUMP = 2, WATCH_ARGS = 4 };

// One way to run a call. It never changes, and lives as long as its kernel, since a launch may
// still be using it when a reload puts another in its place.
typedef struct Route {
    TeamWork work;
    LoadedKernel loaded; // without a function for the fallback
    Gap gap;             // workers read the above while the launching thread counts
    atomic_uint_least64_t launches;
    atomic_uint watch; // WATCH_*
    struct Route *older;
} Route;

struct SkKernel {
    _Atomic(Route *) route;
    SkRuntime *runtime;
    Route *routes; // all that it has had, the newest first
    Call call;
    char *name;
    Fallback fallback;
    size_t place;   // among the runtime's kernels
    bool runs_once; // so it stays on the fallback, and is not dumped, observed or counted
};

// Locks are taken in this order: `graphs_mutex`, a graph's turn, `observed_graph`, `mutex`, the
// observer's, the team's.
struct SkRuntime {
    Observer *observer; // NULL unless launches are being watched
    Team team;
    pthread_mutex_t graphs_mutex; // for the list
    LIST_HEAD(, SkGraph) graphs;
    Turn observed_graph; // of the one that is running, if there is an observer

    pthread_mutex_t mutex; // for the rest, and for all of a kernel but `route`
    char *core;            // of the installed tree
    Catalog catalog;
    ARRAY(SkKernel *) kernels;
    SkCounts released; // the launches of kernels that are gone
    ArgumentDump dump;
    bool dump_failed; // and `dump_fault` has why
    Error dump_fault;
    LIST_ENTRY(SkRuntime) among_open;
};

// For the functions of the API to end with. `error` is read only if not `ok`.
SkStatus runtime_answer(bool ok, const Error *error, SkError *answer);

// Adds the call to a running argument dump, once for each route.
void runtime_dump(SkKernel *kernel, Route *route);

// As sk_prepare, but the call is borrowed. Unless it sets `routed`, `error` says why there is no
// kernel, or why the installed one cannot be used.
SkKernel *kernel_prepare(SkRuntime *runtime, const Call *call, bool runs_once, bool *routed,
                         Error *error);
// What the observer is told.
Launch kernel_launch_of(const SkKernel *kernel, const Route *route, void *const args[]);

// The rest need the runtime's mutex.

// Points the kernel at the catalog's static kernel or, also on failure, at the fallback. With no
// memory for either, it stays as it was.
bool kernel_route(SkKernel *kernel, Error *error);
void kernel_add_counts(const SkKernel *kernel, SkCounts *counts);
