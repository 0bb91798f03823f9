// Many models spell attention out: a product, a scale, shifts, a softmax and another product. The
// last becomes fused attention, and DeadCalls then drops the others.
#include "graph/passes/table.h"

#include "graph/passes/flow.h"
#include "graph/region.h"
#include "graph/traits.h"
#include "ops/attribute.h"

#include <math.h>

enum { BATCH, HEAD, ROW, COLUMN, RANK };

enum {
    MOST_SHIFTS = 2,   // a position bias and a mask
    WIDEST_HEAD = 256, // beyond that, separate products use the caches better
};

typedef struct {
    int64_t shape[RANK];             // of the scores
    Place query, key, value, result; // each has RANK axes, and a key is a row
    double scale;
    Place shifts[MOST_SHIFTS]; // each in the shape of its sum
    size_t shift_count;
} Spelling;

static Place transposed(Place matrix) {
    View old = matrix.view;
    for (int i = 1; i <= 2; i++) {
        matrix.view.shape[old.rank - i] = old.shape[old.rank - 3 + i];
        matrix.view.stride[old.rank - i] = old.stride[old.rank - 3 + i];
    }
    return matrix;
}

// The call whose whole result is `value`, in any shape, if nothing else reads that.
static const Node *sole_source(const Flow *flow, Place value) {
    const Node *node = flow_maker(flow, value.buffer);
    if (!node || flow->traffic[value.buffer].reads != 1)
        return NULL;
    View result = node_output(node).view;
    return result.dtype == value.view.dtype && regions_coincide(&result, &value.view) ? node : NULL;
}

// Whether an input of an element-wise call has a partner for each element of the result.
static bool is_whole(const Node *node, const Place *input) {
    View result = node_output(node).view;
    return input->buffer != NO_BUFFER && input->view.dtype == result.dtype &&
           view_element_count(&input->view) == view_element_count(&result);
}

static bool read_number(const Node *node, size_t slot, double *number) {
    const Tensor *tensor = node_tensor(node, node_argument(node, slot));
    if (node_input(node, slot).buffer != NO_BUFFER || tensor->constants.count != 1 ||
        !dtype_is_float(tensor->dtype))
        return false;
    *number = real_from_bits(tensor->constants.items[0]);
    return true;
}

// Whether the call only multiplies `source` by a known factor.
static bool is_scaling(const Node *node, Place *source, double *factor) {
    size_t side = 0;
    if (node_is(node, "Muls")) {
        Error error;
        Lowering reader = node_reader(node, &error);
        attribute_real(&reader, "value", factor);
    } else if (node_is(node, "RealDiv") && read_number(node, 1, factor) && *factor != 0) {
        *factor = 1 / *factor;
    } else if (node_is(node, "Mul")) {
        side = node_input(node, 0).buffer == NO_BUFFER;
        if (!read_number(node, !side, factor))
            return false;
    } else {
        return false;
    }
    *source = node_input(node, side);
    return is_whole(node, source);
}

// Looks through a scaling, whose factor joins the scale.
static Place unscaled(const Flow *flow, Place value, double *scale) {
    const Node *node = sole_source(flow, value);
    Place source;
    double factor = 1;
    if (!node || !is_scaling(node, &source, &factor) ||
        !region_reshape(&source.view, view_shape(&value.view), &value.view))
        return value;
    *scale *= factor;
    return (Place){source.buffer, value.view};
}

// Gives a stack of matrices the batch and the heads of the scores.
static bool split_heads(const Spelling *spelling, Place *stack) {
    View old = stack->view;
    int64_t shape[] = {spelling->shape[BATCH], spelling->shape[HEAD], old.shape[old.rank - 2],
                       old.shape[old.rank - 1]};
    return view_element_count(&old) == shape[BATCH] * shape[HEAD] * shape[ROW] * shape[COLUMN] &&
           region_reshape(&old, (Integers){shape, RANK}, &stack->view);
}

static Integers stack_shape(const View *view) {
    return (Integers){view->shape, (size_t)MAX(view->rank - 2, 0)};
}

