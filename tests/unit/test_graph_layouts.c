// ChooseLayouts.
#include "graphs.h"

#define SAME " strides=[1,1,1,1] pads=[1,1,1,1] dilations=[1,1,1,1] groups=1 data_format=NCHW;"
#define CONVOLVE(x, y) "Conv2D " x " x9[16,16,3,3] > " y SAME
#define STEM(y) "Conv2D x[2,3,6,5] x8[16,3,3,3] > " y SAME
#define MEAN(x) "ReduceMean " x " {2,3} > y[2,16] keep_dims=false"

// `expected` has the types of the calls at a launch, with `~` after each whose result is a
// channels-last image.
static void assert_layouts(const char *text, Switches switches, const char *expected) {
    switches.off |= passes_named("PackWeights");
    Graph graph = optimised_with(text, switches, false);
    Text found = {0};
    for (size_t i = graph.constant_count; i < graph.nodes.count; i++) {
        const Node *node = &graph.nodes.items[i];
        View y = region_of(node_tensor(node, (int)call_tensor_count(&node->call) - 1));
        bool is_turned = y.rank == 4 && y.stride[1] == 1 && y.stride[3] > 1;
        text_format(&found, "%s%s%s", found.size ? " " : "", node->call.type, is_turned ? "~" : "");
    }
    if (!string_equal(text_string(&found), expected))
        fail_graph(text, &graph, expected);
    text_free(&found);
    graph_free(&graph);
}

static void the_layout_passes_from_one_convolution_to_the_next(void **state) {
    (void)state;
    assert_layouts(
        STEM("t[2,16,6,5]") "Relu t[2,16,6,5] > t1[2,16,6,5];"
                            "AvgPoolV2 t1[2,16,6,5] > t2[2,16,5,4] ksize=[1,1,2,2] "
                            "strides=[1,1,1,1];"
                            "PadV3 t2[2,16,5,4] {0,0,0,0,0,1,0,1} > t3[2,16,6,5];" CONVOLVE(
                                "t3[2,16,6,5]", "t4[2,16,6,5]") MEAN("t4[2,16,6,5]"),
        without_fusion(), "Conv2D~ Relu~ AvgPoolV2~ PadV3~ Conv2D~ ReduceMean");
}

static void channels_are_split_and_joined_in_place(void **state) {
    (void)state;
    assert_layouts(
        STEM("t[2,16,6,5]") "Relu t[2,8,6,5]:[480,30,5,1]+240 > t1[2,8,6,5];"
                            "Abs t[2,8,6,5]:[480,30,5,1] > t2[2,8,6,5];"
                            "ConcatD t1[2,8,6,5] t2[2,8,6,5] > t3[2,16,6,5] concat_dim=1;" CONVOLVE(
                                "t3[2,16,6,5]", "t4[2,16,6,5]") MEAN("t4[2,16,6,5]"),
        without_fusion(), "Conv2D~ Relu~ Abs~ Conv2D~ ReduceMean");
}

static void a_permutation_needs_no_copy(void **state) {
    (void)state;
    assert_layouts(STEM("t[2,16,6,5]") "Transpose t[2,16,6,5] {0,2,3,1} > t1[2,6,5,16];"
                                       "MatMul t1[60,16] x2[16,16] > t2[60,16];"
                                       "Transpose t2[2,6,5,16] {0,3,1,2} > t3[2,16,6,5];" CONVOLVE(
                                           "t3[2,16,6,5]", "t4[2,16,6,5]") MEAN("t4[2,16,6,5]"),
                   without_fusion(), "Conv2D~ MatMul Conv2D~ ReduceMean");
}

static void inputs_and_outputs_are_copied(void **state) {
    (void)state;
    assert_layouts(
        CONVOLVE("x[2,16,6,5]", "y[2,16,6,5]") "Conv2D x[2,16,6,5] x8[3,16,3,3] > "
                                               "y2[2,3,6,5] strides=[1,1,1,1] pads=[1,1,1,1] "
                                               "dilations=[1,1,1,1] groups=1 "
                                               "data_format=NCHW",
        without_fusion(), "TensorMove~ Conv2D~ TensorMove Conv2D");
}

static void a_view_that_cannot_follow_is_written_by_a_call_that_transposes(void **state) {
    (void)state;
    assert_layouts(STEM("t[2,16,6,5]") "Relu t[2,16,6,5] > t1[2,16,6,5];"
                                       "MatMul t1[2,480] x2[480,4] > y[2,4]",
                   without_fusion(), "Conv2D~ Relu MatMul");
    assert_layouts(STEM("t[2,16,6,5]") "MatMul t[2,480] x2[480,4] > y[2,4]", without_fusion(),
                   "Conv2D~ TensorMove MatMul");
}

static void a_convolution_takes_its_epilogue(void **state) {
    (void)state;
    assert_layouts(STEM("t[2,16,6,5]")
                       CONVOLVE("t[2,16,6,5]",
                                "t1[2,16,6,5]") "Mul t1[2,16,6,5] x2[16,1,1] > t2[2,16,6,5];"
                                                "Add t2[2,16,6,5] t[2,16,6,5] > t3[2,16,6,5]; Relu "
                                                "t3[2,16,6,5] > t4[2,16,6,5];" MEAN("t4[2,16,6,5]"),
                   (Switches){0}, "Conv2D~ FusedConv2D~ ReduceMean");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_layout_passes_from_one_convolution_to_the_next),
        cmocka_unit_test(channels_are_split_and_joined_in_place),
        cmocka_unit_test(a_permutation_needs_no_copy),
        cmocka_unit_test(inputs_and_outputs_are_copied),
        cmocka_unit_test(a_view_that_cannot_follow_is_written_by_a_call_that_transposes),
        cmocka_unit_test(a_convolution_takes_its_epilogue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
