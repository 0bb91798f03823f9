// What a graph says about itself.
#include "runtime/graph/handle.h"
#include "runtime/guest.h"

typedef struct {
    const Graph *ir;
    Text text;
} Printing;

static bool print(void *context, Error *error) {
    (void)error;
    Printing *printing = context;
    text_reserve(&printing->text, 0);
    graph_describe(printing->ir, &printing->text);
    return true;
}

// The text as described was kept by sk_graph_prepare, whose passes rewrite the graph.
const char *sk_graph_text(SkGraph *graph, SkGraphStage stage) {
    if (!graph || (size_t)stage >= COUNT_OF(graph->texts))
        return NULL;
    turn_take(&graph->turn);
    if (!graph->texts[stage] && graph->state == GRAPH_PREPARED) {
        Printing printing = {&graph->ir};
        Error ignored;
        if (guest_run(print, &printing, &ignored))
            graph->texts[stage] = text_release(&printing.text);
        text_free(&printing.text);
    }
    const char *text = graph->texts[stage];
    turn_end(&graph->turn);
    return text;
}

SkCounts sk_graph_coverage(SkGraph *graph) {
    SkCounts counts = {0};
    if (!graph || graph->state != GRAPH_PREPARED)
        return counts;
    for (size_t i = graph->ir.constant_count; i < graph->ir.nodes.count; i++)
        counts.hits += sk_is_static(graph->tasks[i].kernel);
    counts.misses = graph->ir.nodes.count - graph->ir.constant_count - counts.hits;
    return counts;
}

typedef struct {
    const SkGraph *graph;
    const char *folder;
    bool hits_too;
    ArgumentDump dump;
} Dumping;

static bool dump_kernels(void *context, Error *error) {
    Dumping *dumping = context;
    if (!argument_dump_start(&dumping->dump, dumping->folder, error))
        return false;

    for (size_t i = 0; i < dumping->graph->kernels.count; i++) {
        const SkKernel *kernel = dumping->graph->kernels.items[i];
        bool hit = sk_is_static(kernel);
        if (kernel->runs_once || (hit && !dumping->hits_too))
            continue;
        DumpNotes notes = {.ran = hit ? RAN_STATIC : RAN_DYNAMIC};
        if (!argument_dump_add(&dumping->dump, &kernel->call, &notes, error))
            return false;
    }
    return true;
}

static SkStatus dump_graph(SkGraph *graph, const char *folder, bool hits_too, SkError *error) {
    Error fault;
    Dumping dumping = {graph, folder, hits_too};
    bool ok = graph_check_prepared(graph, &fault) && guest_write(dump_kernels, &dumping, &fault);
    argument_dump_stop(&dumping.dump);
    return runtime_answer(ok, &fault, error);
}

SkStatus sk_graph_dump_misses(SkGraph *graph, const char *folder, SkError *error) {
    return dump_graph(graph, folder, false, error);
}

SkStatus sk_graph_dump_calls(SkGraph *graph, const char *folder, SkError *error) {
    return dump_graph(graph, folder, true, error);
}
