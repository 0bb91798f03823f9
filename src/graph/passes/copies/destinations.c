// A temporary that is copied, or concatenated, is put where it was to go in the first place.
// If it began as a copy of that same place, as a functional update does, that copy goes too.
#include "graph/passes/table.h"

#include "graph/passes/copies/redirect.h"
#include "graph/region.h"
#include "graph/trail.h"
#include "graph/traits.h"

enum {
    MOST_USES = 2 * USES_PATIENCE, // of a temporary that is moved
    MOST_SWEEPS = 4,               // an update of a slice of a slice takes one for each level
};

// Lists the other uses of what the copy reads. Fails if a later call changes it, or if a call that
// runs once would then have to run at each launch.
static bool find_uses(const Uses *uses, const Side *source, UseList *list) {
    const Node *nodes = uses->graph->nodes.items;
    size_t copy = source->use->node;
    int passed = 0;
    for (Use *use = uses->firsts[source->place.buffer]; use; use = use->next) {
        if (++passed > MOST_USES)
            return false;
        if (use == source->use || !side_may_overlap(source, use))
            continue;
        if (use->access.writes && use->node >= copy)
            return false;
        if (nodes[use->node].is_constant && !nodes[copy].is_constant)
            return false;
        ARRAY_PUSH(list, use);
    }
    return list->count > 0;
}

// Whether no call needs the destination from the node `first` up to the copy. That node itself may
// read it, if it can work in place.
static bool is_free_since(const Side *destination, size_t first) {
    int passed = 0;
    for (const Use *use = destination->use->previous; use && use->node >= first;
         use = use->previous) {
        if (++passed > USES_PATIENCE)
            return false;
        if (use->node == destination->use->node || (use->node == first && !use->access.writes))
            continue;
        if (side_may_overlap(destination, use))
            return false;
    }
    return true;
}

// Removes the node if it now copies a view onto itself.
static void remove_if_idle(Uses *uses, const Target *target, size_t node) {
    Side source, destination;
    if (sides_find(uses, node, target, &source, &destination) &&
        sides_coincide(&source, &destination))
        uses_remove_node(uses, node);
}

static bool absorb(Uses *uses, const Target *target, const Side *source, const Side *destination) {
    int buffer = source->place.buffer;
    if (uses->graph->buffers.items[buffer].kind != BUFFER_TEMPORARY)
        return false;
    if (buffer == destination->place.buffer)
        return false;

    UseList list = {0};
    bool is_absorbed = find_uses(uses, source, &list) &&
                       is_free_since(destination, list.items[0]->node) &&
                       side_is_kept_until(destination, list.items[list.count - 1]->node) &&
                       redirect(uses, target, &list, source, destination);
    if (is_absorbed) {
        trail_add(uses->graph, &source->place, &destination->place, NO_BUFFER);
        remove_if_idle(uses, target, list.items[0]->node);
    }
    free((void *)list.items);
    return is_absorbed;
}

typedef struct {
    int inputs; // and so the output's argument
    int axis;   // from 0
} Concat;

static Concat concat_of(const Node *node) {
    return (Concat){node_argument(node, node->call.input_count), node_concat_axis(node)};
}

// PyTorch lets a tensor of shape [0] join any others.
static int64_t extent_of(const Tensor *input, int axis) {
    return (size_t)axis < input->shape.count ? input->shape.items[axis] : 0;
}

// An input that is absorbed loses its buffer. Returns whether any is.
static bool absorb_inputs(Uses *uses, const Target *target, size_t index) {
    Node *node = &uses->graph->nodes.items[index];
    Concat concat = concat_of(node);
    Use *own = &uses->items[uses->starts[index]];
    if (uses->starts[index + 1] - uses->starts[index] != (size_t)concat.inputs + 1)
        return false;

    Use *output = &own[concat.inputs];
    Side destination = {{output->access.buffer, region_of(output->access.tensor)}, output};
    View *slice = &destination.place.view;
    bool is_cut = false;
    for (int i = 0; i < concat.inputs; i++) {
        Side source = {{own[i].access.buffer, region_of(own[i].access.tensor)}, &own[i]};
        slice->shape[concat.axis] = extent_of(own[i].access.tensor, concat.axis);
        if (view_element_count(slice) > 0 && absorb(uses, target, &source, &destination)) {
            uses_unlink(uses, &own[i]);
            node->buffers[i] = NO_BUFFER;
            is_cut = true;
        }
        slice->offset += slice->shape[concat.axis] * slice->stride[concat.axis];
    }
    return is_cut;
}

