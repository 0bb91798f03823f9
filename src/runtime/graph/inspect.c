// What a graph says about itself.
#include "graph/trail.h"
#include "runtime/graph/handle.h"
#include "runtime/guest.h"

typedef struct {
    const Graph *ir;
    SkGraphStage stage;
    Text text;
} Printing;

static bool print(void *context, Error *error) {
    (void)error;
    Printing *printing = context;
    text_reserve(&printing->text, 0);
    if (printing->stage == SK_GRAPH_WRITES)
        trail_describe(printing->ir, &printing->text);
    else
        graph_describe(printing->ir, &printing->text);
    return true;
}

// The text as described was kept by sk_graph_prepare, whose passes rewrite the graph.
const char *sk_graph_text(SkGraph *graph, SkGraphStage stage) {
    if (!graph || (size_t)stage >= COUNT_OF(graph->texts))
        return NULL;
    turn_take(&graph->turn);
    if (!graph->texts[stage] && graph->state == GRAPH_PREPARED) {
        Printing printing = {&graph->ir, stage};
        Error ignored;
        if (guest_run(print, &printing, &ignored))
            graph->texts[stage] = text_release(&printing.text);
        text_free(&printing.text);
    }
    const char *text = graph->texts[stage];
    turn_end(&graph->turn);
    return text;
}

size_t sk_graph_call_count(SkGraph *graph) {
    if (!graph || graph->state != GRAPH_PREPARED)
        return 0;
    return graph->ir.nodes.count - graph->ir.constant_count;
}

const char *sk_graph_call_name(SkGraph *graph, size_t call) {
    if (call >= sk_graph_call_count(graph))
        return NULL;
    return graph->tasks[graph->ir.constant_count + call].name;
}

const char *sk_graph_call_type(SkGraph *graph, size_t call) {
    if (call >= sk_graph_call_count(graph))
        return NULL;
    return graph->tasks[graph->ir.constant_count + call].kernel->call.type;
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
    Map uses; // by the address of their kernel
    Arena arena;
} Dumping;

static uint64_t cold_inputs(const Graph *ir, const Node *node) {
    uint64_t cold = 0;
    size_t place = 0;
    for (size_t slot = 0; slot < node->call.input_count; slot++)
        place += node->call.slots[slot].count;

    for (place = MIN(place, GRAPH_USE_MOST_INPUTS); place-- > 0;) {
        if (node->buffers[place] == NO_BUFFER)
            continue;
        BufferKind kind = ir->buffers.items[node->buffers[place]].kind;
        if (kind != BUFFER_TEMPORARY && kind != BUFFER_OUTPUT)
            cold |= UINT64_C(1) << place;
    }
    return cold;
}

static GraphUse *use_of(Dumping *dumping, const SkKernel *kernel) {
    uintptr_t address = (uintptr_t)kernel;
    void **place = map_place(&dumping->uses, &address, sizeof address);
    if (!*place)
        *place = arena_allocate(&dumping->arena, 1, sizeof(GraphUse));
    return *place;
}

static void count_uses(Dumping *dumping) {
    const Graph *ir = &dumping->graph->ir;
    for (size_t i = ir->constant_count; i < ir->nodes.count; i++)
        graph_use_add(use_of(dumping, dumping->graph->tasks[i].kernel),
                      (GraphUse){1, cold_inputs(ir, &ir->nodes.items[i])});
}

static bool dump_kernels(void *context, Error *error) {
    Dumping *dumping = context;
    if (!argument_dump_start(&dumping->dump, dumping->folder, error))
        return false;

    count_uses(dumping);
    for (size_t i = 0; i < dumping->graph->kernels.count; i++) {
        const SkKernel *kernel = dumping->graph->kernels.items[i];
        bool hit = sk_is_static(kernel);
        if (kernel->runs_once || (hit && !dumping->hits_too))
            continue;
        DumpNotes notes = {.ran = hit ? RAN_STATIC : RAN_DYNAMIC, .use = *use_of(dumping, kernel)};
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
    map_free(&dumping.uses);
    arena_free(&dumping.arena);
    return runtime_answer(ok, &fault, error);
}

SkStatus sk_graph_dump_misses(SkGraph *graph, const char *folder, SkError *error) {
    return dump_graph(graph, folder, false, error);
}

SkStatus sk_graph_dump_calls(SkGraph *graph, const char *folder, SkError *error) {
    return dump_graph(graph, folder, true, error);
}
