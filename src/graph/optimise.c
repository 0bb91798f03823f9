#include "graph/optimise.h"

#include "graph/check.h"
#include "graph/constants.h"
#include "graph/edit.h"
#include "graph/memory/plan.h"
#include "graph/passes/table.h"

bool graph_optimise(Graph *graph, const Target *target, const Switches *switches, Error *error) {
    if (!graph_check(graph, target, error))
        return false;

    uint64_t off = switches ? switches->off : 0;
    bool folds = !(off & passes_named(PASS_CONSTANT_FOLDING));
    for (size_t i = 0; i < pass_count; i++) {
        if (off >> i & 1)
            continue;
        if (folds && passes[i].needs_marks)
            constants_mark(graph);
        passes[i].run(graph, target);
        graph_sweep(graph);
    }

    for (size_t i = 0; i < graph->nodes.count; i++)
        call_normalise(&graph->arena, &graph->nodes.items[i].call);
    memory_plan(graph);
    return true;
}
