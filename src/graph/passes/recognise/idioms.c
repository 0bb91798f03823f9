// Frameworks spell some operators out as several calls. The last of those becomes the operator, and
// DeadCalls then drops the others, unless something else reads them.
#include "graph/passes/table.h"

#include "graph/passes/flow.h"
#include "graph/region.h"
#include "graph/traits.h"
#include "ops/attribute.h"

// The call of this type whose whole result is `value`, or NULL.
static const Node *made_by(const Flow *flow, Place value, const char *type) {
    const Node *node = flow_maker(flow, value.buffer);
    if (!node || !node_is(node, type) || !dtype_computes_as_float(value.view.dtype))
        return NULL;
    Place result = node_output(node);
    return places_equal(&result, &value) ? node : NULL;
}

// Looks through a cast between floats.
static Place uncast(const Flow *flow, Place value) {
    const Node *cast = made_by(flow, value, "Cast");
    if (!cast)
        return value;
    Place source = node_input(cast, 0);
    return dtype_computes_as_float(source.view.dtype) ? source : value;
}

// The x of x * x, or a place with no buffer.
static Place root_of_square(const Flow *flow, Place value) {
    const Node *square = made_by(flow, value, "Square");
    if (square)
        return node_input(square, 0);

    square = made_by(flow, value, "Mul");
    if (!square)
        return (Place){NO_BUFFER};
    Place a = node_input(square, 0), b = node_input(square, 1);
    return places_equal(&a, &b) ? a : (Place){NO_BUFFER};
}

// Whether a reduction makes one value of each row, and keeps the axis.
static bool reduces_rows(const Node *reduction) {
    View x = node_input(reduction, 0).view, y = node_output(reduction).view;
    if (x.rank == 0)
        return false;
    x.shape[x.rank - 1] = 1;
    return integers_equal(view_shape(&x), view_shape(&y));
}

// Whether `value` is rsqrt(mean(x * x) + epsilon).
static bool is_inverse_rms(const Flow *flow, Place value, const Place *x, double *epsilon) {
    const Node *root = made_by(flow, value, "Rsqrt");
    const Node *sum = root ? made_by(flow, node_input(root, 0), "Adds") : NULL;
    const Node *mean = sum ? made_by(flow, node_input(sum, 0), "ReduceMean") : NULL;
    if (!mean || !reduces_rows(mean))
        return false;
    if (flow->traffic[value.buffer].reads > 1)
        return false; // it would be computed twice

    Error error;
    Lowering reader = node_reader(sum, &error);
    *epsilon = 0;
    attribute_real(&reader, "value", epsilon);
    Place squared = root_of_square(flow, node_input(mean, 0));
    Place source = uncast(flow, squared); // x itself may be multiplied before it is widened
    bool is_widened = squared.view.dtype == DTYPE_FLOAT && places_equal(&source, x);
    return *epsilon >= 0 && (is_widened || places_equal(&squared, x));
}

static bool find_rms_norm(const Flow *flow, const Node *last, size_t side, Node *norm) {
    Place gamma = node_input(last, !side), y = node_output(last);
    const Node *scaling = made_by(flow, uncast(flow, node_input(last, side)), "Mul");
    if (!scaling || gamma.buffer == NO_BUFFER || gamma.view.rank != 1 || gamma.view.shape[0] < 2)
        return false;

    for (size_t i = 0; i < 2; i++) {
        Place x = node_input(scaling, i);
        double epsilon;
        if (x.buffer == NO_BUFFER || !is_inverse_rms(flow, node_input(scaling, !i), &x, &epsilon))
            continue;
        *norm = graph_make_step(flow->graph, last, "RmsNorm", (Place[]){x, gamma}, 2, &y);
        call_add_real(&flow->graph->arena, &norm->call, "epsilon", epsilon);
        return true;
    }
    return false;
}

static Place half_of(Place x, int which) {
    int last = x.view.rank - 1;
    x.view.shape[last] /= 2;
    x.view.offset += which * x.view.shape[last] * x.view.stride[last];
    return x;
}

// Whether `value` is x's second half, negated, and then its first.
static bool is_rotated(const Flow *flow, Place value, const Place *x) {
    const Node *concat = made_by(flow, value, "ConcatD");
    if (!concat || node_argument(concat, concat->call.input_count) != 2)
        return false;
    if (x->view.rank == 0 || !integers_equal(view_shape(&value.view), view_shape(&x->view)))
        return false;
    const Node *negation = made_by(flow, node_input(concat, 0), "Neg");
    if (!negation)
        return false;

    Place negated = node_input(negation, 0), first = half_of(*x, 0), second = half_of(*x, 1);
    Place kept = node_place(concat, 1);
    return places_equal(&negated, &second) && places_equal(&kept, &first);
}

// x * cos + rotated(x) * sin
static bool find_rotary(const Flow *flow, const Node *last, size_t side, Node *rotary) {
    const Node *straight = made_by(flow, node_input(last, side), "Mul");
    const Node *crossed = made_by(flow, node_input(last, !side), "Mul");
    if (!straight || !crossed)
        return false;

    Place y = node_output(last);
    for (size_t i = 0; i < 2; i++) {
        for (size_t j = 0; j < 2; j++) {
            Place inputs[] = {node_input(straight, i), node_input(straight, !i),
                              node_input(crossed, !j)};
            if (!is_rotated(flow, node_input(crossed, j), inputs))
                continue;
            *rotary = graph_make_step(flow->graph, last, "RotaryPositionEmbedding", inputs,
                                      COUNT_OF(inputs), &y);
            return true;
        }
    }
    return false;
}

// The new call must have data for all its inputs, and must not overwrite any.
static bool is_sound(const Flow *flow, const Node *node, const Target *target) {
    for (size_t i = 0; i < node->call.input_count; i++)
        if (node->buffers[i] == NO_BUFFER || !flow_is_steady(flow, node->buffers[i]))
            return false;
    return node_block_count(node, target) > 0;
}

static bool find_idiom(const Flow *flow, const Node *last, size_t side, Node *found) {
    if (node_is(last, "Mul"))
        return find_rms_norm(flow, last, side, found);
    return node_is(last, "Add") && find_rotary(flow, last, side, found);
}

void pass_idioms(Graph *graph, const Target *target) {
    Flow flow = flow_find(graph);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        Node *last = &graph->nodes.items[i], found;
        for (size_t side = 0; side < 2 && node_is_plain(last); side++)
            if (find_idiom(&flow, last, side, &found) && is_sound(&flow, &found, target))
                *last = found;
    }
    free(flow.traffic);
}
