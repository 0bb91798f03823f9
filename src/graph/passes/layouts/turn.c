#include "graph/passes/layouts/turn.h"

#include "graph/region.h"
#include "graph/trail.h"
#include "graph/traits.h"

bool turn_find(const Buffer *buffer, const View *view, Axes channels, Turn *turn) {
    if (view->dtype != view->tensor->dtype)
        return false;
    int64_t elements = buffer->size / dtype_size(view->dtype), plane = elements;
    for (int axis = 0; axis < view->rank; axis++)
        if (channels >> axis & 1 && view->shape[axis] > 1)
            plane = MIN(plane, view->stride[axis]);

    // The view may have only some of the channels, so the next axis out says where they end.
    int64_t image = elements;
    for (int axis = 0; axis < view->rank; axis++)
        if (!(channels >> axis & 1) && view->shape[axis] > 1 && view->stride[axis] > plane)
            image = MIN(image, view->stride[axis]);

    if (plane <= 1 || image <= plane || image % plane != 0 || elements % image != 0)
        return false;
    *turn = (Turn){view->dtype, elements / image, image / plane, plane};
    return true;
}

static View whole_before(const Turn *turn) {
    int64_t shape[] = {turn->images, turn->channels, turn->plane};
    return region_dense(turn->dtype, (Integers){shape, COUNT_OF(shape)});
}

static View whole_after(const Turn *turn) {
    View whole = whole_before(turn);
    whole.stride[1] = 1;
    whole.stride[2] = turn->channels;
    return whole;
}

static bool turn_view(const Turn *turn, const View *view, View *turned) {
    View before = whole_before(turn), after = whole_after(turn);
    return view->dtype == turn->dtype && region_translate(view, &before, &after, turned);
}

// Whether the axis at this place from the end is contiguous.
static bool runs_along(const View *view, int place) {
    int axis = view->rank - place;
    return axis >= 0 && view->shape[axis] > 1 && view->stride[axis] == 1;
}

static bool is_as_fast(const Node *node, const Access *access, const View *old, const View *new) {
    if (node_channel_use(node, access) != CHANNELS_ANYWHERE)
        return !node_loses_channels(node, access, old, new);
    if (node_keeps_layout(node) || node_is_reduction(node) || node_is(node, "NormCoefficients"))
        return true;
    if (node_is_product(node) && access->reads && runs_along(new, 2))
        return true;
    return runs_along(new, 1) || !runs_along(old, 1);
}

static bool turn_use(Graph *graph, const Use *use, const Turn *turn) {
    Tensor *tensor = use->access.tensor;
    View old = region_of(tensor), new;
    if (!format_is_plain(tensor->format) || old.dtype != tensor->dtype)
        return false;
    if (!turn_view(turn, &old, &new))
        return false;
    if (!is_as_fast(&graph->nodes.items[use->node], &use->access, &old, &new))
        return false;
    tensor_set_view(&graph->arena, tensor, &new);
    return true;
}

static bool still_lowers(const Node *node, const Target *target) {
    // It takes any strides, and lowering it again for each of its inputs would be quadratic.
    return node_is(node, "ConcatD") || node_block_count(node, target) > 0;
}

bool turn_apply(const Uses *uses, const Target *target, int buffer, const Turn *turn) {
    Graph *graph = uses->graph;
    const Use *first = uses->firsts[buffer];
    ARRAY(Tensor) saved = {0};
    bool works = true;
    for (const Use *use = first; works && use; use = use->next) {
        ARRAY_PUSH(&saved, *use->access.tensor);
        works = turn_use(graph, use, turn);
    }
    for (const Use *use = first; works && use; use = use->next)
        works = still_lowers(&graph->nodes.items[use->node], target);

    const Use *use = first;
    for (size_t i = 0; !works && use && i < saved.count; i++, use = use->next)
        *use->access.tensor = saved.items[i];
    free(saved.items);

    if (works)
        trail_add(graph, &(Place){buffer, whole_before(turn)}, &(Place){buffer, whole_after(turn)},
                  buffer);
    return works;
}
