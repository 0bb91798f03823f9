#include "graphs.h"

#include "ops/attribute.h"

#define UNPADDED " strides=[1,1,1,1] pads=[0,0,0,0]"
#define PADDED " strides=[1,1,1,1] pads=[1,1,1,1]"

TEST(constant_filters_are_packed) {
    assert_becomes("Conv2D x[2,5,6,64] w[20,3,3,64] w2[20] > y[2,5,6,20]" PADDED,
                   "!TransData Conv2D");
    assert_becomes("Conv2D x[1,5,6,12] w[72,3,2,4] > y[1,3,5,72]" UNPADDED
                   " dilations=[1,1,1,1] groups=3",
                   "!TransData Conv2D");
    assert_becomes("Conv2D x[1,5,6,12] w[24,3,2,1] > y[1,3,5,24]" UNPADDED
                   " dilations=[1,1,1,1] groups=12",
                   "!TransData Conv2D");
}

TEST(other_filters_are_read_as_they_are) {
    assert_becomes("Conv2D x[1,5,6,8] x2[20,3,3,8] > y[1,5,6,20]" PADDED, "Conv2D");
    assert_becomes("Conv2D x[1,5,6,67] w[20,3,3,67] > y[1,5,6,20]" PADDED, "Conv2D");
}

TEST(a_pointwise_convolution_is_a_product) {
    assert_becomes("Conv2D x[2,5,6,8] w[20,1,1,8] w2[20] > y[2,5,6,20]" UNPADDED,
                   "!TransData BatchMatMulV2");
    assert_becomes(
        "Conv2D x[2,8,5,6]:[240,1,48,8] x2[20,8,1,1] > y[2,20,5,6]:[600,1,120,20]" UNPADDED
        " dilations=[1,1,1,1] groups=1 data_format=NCHW",
        "BatchMatMulV2");
}

TEST(one_with_padding_strides_or_short_rows_is_not) {
    assert_becomes("Conv2D x[1,5,6,8] x2[20,1,1,8] > y[1,7,8,20]" PADDED, "Conv2D");
    assert_becomes("Conv2D x[1,5,6,8] x2[20,1,1,8] > y[1,3,3,20] strides=[1,2,2,1] pads=[0,0,0,0]",
                   "Conv2D");
    assert_becomes("Conv2D x[1,5,6,8]:[0,56,8,1] x2[20,1,1,8] > y[1,5,6,20]" UNPADDED, "Conv2D");
}

static bool uses_winograd(const char *text) {
    Graph graph = graph_from(text);
    Error error;
    assert_true(graph_optimise(&graph, fallback_level(), &(Switches){0}, &error));
    Lowering reader = node_reader(&graph.nodes.items[graph.nodes.count - 1], &error);
    bool allowed = false;
    assert_true(attribute_bool(&reader, "winograd", &allowed));
    graph_free(&graph);
    return allowed;
}

TEST(winograd_is_for_images_that_fill_its_tiles) {
    assert_true(uses_winograd("Conv2D x[1,7,7,32] w[32,3,3,32] > y[1,7,7,32]" PADDED));
    assert_true(uses_winograd("Conv2D x[2,9,10,16] x2[20,3,3,16] > y[2,9,10,20]" PADDED));
    assert_false(uses_winograd("Conv2D x[1,1,40,32] w[32,3,3,32] > y[1,1,40,32]" PADDED));
    assert_false(uses_winograd("Conv2D x[1,2,2,32] w[32,3,3,32] > y[1,2,2,32]" PADDED));
}

TEST(a_call_may_decline_winograd) {
    assert_false(
        uses_winograd("Conv2D x[1,7,7,32] w[32,3,3,32] > y[1,7,7,32]" PADDED " winograd=0"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constant_filters_are_packed),
        cmocka_unit_test(other_filters_are_read_as_they_are),
        cmocka_unit_test(a_pointwise_convolution_is_a_product),
        cmocka_unit_test(one_with_padding_strides_or_short_rows_is_not),
        cmocka_unit_test(winograd_is_for_images_that_fill_its_tiles),
        cmocka_unit_test(a_call_may_decline_winograd),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
