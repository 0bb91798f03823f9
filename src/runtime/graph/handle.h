// What an SkGraph is.
#pragma once

#include "base/block.h"
#include "graph/optimise.h"
#include "runtime/graph/externals.h"
#include "runtime/graph/pace.h"
#include "runtime/runtime.h"
#include "static_kernel/trace.h"

typedef enum { GRAPH_OPEN, GRAPH_FAILED, GRAPH_PREPARED } GraphState;

// A node, ready to run.
typedef struct {
    SkKernel *kernel; // which equal calls share
    void **args;      // a part of the graph's
    const char *name; // the user's
} Task;

// An argument that each launch takes from its caller.
typedef struct {
    void **arg;      // of a task
    size_t external; // its place among the external buffers
} Binding;

struct SkGraph {
    SkRuntime *runtime;
    Graph ir;
    Switches switches;
    GraphState state;
    Error fault;                  // the first, once it has failed
    char *texts[3];               // for each SkGraphStage, or NULL
    atomic_size_t threads;        // the most for a launch
    LIST_ENTRY(SkGraph) siblings; // in the runtime

    // Made by preparing it.
    ARRAY(SkKernel *) kernels; // each once
    Task *tasks;               // one for each node
    void **args;               // of all the tasks
    ARRAY(Binding) bindings;
    Block temporaries, derived, scratch;

    Turn turn; // for the rest, for `texts`, and for the contents of the above
    Externals externals;
    Pace pace;
    size_t paced_threads; // the limit that `pace` holds for
    bool constants_fresh; // the derived buffers are up to date
    bool step_due;        // the next call that is observed starts a step
    const SkTrace *trace; // of the launch that is running, or NULL
    Map modules;          // the path of each call's, by its name
    Text title;           // of the latest kernel that was traced
};

// Fails, with the reason, unless the graph is prepared. Takes NULL.
bool graph_check_prepared(const SkGraph *graph, Error *error);

// Called around each call that a launch runs, which `call` numbers from 0.
typedef struct {
    void (*before)(void *context, size_t call);
    void (*after)(void *context);
    void *context;
} CallHooks;

// As sk_graph_launch_traced, for a graph that is known to be prepared.
SkStatus graph_launch_stepwise(SkGraph *graph, void *const buffers[], const SkTrace *trace,
                               const CallHooks *hooks, SkError *answer);