typedef ARRAY(Place) Places;

static void add_run(Graph *graph, size_t index, const Places *run, const Place *output, int axis,
                    Splices *splices) {
    if (run->count == 0)
        return;
    const Node *model = &graph->nodes.items[index];
    const char *type = run->count == 1 ? "TensorMove" : "ConcatD";
    Node node = graph_make_step(graph, model, type, run->items, run->count, output);
    if (run->count > 1) {
        // The tensors of the slots follow each other, so the inputs become one list.
        node.call.slots[0] = (Slot){node.call.slots[0].tensors, run->count, true};
        node.call.slots[1] = node.call.slots[run->count];
        node.call.input_count = 1;
        call_add_integer(&graph->arena, &node.call, "concat_dim", axis);
    }
    ARRAY_PUSH(splices, (Splice){index, node});
}

// Adds a call for each run of inputs that are still to be copied.
static void add_remains(Graph *graph, size_t index, Splices *splices) {
    const Node *node = &graph->nodes.items[index];
    Concat concat = concat_of(node);
    Place output = node_output(node);
    int64_t *filled = &output.view.shape[concat.axis];
    *filled = 0;

    Places run = {0};
    for (int i = 0; i < concat.inputs; i++) {
        const Tensor *input = node_tensor(node, i);
        int64_t extent = extent_of(input, concat.axis);
        if (node->buffers[i] == NO_BUFFER) {
            add_run(graph, index, &run, &output, concat.axis, splices);
            output.view.offset += (*filled + extent) * output.view.stride[concat.axis];
            run.count = 0;
            *filled = 0;
        } else if (extent > 0) {
            ARRAY_PUSH(&run, (Place){node->buffers[i], region_of(input)});
            *filled += extent;
        }
    }
    add_run(graph, index, &run, &output, concat.axis, splices);
    free(run.items);
}

// Backward, so that each link of a chain moves once, straight to the end. Returns whether any did.
static bool absorb_copies(Uses *uses, const Target *target) {
    bool is_changed = false;
    for (size_t i = uses->graph->nodes.count; i-- > 0;) {
        const Node *node = &uses->graph->nodes.items[i];
        Side source, destination;
        if (node->is_removed || node_is(node, "ConcatD"))
            continue;
        if (!sides_find(uses, i, target, &source, &destination))
            continue;
        if (sides_coincide(&source, &destination) || absorb(uses, target, &source, &destination)) {
            uses_remove_node(uses, i);
            is_changed = true;
        }
    }
    return is_changed;
}

void pass_destinations(Graph *graph, const Target *target) {
    Uses uses = uses_find(graph);
    for (int sweep = 0; sweep < MOST_SWEEPS; sweep++)
        if (!absorb_copies(&uses, target))
            break;

    // Backward too, for concatenations of concatenations.
    bool *are_cut = memory_allocate(graph->nodes.count + 1, sizeof *are_cut);
    for (size_t i = graph->nodes.count; i-- > 0;)
        if (node_is(&graph->nodes.items[i], "ConcatD") && !graph->nodes.items[i].is_removed)
            are_cut[i] = absorb_inputs(&uses, target, i);
    uses_free(&uses);

    Splices splices = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        if (are_cut[i]) {
            add_remains(graph, i, &splices);
            graph->nodes.items[i].is_removed = true;
        }
    }
    graph_splice(graph, &splices);
    free(are_cut);
}
