// Frameworks repeat each head of the keys and values for the query heads that share it. No strides
// express that, so it is a copy. Attention can share heads by itself, and reads the source instead.
#include "graph/passes/table.h"

#include "graph/passes/copies/redirect.h"
#include "graph/region.h"
#include "graph/traits.h"
#include "ops/attribute.h"
#include "ops/axes.h"

#include <string.h>

enum { KEY, VALUE, SHARED }; // they follow the query

// How keys and values are cut into heads.
typedef struct {
    int axis;      // N, or H, which has the columns too
    int64_t count; // on that axis
} Heads;

// Keys or values, and the copy that made them.
typedef struct {
    Use *use;
    Side source, destination;
} Repeated;

static Heads heads_of(const Node *node) {
    Error error;
    Lowering reader = node_reader(node, &error);
    const char *layout = "BSH";
    int64_t count = 0;
    attribute_string(&reader, "input_layout", &layout);
    attribute_integer(&reader, node_is(node, "FlashAttentionScore") ? "head_num" : "num_heads",
                      &count);

    int axis = (int)strcspn(layout, "NH");
    int64_t query = node_tensor(node, 0)->shape.items[axis];
    int64_t key = node_tensor(node, 1)->shape.items[axis];
    return (Heads){axis, key / MAX(query / count, 1)};
}

// Whether the last write to the tensor is a copy, whose source is still there.
static bool find_copy(const Uses *uses, const Target *target, Repeated *repeated) {
    const Use *use = repeated->use, *write = use->previous;
    for (int passed = 0; write && !write->access.writes && passed < USES_PATIENCE; passed++)
        write = write->previous;
    if (!write || !write->access.writes || write->access.buffer != use->access.buffer)
        return false;
    if (uses->graph->buffers.items[use->access.buffer].kind != BUFFER_TEMPORARY)
        return false;

    return sides_find(uses, write->node, target, &repeated->source, &repeated->destination) &&
           repeated->destination.place.view.dtype == use->access.tensor->dtype &&
           repeated->source.place.buffer != use->access.buffer &&
           side_is_kept_until(&repeated->source, use->node + 1);
}

// The source with one head for each `group` of the tensor's, if those are all the same.
static bool find_shared(const Repeated *repeated, Heads heads, int64_t group, View *shared) {
    View view = region_of(repeated->use->access.tensor), split = view;
    int64_t columns = view.shape[heads.axis] / heads.count, stride = view.stride[heads.axis];
    split.shape[heads.axis] = heads.count / group;
    split.stride[heads.axis] = stride * columns * group;
    axes_append(&split, columns, stride);
    axes_append(&split, group, stride * columns);

    View source;
    if (!region_translate(&split, &repeated->destination.place.view, &repeated->source.place.view,
                          &source) ||
        axes_take(&source, source.rank - 1).stride != 0)
        return false;
    view.shape[heads.axis] /= group;
    return region_reshape(&source, view_shape(&view), shared);
}

// Returns whether the node still lowers, as it may not if the attribute has no name.
static bool set_heads(Graph *graph, const Target *target, Node *node, const View *shared,
                      int64_t count) {
    Call call = call_copy_into(&graph->arena, &node->call);
    for (int i = 0; i < SHARED; i++)
        tensor_set_view(&graph->arena, call.slots[1 + i].tensors, &shared[i]);
    for (size_t i = 0; i < call.attribute_count; i++)
        if (call.attributes[i].name && string_equal(call.attributes[i].name, "num_key_value_heads"))
            call.attributes[i].values.items = arena_copy(&graph->arena, &count, sizeof count);
    if (node_block_count(&(Node){.call = call}, target) == 0)
        return false;

    // Uses point at the node's own tensors.
    for (int i = 0; i < SHARED; i++)
        *node_tensor(node, 1 + i) = *call.slots[1 + i].tensors;
    node->call.attributes = call.attributes;
    return true;
}

static bool share_heads(Uses *uses, const Target *target, size_t index) {
    Node *node = &uses->graph->nodes.items[index];
    Repeated repeated[SHARED] = {0};
    for (size_t i = uses->starts[index]; i < uses->starts[index + 1]; i++) {
        size_t slot = uses->items[i].access.slot;
        if (slot >= 1 && slot <= SHARED)
            repeated[slot - 1].use = &uses->items[i];
    }
    for (int i = 0; i < SHARED; i++)
        if (!repeated[i].use || !find_copy(uses, target, &repeated[i]))
            return false;

    // The copy's shape has the group as an axis, along which its source stands still.
    Heads heads = heads_of(node);
    const View *source = &repeated[KEY].source.place.view;
    for (int axis = 0; axis < source->rank; axis++) {
        int64_t group = source->shape[axis];
        View shared[SHARED];
        if (source->stride[axis] != 0 || group < 2 || heads.count % group != 0)
            continue;
        if (!find_shared(&repeated[KEY], heads, group, &shared[KEY]) ||
            !find_shared(&repeated[VALUE], heads, group, &shared[VALUE]) ||
            !set_heads(uses->graph, target, node, shared, heads.count / group))
            continue;

        for (int i = 0; i < SHARED; i++) {
            node->buffers[1 + i] = repeated[i].source.place.buffer;
            uses_move(uses, repeated[i].use, repeated[i].source.use);
        }
        return true;
    }
    return false;
}

void pass_grouped_heads(Graph *graph, const Target *target) {
    Uses uses = uses_find(graph);
    bool changed = false;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const Node *node = &graph->nodes.items[i];
        if (node_is(node, "FlashAttentionScore") || node_is(node, "FusedInferAttentionScore"))
            changed |= share_heads(&uses, target, i);
    }
    uses_free(&uses);
    if (changed)
        pass_dead_calls(graph, target);
}
