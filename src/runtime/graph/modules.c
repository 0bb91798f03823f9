// Which module each of a graph's calls came from.
#include "runtime/graph/handle.h"
#include "runtime/guest.h"

#include <string.h>

typedef struct {
    SkGraph *graph;
    const char *name, *module;
} Placing;

static bool place(void *context, Error *error) {
    Placing *placing = context;
    if (!placing->name || !placing->module)
        return error_set(error, ERROR_INVALID, "the name or the module is NULL");
    char *module = arena_string(&placing->graph->ir.arena, placing->module);
    *map_place(&placing->graph->modules, placing->name, strlen(placing->name)) = module;
    return true;
}

SkStatus sk_graph_set_module(SkGraph *graph, const char *name, const char *module, SkError *error) {
    Error fault;
    if (!graph_check_prepared(graph, &fault))
        return runtime_answer(false, &fault, error);
    turn_take(&graph->turn);
    bool ok = guest_run(place, &(Placing){graph, name, module}, &fault);
    turn_end(&graph->turn);
    return runtime_answer(ok, &fault, error);
}
