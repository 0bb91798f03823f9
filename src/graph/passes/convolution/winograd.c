// Lets the convolutions that gain from it use Winograd's method, which rounds differently.
#include "graph/passes/table.h"

#include "graph/edit.h"
#include "graph/traits.h"
#include "ops/attribute.h"
#include "ops/convolution/convolution.h"

static bool gains(const Node *node) {
    if (!node_is(node, "Conv2D"))
        return false;
    Error error;
    Lowering reader = node_reader(node, &error);
    Convolution convolution;
    if (!convolution_read(&reader, &convolution) || attribute_is_whole(&reader, "winograd"))
        return false;
    return convolution_gains_from_winograd(&convolution);
}

void pass_winograd(Graph *graph, const Target *target) {
    (void)target;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        Node *node = &graph->nodes.items[i];
        if (gains(node))
            call_add_bool(&graph->arena, &node->call, "winograd", true);
    }
}
