// How many calls the usual patterns end as. tests/properties/test_graphs.py checks their values.
#include "call/key.h"
#include "checks.h"
#include "graph/access.h"
#include "graph/edit.h"
#include "graph/fuse/fuse.h"
#include "graph/region.h"

typedef struct {
    int buffer;
    View view;
} Value;

#define LIST(...)                                                                  \
    (Integers) {                                                                   \
        (const int64_t[]){__VA_ARGS__}, COUNT_OF(((const int64_t[]){__VA_ARGS__})) \
    }
#define VALUES(...) (const Value[]){__VA_ARGS__}, COUNT_OF(((const Value[]){__VA_ARGS__}))

static Graph graph;

static int forget_graph(__attribute__((unused)) void **state) {
    graph_free(&graph);
    return 0;
}

static Value typed(BufferKind kind, Dtype dtype, Integers shape) {
    View view = region_dense(dtype, shape);
    return (Value){graph_add_buffer(&graph, kind, region_range(&view).end, NULL), view};
}

#define input(...) typed(BUFFER_INPUT, DTYPE_FLOAT, LIST(__VA_ARGS__))
#define state(...) typed(BUFFER_STATE, DTYPE_FLOAT, LIST(__VA_ARGS__))
#define temporary(...) typed(BUFFER_TEMPORARY, DTYPE_FLOAT, LIST(__VA_ARGS__))

static Value output(Value value) {
    graph.buffers.items[value.buffer].kind = BUFFER_OUTPUT;
    return value;
}

static Value reshaped(Value value, Integers shape) {
    assert_true(region_reshape(&value.view, shape, &value.view));
    return value;
}

static Value transposed(Value value, int a, int b) {
    SWAP(value.view.shape[a], value.view.shape[b]);
    SWAP(value.view.stride[a], value.view.stride[b]);
    return value;
}

// Of the last axis.
static Value half(Value value, int which) {
    int axis = value.view.rank - 1;
    value.view.shape[axis] /= 2;
    value.view.offset += which * value.view.shape[axis] * value.view.stride[axis];
    return value;
}

// The last `output_count` values are outputs. One without a buffer is the axis -1.
static Value add_call(const char *type, size_t output_count, const Value *values, size_t count) {
    Call call =
        call_make(&graph.arena, &(Call){.impl_mode = ""}, type, count - output_count, output_count);
    int buffers[8];
    for (size_t i = 0; i < count; i++) {
        buffers[i] = values[i].buffer;
        if (buffers[i] == NO_BUFFER)
            *call.slots[i].tensors = tensor_of_values(&graph.arena, LIST(-1));
        else
            *call.slots[i].tensors = tensor_of_view(&graph.arena, &values[i].view);
    }
    if (string_equal(type, "ReduceMean"))
        call_add_bool(&graph.arena, &call, "keep_dims", true);
    if (string_equal(type, "Cast"))
        call_add_integer(&graph.arena, &call, "dst_type", values[1].view.dtype);

    graph_add_call(&graph, &call, buffers, type);
    return values[count - output_count];
}

#define into(type, ...) add_call(type, 1, VALUES(__VA_ARGS__))

static Value like(Value value) {
    return typed(BUFFER_TEMPORARY, value.view.dtype, view_shape(&value.view));
}

static Value unary(const char *type, Value x) {
    return into(type, x, like(x));
}

static Value binary(const char *type, Value x, Value y) {
    return into(type, x, y, like(x));
}

static Value cast(Value x, Dtype dtype) {
    return into("Cast", x, typed(BUFFER_TEMPORARY, dtype, view_shape(&x.view)));
}

static Value linear(Value x, int64_t columns) {
    return into("MatMulV2", x, input(x.view.shape[1], columns),
                temporary(x.view.shape[0], columns));
}

static Value mean(Value x) {
    return into("ReduceMean", x, (Value){NO_BUFFER}, temporary(x.view.shape[0], 1));
}

static void fuse(void) {
    pass_fuse(&graph, target_best());
}

// Each call as the names of its members, and after a colon how many tensors it writes, if not one.
static void assert_fuses_to(const char *expected) {
    fuse();
    Text text = {0};
    for (const Node *node = graph.nodes.items; node < graph.nodes.items + graph.nodes.count;
         node++) {
        int writes = 0;
        NODE_EACH_ACCESS (node, access)
            writes += access.writes;
        text_format(&text, "%s%s", text.size ? " " : "", node->name);
        if (writes != 1)
            text_format(&text, ":%d", writes);
    }
    assert_owned_equal(text.bytes, expected);
    graph_free(&graph);
}

