#include "graph/access.h"

#include "graph/region.h"

bool call_has_input(const Call *call, size_t slot) {
    if (slot >= call->input_count || call->slots[slot].count == 0)
        return false;
    return call->slots[slot].tensors[0].present;
}

// An optimiser that has no outputs updates these inputs: weights, moments and amsgrad's maximum.
// A scatter updates its first.
static bool updates_input(const Call *call, size_t slot) {
    if (call->output_count > 0)
        return false;
    if (string_starts_with(call->type, "Inplace"))
        return slot == 0;
    if (string_equal(call->type, "ApplyAdamW"))
        return slot < 3 || slot == 11;
    if (string_equal(call->type, "ApplyAdamWV2"))
        return slot < 3 || slot == 5;
    return false;
}

// Without x there are no gradients for cos and sin, though the call may list them.
static bool leaves_output(const Call *call, size_t slot) {
    if (slot == call->input_count || !string_equal(call->type, "RotaryPositionEmbeddingGrad"))
        return false;
    return !call_has_input(call, 3);
}

// Moves on to the first tensor with a buffer, from where `access` stands.
static void access_settle(const Node *node, Access *access) {
    const Call *call = &node->call;
    for (; access->slot < call->input_count + call->output_count; access->slot++) {
        const Slot *slot = &call->slots[access->slot];
        for (; access->member < slot->count; access->member++, access->argument++) {
            access->tensor = &slot->tensors[access->member];
            access->buffer = node->buffers[access->argument];
            if (access->buffer == NO_BUFFER)
                continue;
            access->reads = access->slot < call->input_count;
            if (access->reads)
                access->writes = updates_input(call, access->slot);
            else
                access->writes = !leaves_output(call, access->slot);
            return;
        }
        access->member = 0;
    }
    access->tensor = NULL;
}

Access access_first(const Node *node) {
    Access access = {0};
    access_settle(node, &access);
    return access;
}

void access_advance(const Node *node, Access *access) {
    access->member++;
    access->argument++;
    access_settle(node, access);
}

Tensor *node_tensor(const Node *node, int argument) {
    const Slot *slot = node->call.slots;
    size_t member = (size_t)argument;
    for (; member >= slot->count; slot++)
        member -= slot->count;
    return &slot->tensors[member];
}

int node_argument(const Node *node, size_t slot) {
    size_t argument = 0;
    for (size_t i = 0; i < slot; i++)
        argument += node->call.slots[i].count;
    return (int)argument;
}

bool node_is(const Node *node, const char *type) {
    return string_equal(node->call.type, type);
}

bool node_is_plain(const Node *node) {
    CALL_EACH_TENSOR (&node->call, tensor)
        if (tensor->present && !format_is_plain(tensor->format))
            return false;
    return true;
}

int graph_hazard_class(const Graph *graph, int buffer) {
    if (graph->buffers.items[buffer].kind == BUFFER_STATE)
        return (int)graph->buffers.count;
    return buffer;
}

bool accesses_may_overlap(const Graph *graph, const Access *a, const Access *b) {
    if (a->buffer != b->buffer)
        return graph_hazard_class(graph, a->buffer) == graph_hazard_class(graph, b->buffer);

    View first = region_of(a->tensor), second = region_of(b->tensor);
    return regions_may_overlap(&first, &second);
}
