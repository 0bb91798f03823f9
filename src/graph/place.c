#include "graph/place.h"

#include "graph/region.h"

Place node_place(const Node *node, int argument) {
    return (Place){node->buffers[argument], region_of(node_tensor(node, argument))};
}

Place node_input(const Node *node, size_t slot) {
    if (!call_has_input(&node->call, slot))
        return (Place){NO_BUFFER};
    return node_place(node, node_argument(node, slot));
}

Place node_output(const Node *node) {
    return node_place(node, node_argument(node, node->call.input_count));
}

bool node_has_all_places(const Node *node) {
    const int *buffer = node->buffers;
    CALL_EACH_TENSOR (&node->call, tensor)
        if (*buffer++ == NO_BUFFER && tensor->present)
            return false;
    return true;
}

bool places_equal(const Place *a, const Place *b) {
    if (a->buffer != b->buffer || a->view.dtype != b->view.dtype)
        return false;
    return integers_equal(view_shape(&a->view), view_shape(&b->view)) &&
           regions_coincide(&a->view, &b->view);
}
