// A copy into a temporary goes if all its readers can read a view of its source instead.
#include "graph/passes/table.h"

#include "graph/passes/copies/redirect.h"
#include "graph/region.h"

// Lists the reads of what the copy wrote. Fails if it is mixed with what other calls write.
static bool find_readers(const Side *destination, UseList *readers) {
    int passed = 0;
    for (Use *use = destination->use->next; use; use = use->next) {
        if (!side_may_overlap(destination, use)) {
            if (++passed > USES_PATIENCE)
                return false;
            continue;
        }

        View view = region_of(use->access.tensor);
        if (use->access.writes)
            return !use->access.reads && region_contains(&view, &destination->place.view);
        if (!region_contains(&destination->place.view, &view))
            return false;
        ARRAY_PUSH(readers, use);
    }
    return true;
}

static bool bypass(Uses *uses, const Target *target, const Side *source, const Side *destination) {
    if (sides_coincide(source, destination))
        return true;
    if (uses->graph->buffers.items[destination->place.buffer].kind != BUFFER_TEMPORARY)
        return false;

    UseList readers = {0};
    bool is_bypassed = find_readers(destination, &readers);
    if (is_bypassed && readers.count > 0)
        is_bypassed = side_is_kept_until(source, readers.items[readers.count - 1]->node) &&
                      redirect(uses, target, &readers, destination, source);
    free((void *)readers.items);
    return is_bypassed;
}

void pass_views(Graph *graph, const Target *target) {
    Uses uses = uses_find(graph);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        Side source, destination;
        if (!sides_find(&uses, i, target, &source, &destination))
            continue;
        if (bypass(&uses, target, &source, &destination))
            uses_remove_node(&uses, i);
    }
    uses_free(&uses);
}
