#include "graph/passes/scales/affine.h"

#include "graph/traits.h"
#include "ops/attribute.h"
#include "ops/axes.h"
#include "ops/expression/compose.h"
#include "ops/fusion/fusion.h"

enum { NORM_SCALE, NORM_OFFSET, NORM_MEAN, NORM_VARIANCE, NORM_PARAMETERS }; // after x

// A call of the expression. `places` are its inputs, then its outputs.
static Node make_expressed(Graph *graph, const Expression *expression, const Place *places,
                           const char *name) {
    ExpressedCall expressed = {*expression};
    int buffers[EXPRESSION_MOST_INPUTS + EXPRESSION_MOST_OUTPUTS], inputs = expression->input_count;
    for (int i = 0; i < inputs + expression->output_count; i++) {
        *(i < inputs ? &expressed.inputs[i] : &expressed.outputs[i - inputs]) = places[i].view;
        buffers[i] = places[i].buffer;
    }

    Call call;
    fusion_build_elementwise(&call, &expressed);
    Node node = graph_make_node(graph, &call, buffers, name);
    call_free(&call);
    return node;
}

static int load_float(Expression *expression, const Place *place) {
    int input = expression_input(expression, place->view.dtype);
    return expression_convert(expression, input, DOMAIN_FLOAT);
}

Node affine_make_node(Graph *graph, const Affine *affine, const char *name) {
    Expression expression = {0};
    int x = load_float(&expression, &affine->x), scale = load_float(&expression, &affine->scale);
    int shift = load_float(&expression, &affine->shift);
    int y = expression_apply(&expression, PRIMITIVE_MULTIPLY_ADD, x, scale, shift);
    expression_output(&expression, expression_cast(&expression, y, affine->y.view.dtype));
    Place places[] = {affine->x, affine->scale, affine->shift, affine->y};
    return make_expressed(graph, &expression, places, name);
}

Node affine_make_factors(Graph *graph, const Node *norm, const Place *scale, const Place *shift) {
    Error error;
    Lowering reader = node_reader(norm, &error);
    double epsilon = BATCH_NORM_EPSILON;
    attribute_real(&reader, "epsilon", &epsilon);

    Expression expression = {0};
    Place places[NORM_PARAMETERS + 2] = {[NORM_PARAMETERS] = *scale, *shift};
    int in[NORM_PARAMETERS];
    for (size_t i = 0; i < NORM_PARAMETERS; i++) {
        places[i] = node_input(norm, i + 1);
        in[i] = load_float(&expression, &places[i]);
    }

    int factor = compose_norm_factor(&expression, in[NORM_SCALE], in[NORM_VARIANCE], epsilon);
    int negated = expression_apply(&expression, PRIMITIVE_NEGATE, in[NORM_MEAN]);
    int term =
        expression_apply(&expression, PRIMITIVE_MULTIPLY_ADD, negated, factor, in[NORM_OFFSET]);
    expression_output(&expression, factor);
    expression_output(&expression, term);
    return make_expressed(graph, &expression, places, graph->buffers.items[scale->buffer].name);
}

Place factor_spread(Place vector, const View *shape, int axis) {
    int64_t stride = vector.view.stride[0];
    vector.view.rank = 0;
    for (int i = 0; i < shape->rank; i++)
        axes_append(&vector.view, shape->shape[i], i == axis ? stride : 0);
    return vector;
}

bool factor_narrow(Place *place, int axis) {
    if (place->buffer == NO_BUFFER)
        return true;
    for (int i = 0; i < place->view.rank; i++)
        if (i != axis && place->view.shape[i] > 1 && place->view.stride[i] != 0)
            return false;
    place->view = view_axes(&place->view, axis, axis + 1);
    return true;
}

bool affine_of_binary(const Node *node, int input, Affine *affine) {
    ExpressedCall expressed;
    if (!fusion_express(&node->call, &expressed) || expressed.expression.input_count != 2)
        return false;
    Place inputs[2];
    for (int i = 0; i < 2; i++)
        inputs[i] = (Place){node->buffers[expressed.inputs[i].argument], expressed.inputs[i]};

    Place y = {node_output(node).buffer, expressed.outputs[0]};
    *affine = (Affine){inputs[input], y, {NO_BUFFER}, {NO_BUFFER}};
    *(node_is(node, "Mul") ? &affine->scale : &affine->shift) = inputs[!input];
    return inputs[!input].buffer != NO_BUFFER;
}
