// A convolution with one tap, between channels-last images, is a product of their pixels. Products
// read those in place, merge the images of a batch, and have methods for few rows.
#include "graph/passes/table.h"

#include "graph/passes/replace.h"
#include "graph/region.h"
#include "graph/traits.h"
#include "ops/axes.h"
#include "ops/convolution/convolution.h"

// Turns [N,C,H,W] into [N,H,W,C], which keeps the axes that its neighbours broadcast along.
static bool view_as_pixels(View *image) {
    Axis channels = axes_take(image, CONVOLUTION_CHANNEL);
    axes_append(image, channels.extent, channels.stride);

    // A product reads its right factor anew for each matrix that it cannot merge.
    int64_t shape[] = {image->shape[0], image->shape[1] * image->shape[2], channels.extent};
    View matrices;
    return channels.stride == 1 &&
           region_reshape(image, (Integers){shape, COUNT_OF(shape)}, &matrices);
}

static Place place_of(const Node *node, const View *view) {
    return (Place){node->buffers[view->argument], *view};
}

static void add_product(Graph *graph, const Node *node, const Target *target, Nodes *nodes) {
    (void)target;
    if (!node_is(node, "Conv2D") || !node_has_all_places(node))
        return;
    Error error;
    Lowering reader = node_reader(node, &error);
    Convolution convolution;
    if (!convolution_read(&reader, &convolution) || view_element_count(&convolution.y) == 0)
        return;
    if (!convolution_is_pointwise(&convolution))
        return;
    if (!view_as_pixels(&convolution.x) || !view_as_pixels(&convolution.y))
        return;

    View weights = axes_select(&convolution.filter, axes_between(0, CONVOLUTION_ROW));
    Place inputs[3] = {place_of(node, &convolution.x), place_of(node, &weights)};
    size_t count = 2;
    if (convolution.bias.tensor)
        inputs[count++] = place_of(node, &convolution.bias);
    Place result = place_of(node, &convolution.y);
    Node product = graph_make_step(graph, node, "BatchMatMulV2", inputs, count, &result);
    call_add_bool(&graph->arena, &product.call, "adj_x1", false);
    call_add_bool(&graph->arena, &product.call, "adj_x2", true);
    ARRAY_PUSH(nodes, product);
}

void pass_pointwise(Graph *graph, const Target *target) {
    replace_each(graph, target, add_product);
}
