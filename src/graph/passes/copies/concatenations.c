// A concatenation that begins with all the inputs of an earlier one, as each of a dense block does,
// takes that one's result instead. WriteToDestination can then nest them, and nothing is copied.
#include "graph/passes/table.h"

#include "graph/passes/flow.h"
#include "graph/region.h"
#include "graph/traits.h"

// They may be one list, or have a slot each.
static int input_count(const Node *concat) {
    return node_argument(concat, concat->call.input_count);
}

static bool begins_with(const Node *later, const Node *earlier) {
    if (input_count(earlier) < 2 || input_count(earlier) >= input_count(later) ||
        node_concat_axis(earlier) != node_concat_axis(later))
        return false;

    for (int i = 0; i < input_count(earlier); i++) {
        Place own = node_place(later, i), other = node_place(earlier, i);
        if (own.buffer == NO_BUFFER || !places_equal(&own, &other))
            return false;
    }
    View part = node_output(earlier).view, whole = node_output(later).view;
    return part.dtype == whole.dtype && part.rank == whole.rank && region_is_nested(&part);
}

static void extend(Graph *graph, Node *later, const Node *earlier) {
    int dropped = input_count(earlier) - 1;
    size_t count = (size_t)(input_count(later) - dropped);
    Place part = node_output(earlier);
    Tensor *inputs = arena_allocate(&graph->arena, count, sizeof *inputs);
    inputs[0] = tensor_of_view(&graph->arena, &part.view);
    for (size_t i = 1; i < count; i++)
        inputs[i] = *node_tensor(later, dropped + (int)i);

    Call *call = &later->call;
    call->slots[0] = (Slot){inputs, count, true};
    call->slots[1] = call->slots[call->input_count];
    call->input_count = 1;
    later->buffers += dropped;
    later->buffers[0] = part.buffer;
}

// Backward, so that the earlier of each pair still has the inputs that it was written with.
void pass_concatenations(Graph *graph, const Target *target) {
    (void)target;
    Flow flow = flow_find(graph);
    size_t *nexts = memory_allocate(graph->buffers.count + 1, sizeof *nexts); // by first input
    for (size_t i = graph->nodes.count; i-- > 0;) {
        Node *node = &graph->nodes.items[i];
        if (!node_is(node, "ConcatD") || !node_is_plain(node) || node->buffers[0] == NO_BUFFER)
            continue;

        size_t next = nexts[node->buffers[0]];
        nexts[node->buffers[0]] = i;
        if (next > 0 && flow_maker(&flow, node_output(node).buffer) == node &&
            begins_with(&graph->nodes.items[next], node))
            extend(graph, &graph->nodes.items[next], node);
    }
    free(nexts);
    free(flow.traffic);
}
