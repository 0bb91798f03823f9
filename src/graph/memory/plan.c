#include "graph/memory/plan.h"

#include "graph/memory/heap.h"
#include "graph/memory/slots.h"
#include "graph/region.h"
#include "graph/traits.h"

enum { MOST_TENSORS_IN_PLACE = 32 }; // the search is cubic in them

typedef struct {
    size_t last;     // the last node that touches it
    int64_t end;     // of the bytes that any node touches
    bool is_used;    // by any node
    bool is_placed;  // by the nodes so far
    HeapSpan *span;  // while it is alive, unless it is empty
    Tenancy tenancy; // of a temporary
} Lifetime;

typedef struct {
    Graph *graph;
    Lifetime *lifetimes;                // for each buffer
    Heap temporaries, derived, interim; // one for each block
    Slots slots;                        // the other plan for the temporaries
} Planner;

// NULL for the caller's buffers.
static Heap *heap_of(Planner *planner, int buffer) {
    switch (planner->graph->buffers.items[buffer].kind) {
    case BUFFER_TEMPORARY: return &planner->temporaries;
    case BUFFER_DERIVED: return &planner->derived;
    case BUFFER_INTERIM: return &planner->interim;
    default: return NULL;
    }
}

static void find_lifetimes(Planner *planner) {
    Graph *graph = planner->graph;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        NODE_EACH_ACCESS (&graph->nodes.items[i], access) {
            Lifetime *lifetime = &planner->lifetimes[access.buffer];
            View view = region_of(access.tensor);
            lifetime->last = i;
            lifetime->end = MAX(lifetime->end, region_range(&view).end);
            lifetime->is_used = true;
        }
    }

    for (int i = 0; i < (int)graph->buffers.count; i++) {
        if (!heap_of(planner, i))
            continue;
        Buffer *buffer = &graph->buffers.items[i];
        buffer->size = planner->lifetimes[i].end;
        if (!planner->lifetimes[i].is_used)
            buffer->kind = BUFFER_UNUSED;
    }
}

// Every launch reads the derived buffers again.
static bool ends_at(const Planner *planner, int buffer, size_t index) {
    const Lifetime *lifetime = &planner->lifetimes[buffer];
    return lifetime->span && lifetime->last == index &&
           planner->graph->buffers.items[buffer].kind != BUFFER_DERIVED;
}

static bool may_share(const Node *node, int source, int result) {
    NODE_EACH_ACCESS (node, output) {
        if (output.buffer != result)
            continue;
        NODE_EACH_ACCESS (node, input)
            if (input.buffer == source)
                if (input.writes || !node_works_in_place(node, &input, &output))
                    return false;
    }
    return true;
}

// Takes over the span of an input that dies here, if the result can overwrite it.
static HeapSpan *inherit_span(Planner *planner, size_t index, int result) {
    const Node *node = &planner->graph->nodes.items[index];
    if (call_tensor_count(&node->call) > MOST_TENSORS_IN_PLACE)
        return NULL;

    NODE_EACH_ACCESS (node, input) {
        if (!input.reads || !ends_at(planner, input.buffer, index))
            continue;
        HeapSpan *span = planner->lifetimes[input.buffer].span;
        if (heap_of(planner, input.buffer) != heap_of(planner, result))
            continue;
        if (span->size < planner->lifetimes[result].end || !may_share(node, input.buffer, result))
            continue;
        planner->lifetimes[input.buffer].span = NULL;
        planner->lifetimes[result].tenancy = planner->lifetimes[input.buffer].tenancy;
        return span;
    }
    return NULL;
}

static void place(Planner *planner, size_t index, const Access *access) {
    Lifetime *lifetime = &planner->lifetimes[access->buffer];
    Heap *heap = heap_of(planner, access->buffer);
    if (!heap || lifetime->is_placed || lifetime->end == 0)
        return;

    HeapSpan *span = access->reads ? NULL : inherit_span(planner, index, access->buffer);
    if (!span) {
        span = heap_take(heap, round_up(lifetime->end, GRAPH_ALIGNMENT));
        if (heap == &planner->temporaries)
            lifetime->tenancy = slots_take(&planner->slots, span->size);
    }
    lifetime->span = span;
    lifetime->is_placed = true;
    planner->graph->buffers.items[access->buffer].offset = span->offset;
}

static void release(Planner *planner, int buffer) {
    Lifetime *lifetime = &planner->lifetimes[buffer];
    Heap *heap = heap_of(planner, buffer);
    if (heap == &planner->temporaries)
        slots_give(&planner->slots, lifetime->tenancy);
    heap_give(heap, lifetime->span);
    lifetime->span = NULL;
}

// Slots are faster on several threads, and are taken unless they waste much.
static void prefer_slots(Planner *planner) {
    Graph *graph = planner->graph;
    int64_t size = slots_lay_out(&planner->slots), peak = planner->slots.peak;
    if (size == LARGEST_HEAP || size > peak + peak / 2)
        return;

    graph->temporary_size = size;
    for (size_t i = 0; i < graph->buffers.count; i++)
        if (planner->lifetimes[i].tenancy.size > 0)
            graph->buffers.items[i].offset =
                slots_offset(&planner->slots, planner->lifetimes[i].tenancy);
}

void memory_plan(Graph *graph) {
    Planner planner = {graph, memory_allocate(graph->buffers.count + 1, sizeof(Lifetime))};
    find_lifetimes(&planner);

    for (size_t i = 0; i < graph->nodes.count; i++) {
        const Node *node = &graph->nodes.items[i];
        NODE_EACH_ACCESS (node, access)
            place(&planner, i, &access);
        NODE_EACH_ACCESS (node, access)
            if (ends_at(&planner, access.buffer, i))
                release(&planner, access.buffer);
    }

    graph->temporary_size = planner.temporaries.size;
    graph->derived_size = planner.derived.size;
    graph->interim_size = planner.interim.size;
    prefer_slots(&planner);

    slots_free(&planner.slots);
    heap_free(&planner.temporaries);
    heap_free(&planner.derived);
    heap_free(&planner.interim);
    free(planner.lifetimes);
}