// The factors of a batched product with no bias and no broadcast, untransposed.
static bool read_product(const Node *node, Place factors[2]) {
    if (!node || !(node_is(node, "BatchMatMul") || node_is(node, "BatchMatMulV2")) ||
        !node_is_plain(node) || call_has_input(&node->call, 2) || node_output(node).view.rank < 2)
        return false;

    Error error;
    Lowering reader = node_reader(node, &error);
    View result = node_output(node).view;
    for (size_t i = 0; i < 2; i++) {
        factors[i] = node_input(node, i);
        const View *view = &factors[i].view;
        if (factors[i].buffer == NO_BUFFER || view->dtype != result.dtype || view->rank < 2 ||
            !integers_equal(stack_shape(view), stack_shape(&result)))
            return false;

        bool is_transposed = false;
        attribute_bool(&reader, i ? "adj_x2" : "adj_x1", &is_transposed);
        if (is_transposed)
            factors[i] = transposed(factors[i]);
    }
    return view_element_count(&factors[0].view) > 0 && view_element_count(&result) > 0;
}

static bool find_first_product(const Flow *flow, Place scores, Spelling *spelling) {
    Place factors[2];
    spelling->scale = 1;
    if (!read_product(sole_source(flow, unscaled(flow, scores, &spelling->scale)), factors) ||
        !split_heads(spelling, &factors[0]) || !split_heads(spelling, &factors[1]))
        return false;
    spelling->query = unscaled(flow, factors[0], &spelling->scale);
    spelling->key = transposed(unscaled(flow, factors[1], &spelling->scale));
    return spelling->query.view.shape[ROW] == spelling->shape[ROW] &&
           spelling->key.view.shape[ROW] == spelling->shape[COLUMN];
}

static bool find_scores(const Flow *flow, Place scores, Spelling *spelling) {
    const Node *sum = sole_source(flow, scores);
    if (!sum || !node_is(sum, "Add"))
        return find_first_product(flow, scores, spelling);
    if (spelling->shift_count == MOST_SHIFTS)
        return false;

    Error error;
    Lowering reader = node_reader(sum, &error);
    View result = node_output(sum).view;
    Place *shift = &spelling->shifts[spelling->shift_count++];
    for (size_t side = 0; side < 2; side++) {
        Place term = node_input(sum, side);
        *shift = node_input(sum, !side);
        if (is_whole(sum, &term) && shift->buffer != NO_BUFFER &&
            shift->view.dtype == result.dtype &&
            view_broadcast(&reader, &shift->view, view_shape(&result)) &&
            find_scores(flow, term, spelling))
            return true;
    }
    spelling->shift_count--;
    return false;
}

// Takes the shape of the scores from a softmax of their rows.
static bool read_softmax(const Node *node, Spelling *spelling) {
    if (!node || !node_is(node, "SoftmaxV2"))
        return false;
    Error error;
    Lowering reader = node_reader(node, &error);
    Integers axes = {(const int64_t[]){-1}, 1};
    attribute_integers(&reader, "axes", &axes);
    Place x = node_input(node, 0);
    int rank = x.view.rank;
    if (!is_whole(node, &x) || rank < 2 || axes.count != 1 ||
        (axes.items[0] != -1 && axes.items[0] != rank - 1))
        return false;

    for (int axis = 0; axis < RANK; axis++)
        spelling->shape[axis] = 1;
    for (int axis = 0; axis < rank; axis++)
        spelling->shape[MAX(axis + RANK - rank, BATCH)] *= x.view.shape[axis];
    return true;
}

// Whether the keys are rows in memory, or will be once CopiesToViews has dropped their copy.
static bool keys_are_rows(const Flow *flow, const Place *key) {
    if (key->view.stride[COLUMN] == 1)
        return true;
    const Node *copy = flow_maker(flow, key->buffer);
    if (!copy || !node_is(copy, "TensorMove"))
        return false;
    View from = node_input(copy, 0).view, to = node_output(copy).view, source;
    return integers_equal(view_shape(&from), view_shape(&to)) &&
           region_translate(&key->view, &to, &from, &source) && source.stride[COLUMN] == 1;
}

// Fused attention is slow across the rows of its operands.
static bool is_worthwhile(const Flow *flow, const Spelling *spelling) {
    const View *rows[] = {&spelling->query.view, &spelling->value.view, &spelling->result.view};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i]->stride[COLUMN] != 1 || rows[i]->shape[COLUMN] > WIDEST_HEAD)
            return false;
    return keys_are_rows(flow, &spelling->key);
}

