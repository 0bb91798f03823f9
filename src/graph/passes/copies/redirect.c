#include "graph/passes/copies/redirect.h"

#include "graph/region.h"
#include "graph/traits.h"

enum {
    FEW_ELEMENTS = 256, // in any order, they cost less than a call does
    LONG_RUN = 16,      // contiguous elements that keep a kernel's vectors full
    MANY_ROWS = 128,    // that repay a product's pass over its weights
};

bool sides_find(const Uses *uses, size_t node, const Target *target, Side *source,
                Side *destination) {
    if (!node_as_copy(&uses->graph->nodes.items[node], target, &source->place, &destination->place))
        return false;

    source->use = destination->use = NULL;
    for (size_t i = uses->starts[node]; i < uses->starts[node + 1]; i++) {
        Use *use = &uses->items[i];
        if (use->access.writes)
            destination->use = use;
        else if (use->access.buffer == source->place.buffer)
            source->use = use;
    }
    return source->use && destination->use;
}

bool sides_coincide(const Side *source, const Side *destination) {
    const Place *from = &source->place, *to = &destination->place;
    return from->buffer == to->buffer && regions_coincide(&from->view, &to->view);
}

bool side_may_overlap(const Side *side, const Use *use) {
    if (use->access.buffer != side->place.buffer)
        return true;
    View view = region_of(use->access.tensor);
    return regions_may_overlap(&side->place.view, &view);
}

bool side_is_kept_until(const Side *side, size_t end) {
    int passed = 0;
    for (const Use *use = side->use->next; use && use->node < end; use = use->next) {
        if (++passed > USES_PATIENCE)
            return false;
        if (use->access.writes && use->node != side->use->node && side_may_overlap(side, use))
            return false;
    }
    return true;
}

// How many of the last elements lie `step` apart.
static int64_t inner_run(const View *view, int64_t step) {
    int64_t run = 1;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        if (view->shape[axis] > 1 && view->stride[axis] != run * step)
            break;
        run *= view->shape[axis];
    }
    return run;
}

static bool has_long_axis(const View *view, int first) {
    for (int axis = MAX(first, 0); axis < view->rank; axis++)
        if (view->stride[axis] == 1 && view->shape[axis] >= LONG_RUN)
            return true;
    return false;
}

static int row_axes(const View *view) {
    View rows = view_axes(view, 0, view->rank - 1);
    views_merge_axes((View *[]){&rows}, 1);
    return rows.rank;
}

// Matrices that share their weights are multiplied as one, but only if their rows follow on.
static bool parts_rows(const Node *node, const Access *access, const View *old, const View *new) {
    if (access->slot == 1 || old->rank < 3 || old->shape[old->rank - 2] >= MANY_ROWS)
        return false;
    View weights = region_of(node->call.slots[1].tensors);
    for (int axis = 0; axis < weights.rank - 2; axis++)
        if (weights.shape[axis] > 1 && weights.stride[axis] > 0 &&
            format_is_plain(weights.tensor->format))
            return false;
    return row_axes(new) > row_axes(old);
}

static bool is_as_fast(const Node *node, const Access *access, const View *old, const View *new) {
    if (node_loses_channels(node, access, old, new))
        return false;
    if (node_is_product(node) && parts_rows(node, access, old, new))
        return false;
    if (view_element_count(old) <= FEW_ELEMENTS || node_only_moves(node))
        return true;

    // A view that is already transposed stays as fast only if it keeps its contiguous axis.
    int64_t run = MIN(inner_run(old, 1), LONG_RUN);
    if (inner_run(new, 1) >= run && (run > 1 || has_long_axis(new, 0) || !has_long_axis(old, 0)))
        return true;
    if (!access->reads)
        return false;
    if (node_is_product(node))
        return access->slot < 2 && has_long_axis(new, new->rank - 2);
    if (node_is_reduction(node))
        return has_long_axis(new, 0);
    return node_is_elementwise(node) && inner_run(new, 0) >= LONG_RUN;
}

static bool retarget(Graph *graph, const Use *use, const Side *from, const Side *to) {
    Node *node = &graph->nodes.items[use->node];
    Tensor *tensor = use->access.tensor;
    View old = region_of(tensor), new;
    if (old.dtype != tensor->dtype)
        return false;
    if (!region_translate(&old, &from->place.view, &to->place.view, &new))
        return false;
    new.dtype = old.dtype;
    if (!format_is_plain(tensor->format) && !view_is_dense_from(&new, 0))
        return false;
    if (!is_as_fast(node, &use->access, &old, &new))
        return false;

    tensor_set_view(&graph->arena, tensor, &new);
    node->buffers[use->access.argument] = to->place.buffer;
    return true;
}

static bool is_sound(const Graph *graph, const Target *target, const Use *use) {
    const Node *node = &graph->nodes.items[use->node];
    Access own = use->access;
    own.buffer = node->buffers[own.argument];
    NODE_EACH_ACCESS (node, other) {
        if (other.argument == own.argument || (!own.writes && !other.writes))
            continue;
        if (!accesses_may_overlap(graph, &own, &other))
            continue;
        if (own.buffer != other.buffer || own.writes == other.writes)
            return false;
        if (!node_works_in_place(node, own.writes ? &other : &own, own.writes ? &own : &other))
            return false;
    }
    // It takes any strides, and lowering it again for each of its inputs would be quadratic.
    return node_is(node, "ConcatD") || node_block_count(node, target) > 0;
}

bool redirect(Uses *uses, const Target *target, const UseList *list, const Side *from,
              const Side *to) {
    Graph *graph = uses->graph;
    Tensor *saved = memory_allocate(list->count + 1, sizeof *saved);
    size_t tried = 0;
    bool works = true;
    for (; works && tried < list->count; tried++) {
        saved[tried] = *list->items[tried]->access.tensor;
        works = retarget(graph, list->items[tried], from, to);
    }
    for (size_t i = 0; works && i < list->count; i++)
        works = is_sound(graph, target, list->items[i]);

    Use *neighbour = to->use;
    for (size_t i = 0; i < tried; i++) {
        Use *use = list->items[i];
        if (works) {
            uses_move(uses, use, neighbour);
            neighbour = use;
        } else {
            *use->access.tensor = saved[i];
            graph->nodes.items[use->node].buffers[use->access.argument] = use->access.buffer;
        }
    }
    free(saved);
    return works;
}
