#include "graph/optimise.h"

#include "graph/check.h"
#include "graph/constants.h"
#include "graph/edit.h"
#include "graph/memory/plan.h"
#include "graph/passes/table.h"

static void tidy(Graph *graph, bool folds) {
    graph_sweep(graph);
    for (size_t i = 0; i < graph->nodes.count; i++)
        call_normalise(&graph->arena, &graph->nodes.items[i].call);
    if (folds)
        constants_mark(graph);
}

bool graph_optimise(Graph *graph, const Target *target, const Switches *switches, Error *error) {
    if (!graph_check(graph, target, error))
        return false;

    uint64_t off = switches ? switches->off : 0;
    bool folds = !(off & passes_named(PASS_CONSTANT_FOLDING));
    tidy(graph, folds);
    for (size_t i = 0; i < pass_count; i++) {
        if (off >> i & 1)
            continue;
        passes[i].run(graph, target);
        // The last pass has given the constant buffers their kinds, so the marks are final.
        tidy(graph, folds && i + 1 < pass_count);
    }

    memory_plan(graph);
    return true;
}
