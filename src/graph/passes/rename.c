// A call that overwrites all that a temporary holds starts a new one. A buffer that a user reuses,
// or updates in place, then ties no calls together; the memory plan shares the memory again.
#include "graph/passes/table.h"

#include "graph/access.h"
#include "graph/region.h"
#include "graph/trail.h"

typedef struct {
    int buffer;     // that now stands for the user's
    ByteRange hull; // of what has been written to it
} Version;

static void version_write(Graph *graph, Version *version, const Access *access, size_t node) {
    View view = region_of(access->tensor);
    ByteRange range = region_range(&view), *hull = &version->hull;
    if (range.end == 0)
        return;

    bool covers = range.first <= hull->first && hull->end <= range.end && region_is_solid(&view);
    if (hull->end > 0 && covers && !access->reads) {
        Buffer old = graph->buffers.items[access->buffer];
        char *name = string_format("%s.%zu", old.name, node);
        Place from = {version->buffer, view};
        version->buffer = graph_add_buffer(graph, BUFFER_TEMPORARY, old.size, name);
        free(name);
        trail_add(graph, &from, &(Place){version->buffer, view}, from.buffer);
    }
    *hull = ranges_join(*hull, range);
}

void pass_rename(Graph *graph, const Target *target) {
    (void)target;
    Version *versions = memory_allocate(graph->buffers.count + 1, sizeof *versions);
    for (size_t i = 0; i < graph->buffers.count; i++)
        versions[i].buffer = (int)i;

    for (size_t i = 0; i < graph->nodes.count; i++) {
        Node *node = &graph->nodes.items[i];
        NODE_EACH_ACCESS (node, access) {
            Version *version = &versions[access.buffer];
            if (access.writes && graph->buffers.items[access.buffer].kind == BUFFER_TEMPORARY)
                version_write(graph, version, &access, i);
            node->buffers[access.argument] = version->buffer;
        }
    }
    free(versions);
}
