// RecogniseIdioms and FoldScales.
#include "graphs.h"

#define INVERSE_RMS(x)                                                          \
    "Square " x " > t[4,32]; ReduceMean t[4,32] {-1} > t1[4,1] keep_dims=true;" \
    "Adds t1[4,1] > t2[4,1] value=0.25; Rsqrt t2[4,1] > t3[4,1];"

static void an_rms_norm_becomes_one_call(void **state) {
    (void)state;
    assert_becomes(INVERSE_RMS("x[4,32]") "Mul x[4,32] t3[4,1] > t4[4,32];"
                                          "Mul w[32] t4[4,32] > y[4,32]",
                   "RmsNorm");
    assert_becomes(INVERSE_RMS("x[4,32]") "Mul t3[4,1] x[4,32] > t4[4,32];"
                                          "Mul t4[4,32] x2[32] > y[4,32]",
                   "RmsNorm");
}

static void what_only_resembles_an_rms_norm_stays(void **state) {
    (void)state;
    static const char *const texts[] = {
        INVERSE_RMS("x[4,32]") "Mul x2[4,32] t3[4,1] > t4[4,32]; Mul w[32] t4[4,32] > y[4,32]",
        INVERSE_RMS("x[4,32]") "Mul x[4,32]:[1,4] t3[4,1] > t4[4,32]; Mul w[32] t4[4,32] > y[4,32]",
        INVERSE_RMS("x[4,32]") "Mul x[4,32] t3[4,1] > t4[4,32]; Mul w[4,1] t4[4,32] > y[4,32]",
        INVERSE_RMS("s[4,32]") "Mul s[4,32] t3[4,1] > t4[4,32]; Mul w[32] t4[4,32] > y[4,32]",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_becomes(texts[i], "Square ReduceMean Adds Rsqrt Mul Mul");
}

#define ROTARY(negated, kept)                                                         \
    "Mul x[2,4,8] x2[4,8] > t[2,4,8]; Neg x[2,4,4]:[32,8,1]+" negated " > t1[2,4,4];" \
    "ConcatD t1[2,4,4] x[2,4,4]:[32,8,1]+" kept " > t2[2,4,8] concat_dim=-1;"         \
    "Mul t2[2,4,8] x3[4,8] > t3[2,4,8]; Add t[2,4,8] t3[2,4,8] > y[2,4,8]"

static void a_rotary_embedding_becomes_one_call(void **state) {
    (void)state;
    assert_becomes(ROTARY("4", "0"), "RotaryPositionEmbedding");
    assert_becomes(ROTARY("0", "4"), "Mul Neg TensorMove Mul Add");
}

static void scales_and_shifts_go_into_constant_weights(void **state) {
    (void)state;
    assert_becomes("MatMul x[4,8] w[8,8] w2[8] > t[4,8]; Mul t[4,8] w3[8] > t2[4,8];"
                   "Add w4[8] t2[2,2,8] > y[2,2,8]",
                   "!Mul !Mul !Add MatMul");
    assert_becomes("MatMul x[4,8] w[8,8] > t[4,8] transpose_x1=false transpose_x2=true;"
                   "OnesLike w5[8] > t2[8];"
                   "BNInfer t[4,8] w2[8] w3[8] w4[8] t2[8] > y[4,8] epsilon=3.0",
                   "!OnesLike !FusedElementwise !Mul MatMul");
}

static void other_scales_stay(void **state) {
    (void)state;
    assert_becomes("MatMul x[8,8] w[8,8] > t[8,8]; Mul t[8,8] w2[8,1] > y[8,8]", "MatMul Mul");
    assert_becomes("MatMul x[8,8] w[8,8] > t[8,8]; Mul t[8,8]:[1,8] w2[8] > y[8,8]", "MatMul Mul");
    assert_becomes("MatMul x[4,8] w[8,8] > t[4,8]; Mul t[4,8] x2[8] > y[4,8]", "MatMul Mul");
    assert_becomes("MatMul x[4,8] w[8,8]@bfloat16 > t[4,8]; Mul t[4,8] w2[8] > y[4,8]",
                   "MatMul Mul");
    assert_becomes("MatMul x[4,8] w[8,8] > t[4,8]; Mul t[4,8] w2[8] > y[4,8]; Neg t[32] > y2[32]",
                   "MatMul Mul Neg");
    assert_becomes("MatMul s[4,8] w[8,8] > t[4,8]; Neg x[32] > s[32]; Mul t[4,8] w2[8] > y[4,8]",
                   "MatMul Neg Mul");
}

TEST(a_product_keeps_the_values_of_a_tensor_with_no_buffer) {
    assert_becomes("MatMul x[4,8] w[8,8] v[8] > t[4,8]; Mul t[4,8] w2[8] > y[4,8]", "MatMul Mul");
    assert_becomes("MatMul v[4,8] w[8,8] > t[4,8]; Add t[4,8] w2[8] > y[4,8]", "!MatMul Add");
}

static void a_batch_norm_takes_its_roots_once(void **state) {
    (void)state;
    Graph graph = optimised_with("Neg x[2,16,900] > t[2,16,900]; Abs x5[16] > t2[16];"
                                 "BNInfer t[2,16,900] x2[16] x3[16] x4[16]:[0] t2[16] > "
                                 "y[2,16,900] epsilon=1.0",
                                 (Switches){0}, false);
    assert_int_equal(graph.nodes.count, 2);
    assert_int_equal(node_tensor(&graph.nodes.items[0], 0)->shape.count, 1);
    graph_free(&graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_rms_norm_becomes_one_call),
        cmocka_unit_test(what_only_resembles_an_rms_norm_stays),
        cmocka_unit_test(a_rotary_embedding_becomes_one_call),
        cmocka_unit_test(scales_and_shifts_go_into_constant_weights),
        cmocka_unit_test(other_scales_stay),
        cmocka_unit_test(a_product_keeps_the_values_of_a_tensor_with_no_buffer),
        cmocka_unit_test(a_batch_norm_takes_its_roots_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