TEST(a_tree_with_broadcasts_and_casts_is_one_call) {
    Value x = cast(typed(BUFFER_INPUT, DTYPE_BFLOAT16, LIST(64, 96)), DTYPE_FLOAT);
    Value left = binary("Add", x, input(96)), right = binary("Mul", x, input(64, 1));
    output(cast(binary("Sub", left, right), DTYPE_INT32));
    assert_fuses_to("Cast+Mul+Add+Sub+Cast");
}

TEST(intermediates_that_others_read_are_extra_results) {
    Value shared = unary("Exp", input(64, 96));
    output(unary("Neg", shared));
    output(unary("Abs", output(unary("Tanh", shared))));
    assert_fuses_to("Exp+Neg+Tanh+Abs:3");
}

TEST(reshapes_and_transposes_find_a_common_shape) {
    Value rows = binary("Add", input(128, 768), input(768));
    Value heads = transposed(reshaped(rows, LIST(1, 128, 12, 64)), 1, 2);
    Value scaled = binary("Mul", heads, input(128, 64));
    output(binary("Sub", reshaped(scaled, LIST(98304)), input(98304)));
    assert_fuses_to("Add+Mul+Sub");

    rows = binary("Add", input(4, 6), input(6));
    output(binary("Mul", reshaped(rows, LIST(6, 4)), input(4)));
    assert_fuses_to("Add Mul");
}

TEST(a_producer_is_computed_for_each_slice) {
    Value both = unary("Exp", input(64, 4096));
    output(binary("Mul", half(both, 0), half(both, 1)));
    assert_fuses_to("Exp+Mul");
}

TEST(only_a_cheap_broadcast_is_recomputed) {
    output(binary("Mul", input(512, 768), unary("Neg", input(768))));
    assert_fuses_to("Neg+Mul");
    output(binary("Mul", input(512, 768), unary("Exp", input(768))));
    assert_fuses_to("Exp Mul");
    output(binary("Mul", input(2, 16), unary("Exp", input(16))));
    assert_fuses_to("Exp+Mul");
}

TEST(copies_fuse_unless_they_transpose) {
    Value x = output(unary("Exp", input(64, 96)));
    into("TensorMove", x, half(state(64, 192), 1));
    assert_fuses_to("Exp+TensorMove:2");

    output(unary("TensorMove", transposed(unary("Exp", input(64, 96)), 0, 1)));
    assert_fuses_to("Exp TensorMove");
}

TEST(no_merger_leaves_vectors_emptier) {
    Value sum = binary("Add", input(64, 96), input(64, 96));
    output(unary("Neg", transposed(sum, 0, 1)));
    assert_fuses_to("Add Neg");

    output(binary("Add", unary("Exp", input(4096, 3)), input(3)));
    assert_fuses_to("Exp Add");
}

TEST(long_chains_are_cut_at_the_limits) {
    Value sum = input(64);
    for (int i = 0; i < 45; i++)
        sum = binary("Add", sum, input(64));
    output(sum);
    fuse();
    assert_int_equal(graph.nodes.count, 3);
}

TEST(a_product_takes_bias_activation_and_residual) {
    Value hidden = reshaped(linear(input(128, 64), 768), LIST(1, 128, 768));
    hidden = unary("Gelu", binary("Add", hidden, input(768)));
    output(binary("Sub", hidden, input(1, 128, 768)));
    assert_fuses_to("MatMulV2+Add+Gelu+Sub");
}

TEST(two_products_share_a_gate) {
    Value x = input(128, 64), gate = linear(x, 256);
    gate = binary("Mul", gate, unary("Sigmoid", gate));
    output(binary("Mul", gate, linear(x, 256)));
    assert_fuses_to("MatMulV2 MatMulV2+Sigmoid+Mul+Mul");
}

TEST(a_product_sinks_to_its_operand) {
    Value early = linear(input(128, 64), 256);
    Value late = into("Tril", input(128, 256), temporary(128, 256));
    output(binary("Add", early, late));
    assert_fuses_to("Tril MatMulV2+Add");

    // But not past a write to its factor.
    Value x = state(128, 256);
    early = linear(x, 256);
    output(binary("Add", early, into("Tril", input(128, 256), x)));
    assert_fuses_to("MatMulV2 Tril Add");
}

TEST(an_epilogue_takes_no_transposed_operand) {
    Value y = unary("Relu", linear(input(128, 64), 256));
    output(binary("Add", y, transposed(input(256, 128), 0, 1)));
    assert_fuses_to("MatMulV2+Relu Add");
}

TEST(a_norm_that_is_spelt_out_takes_two_calls) {
    Value x = binary("Add", linear(input(128, 64), 768), input(128, 768));
    Value scale = unary("Rsqrt", binary("Add", mean(unary("Square", x)), input(1)));
    output(binary("Mul", binary("Mul", x, scale), input(768)));
    assert_fuses_to("MatMulV2+Add Square+ReduceMean+Add+Rsqrt Mul+Mul");
}

