#include "graphs.h"

#define WIDE "[1,32,32,128]"
#define EXPAND_BY(operands) \
    "Conv2D x[1,32,32,4] " operands " > t" WIDE " strides=[1,1,1,1] pads=[0,0,0,0];"
#define EXPAND EXPAND_BY("w[128,1,1,4] w2[128]")
#define ACTIVATE "Relu t" WIDE " > t2" WIDE ";"
#define FILTER(y, attributes) \
    "Conv2D t2" WIDE " w3[128,3,3,1] > " y " " attributes " dilations=[1,1,1,1] groups=128"
#define SAME FILTER("y" WIDE, "strides=[1,1,1,1] pads=[1,1,1,1]")

TEST(a_large_expansion_joins_its_depthwise_convolution) {
    assert_becomes(EXPAND ACTIVATE SAME, "!TensorMove !TensorMove ExpandedDepthwise");
    assert_becomes(EXPAND ACTIVATE FILTER("y[1,16,16,128]", "strides=[1,2,2,1] pads=[0,1,1,1]"),
                   "!TensorMove !TensorMove ExpandedDepthwise");
}

static bool is_merged(const char *text) {
    Graph graph = optimised(text);
    bool found = false;
    for (size_t i = 0; i < graph.nodes.count; i++)
        found |= strstr(graph.nodes.items[i].call.type, "ExpandedDepthwise") != NULL;
    graph_free(&graph);
    return found;
}

TEST(one_that_another_call_reads_does_not) {
    assert_false(is_merged(EXPAND ACTIVATE SAME "; Neg t2" WIDE " > y2" WIDE));
    assert_false(is_merged(EXPAND ACTIVATE SAME "; Neg t" WIDE " > y2" WIDE));
}

TEST(nor_one_whose_activation_moves_or_mixes_elements) {
    assert_false(is_merged(EXPAND "Relu t" WIDE ":[0,128,4096,1] > t2" WIDE ";" SAME));
    assert_false(is_merged(EXPAND "Add t" WIDE " x2[128] > t2" WIDE ";" SAME));
}

// Nor may the expansion then become a product that lacks those values.
TEST(nor_one_with_values_that_no_buffer_holds) {
    assert_false(is_merged(EXPAND_BY("w[128,1,1,4] v[128]") ACTIVATE SAME));
    assert_false(is_merged(EXPAND_BY("v[128,1,1,4]") ACTIVATE SAME));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_expansion_joins_its_depthwise_convolution),
        cmocka_unit_test(one_that_another_call_reads_does_not),
        cmocka_unit_test(nor_one_whose_activation_moves_or_mixes_elements),
        cmocka_unit_test(nor_one_with_values_that_no_buffer_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