static bool find_spelling(const Flow *flow, const Node *last, Spelling *spelling) {
    Place factors[2];
    if (!read_product(last, factors))
        return false;
    const Node *softmax = sole_source(flow, factors[0]);
    if (!read_softmax(softmax, spelling) || !find_scores(flow, node_input(softmax, 0), spelling))
        return false;

    spelling->value = factors[1];
    spelling->result = node_output(last);
    return split_heads(spelling, &spelling->value) && split_heads(spelling, &spelling->result) &&
           spelling->value.view.shape[ROW] == spelling->shape[COLUMN] &&
           spelling->result.view.shape[ROW] == spelling->shape[ROW] &&
           isnormal((float)spelling->scale) && is_worthwhile(flow, spelling);
}

static Node make_attention(Graph *graph, const Node *last, const Spelling *spelling,
                           const Place *shift) {
    Place inputs[] = {spelling->query, spelling->key, spelling->value, shift ? *shift : (Place){0}};
    Node node = graph_make_step(graph, last, "FusedInferAttentionScore", inputs, shift ? 4 : 3,
                                &spelling->result);
    node.call.slots[1].is_list = node.call.slots[2].is_list = true;

    Arena *arena = &graph->arena;
    call_add_integer(arena, &node.call, "num_heads", spelling->shape[HEAD]);
    call_add_real(arena, &node.call, "scale", spelling->scale);
    call_add_string(arena, &node.call, "input_layout", "BNSD");
    call_add_integer(arena, &node.call, "num_key_value_heads", spelling->shape[HEAD]);
    call_add_integer(arena, &node.call, "sparse_mode", 0);
    call_add_bool(arena, &node.call, "softmax_lse_flag", false);
    call_add_bool(arena, &node.call, "plain_softmax", true);
    return node;
}

// Computes a new temporary of this shape before the call at `index`.
static Place prepare(Graph *graph, size_t index, const char *type, const Place *inputs,
                     size_t count, Integers shape, Splices *splices) {
    const Node *last = &graph->nodes.items[index];
    Place made = {.view = region_dense(inputs->view.dtype, shape)};
    made.buffer = graph_add_temporary(graph, &made.view, "shift");
    ARRAY_PUSH(splices, (Splice){index, graph_make_step(graph, last, type, inputs, count, &made)});
    return made;
}

// One shift with contiguous rows, and no larger than its terms need. Those are mostly constants,
// and then so is this.
static Place join_shifts(Graph *graph, size_t index, const Spelling *spelling, Splices *splices) {
    Place terms[MOST_SHIFTS] = {0};
    int64_t shape[] = {1, 1, 1, 1};
    Integers scores = {spelling->shape, RANK};
    for (size_t i = 0; i < spelling->shift_count; i++) {
        const Place *shift = &spelling->shifts[i];
        View *view = &terms[i].view;
        terms[i] = *shift;
        if (!region_reshape(&shift->view, scores, view)) {
            terms[i] =
                prepare(graph, index, "TensorMove", shift, 1, view_shape(&shift->view), splices);
            *view = region_dense(shift->view.dtype, scores);
        }
        for (int axis = 0; axis < RANK; axis++) {
            if (view->stride[axis] == 0)
                view->shape[axis] = 1;
            shape[axis] = MAX(shape[axis], view->shape[axis]);
        }
    }

    if (spelling->shift_count == 2)
        return prepare(graph, index, "Add", terms, 2, (Integers){shape, RANK}, splices);
    if (terms->view.stride[COLUMN] > 1)
        return prepare(graph, index, "TensorMove", terms, 1, (Integers){shape, RANK}, splices);
    return *terms;
}

void pass_attention(Graph *graph, const Target *target) {
    Flow flow = flow_find(graph);
    Splices splices = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        Node *last = &graph->nodes.items[i];
        Spelling spelling = {0};
        if (!find_spelling(&flow, last, &spelling))
            continue;
        Node attention = make_attention(graph, last, &spelling, NULL);
        if (node_block_count(&attention, target) == 0)
            continue;

        if (spelling.shift_count > 0) {
            Place shift = join_shifts(graph, i, &spelling, &splices);
            attention = make_attention(graph, last, &spelling, &shift);
        }
        *last = attention;
    }
    graph_splice(graph, &splices);
    free(flow.traffic);
}