TEST(a_norm_takes_a_prologue_and_an_epilogue) {
    Value sum = output(binary("Add", input(128, 768), input(128, 768)));
    Value y = add_call("RmsNorm", 2, VALUES(sum, input(768), like(sum), temporary(128, 1)));
    output(cast(y, DTYPE_BFLOAT16));
    assert_fuses_to("Add+RmsNorm+Cast:3");
}

TEST(updates_in_place_fuse) {
    Value x = state(64, 64);
    into("Add", into("Mul", x, input(64), x), input(64, 64), x);
    assert_fuses_to("Mul+Add");

    x = state(64, 64);
    into("Add", x, linear(input(64, 32), 64), x);
    assert_fuses_to("MatMulV2+Add");

    Value reused = temporary(64, 64);
    output(unary("Neg", into("Exp", input(64, 64), reused)));
    output(unary("Abs", into("Tanh", input(64, 64), reused)));
    assert_fuses_to("Exp+Neg Tanh+Abs");
}

TEST(no_kernel_reads_another_view_of_what_it_writes) {
    Value x = state(64, 64);
    into("Neg", unary("Exp", transposed(x, 0, 1)), x);
    assert_fuses_to("Exp Neg");

    into("Neg", unary("Exp", state(64, 64)), state(64, 64));
    assert_fuses_to("Exp Neg");

    x = state(64, 64);
    into("Relu", linear(x, 64), x);
    assert_fuses_to("MatMulV2 Relu");

    x = state(64, 64);
    into("Neg", unary("Exp", half(x, 0)), half(x, 1));
    assert_fuses_to("Exp+Neg");
}

TEST(no_merger_closes_a_cycle) {
    Value x = unary("Exp", input(64, 64));
    output(binary("Add", x, into("Tril", x, like(x))));
    assert_fuses_to("Exp Tril Add");
}

TEST(constant_calls_fuse_only_with_each_other) {
    output(binary("Add", unary("Neg", unary("Abs", input(64))), input(64)));
    graph.nodes.items[0].is_constant = graph.nodes.items[1].is_constant = true;
    assert_fuses_to("Abs+Neg Add");
}

TEST(equal_layers_give_equal_calls) {
    enum { LAYERS = 300, CALLS = 2 };
    Value x = input(16, 64);
    for (int layer = 0; layer < LAYERS; layer++) {
        Value hidden = unary("Gelu", binary("Add", linear(x, 256), input(256)));
        x = binary("Add", linear(hidden, 64), x);
    }
    output(x);
    fuse();

    assert_int_equal(graph.nodes.count, LAYERS * CALLS);
    for (size_t i = CALLS; i < graph.nodes.count; i++) {
        Text first = {0}, later = {0};
        Error error;
        assert_true(key_write(&graph.nodes.items[i % CALLS].call, 0, &first, &error));
        assert_true(key_write(&graph.nodes.items[i].call, 0, &later, &error));
        assert_owned_equal(later.bytes, first.bytes);
        text_free(&first);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_tree_with_broadcasts_and_casts_is_one_call, forget_graph),
        cmocka_unit_test_teardown(intermediates_that_others_read_are_extra_results, forget_graph),
        cmocka_unit_test_teardown(reshapes_and_transposes_find_a_common_shape, forget_graph),
        cmocka_unit_test_teardown(a_producer_is_computed_for_each_slice, forget_graph),
        cmocka_unit_test_teardown(only_a_cheap_broadcast_is_recomputed, forget_graph),
        cmocka_unit_test_teardown(copies_fuse_unless_they_transpose, forget_graph),
        cmocka_unit_test_teardown(no_merger_leaves_vectors_emptier, forget_graph),
        cmocka_unit_test_teardown(long_chains_are_cut_at_the_limits, forget_graph),
        cmocka_unit_test_teardown(a_product_takes_bias_activation_and_residual, forget_graph),
        cmocka_unit_test_teardown(two_products_share_a_gate, forget_graph),
        cmocka_unit_test_teardown(a_product_sinks_to_its_operand, forget_graph),
        cmocka_unit_test_teardown(an_epilogue_takes_no_transposed_operand, forget_graph),
        cmocka_unit_test_teardown(a_norm_that_is_spelt_out_takes_two_calls, forget_graph),
        cmocka_unit_test_teardown(a_norm_takes_a_prologue_and_an_epilogue, forget_graph),
        cmocka_unit_test_teardown(updates_in_place_fuse, forget_graph),
        cmocka_unit_test_teardown(no_kernel_reads_another_view_of_what_it_writes, forget_graph),
        cmocka_unit_test_teardown(no_merger_closes_a_cycle, forget_graph),
        cmocka_unit_test_teardown(constant_calls_fuse_only_with_each_other, forget_graph),
        cmocka_unit_test_teardown(equal_layers_give_equal_calls, forget_graph),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
