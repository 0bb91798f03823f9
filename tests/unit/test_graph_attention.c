#include "graphs.h"

// Two key heads of four columns, each repeated three times, in the default layout BSH.
#define REPEAT(from, to) "TensorMove " from "[5,2,3,4]:[8,4,0,1] > " to "[5,2,3,4];"
#define ATTEND "FusedInferAttentionScore x[1,2,24] t[1,5,24] t2[1,5,24] > y[1,2,24] num_heads=6"

TEST(repeated_heads_are_read_from_their_source) {
    assert_becomes(REPEAT("s", "t") REPEAT("x2", "t2") ATTEND, "FusedInferAttentionScore");
    assert_becomes(REPEAT("x2", "t") REPEAT("x3", "t2") ATTEND " num_key_value_heads=6",
                   "FusedInferAttentionScore");
}

TEST(a_copy_stays_for_its_other_readers) {
    assert_becomes(REPEAT("x2", "t") REPEAT("x3", "t2") ATTEND "; Neg t[120] > y2[120]",
                   "TensorMove FusedInferAttentionScore Neg");
}

TEST(copies_stay_if_a_source_changes_or_heads_repeat_otherwise) {
    assert_becomes(REPEAT("s", "t") REPEAT("x2", "t2") "Neg s[40] > s[40];" ATTEND,
                   "TensorMove TensorMove Neg FusedInferAttentionScore");
    assert_becomes(REPEAT("x2", "t") "TensorMove x3[5,3,2,4]:[8,0,4,1] > t2[5,3,2,4];" ATTEND,
                   "TensorMove TensorMove FusedInferAttentionScore");
}

// Two batches of three heads, with five queries and seven keys of four columns. No value is
// negative, so that no result cancels.
#define SCORES "BatchMatMulV2 x[6,5,4] x2[6,7,4] > t[6,5,7] adj_x2=true;"
#define WEIGH(scores, axis)                                        \
    "SoftmaxV2 " scores "[2,3,5,7] > t9[2,3,5,7] axes=[" axis "];" \
    "Abs x3[168] > t8[168]; BatchMatMulV2 t9[6,5,7] t8[6,7,4] > y[6,5,4]"

TEST(attention_that_is_spelled_out_is_fused) {
    assert_becomes(SCORES WEIGH("t", "3"), "Abs FusedInferAttentionScore");
    assert_becomes(SCORES "Muls t[210] > t2[210] value=0.25;"
                          "Add x4[2,1,1,7] t2[2,3,5,7] > t3[2,3,5,7];" WEIGH("t3", "-1"),
                   "Abs FusedInferAttentionScore");
}

TEST(the_copies_and_the_scale_of_its_factors_go_too) {
    assert_becomes("Muls x[2,3,5,4]:[60,4,12,1] > t4[2,3,5,4] value=0.5;"
                   "TensorMove x2[2,3,4,7]:[84,4,1,12] > t5[2,3,4,7];"
                   "BatchMatMulV2 t4[6,5,4] t5[6,4,7] > t[6,5,7];" WEIGH("t", "3"),
                   "Abs FusedInferAttentionScore");
}

TEST(constant_shifts_are_joined_once) {
    assert_becomes(SCORES "Add t[2,3,5,7] w[3,5,7]:[1,21,3] > t2[2,3,5,7];"
                          "Add t2[1,2,3,5,7] w2[2,1,5,7] > t3[1,2,3,5,7];" WEIGH("t3", "3"),
                   "!Add Abs FusedInferAttentionScore");
    assert_becomes(SCORES "Add t[3,2,5,7] w[2,5,7] > t2[3,2,5,7];" WEIGH("t2", "3"),
                   "!TensorMove Abs FusedInferAttentionScore");
}

TEST(what_only_resembles_attention_stays) {
    assert_becomes(SCORES WEIGH("t", "2"), "BatchMatMulV2 SoftmaxV2 Abs BatchMatMulV2");
    assert_becomes(SCORES WEIGH("t", "3") "; ReduceSum t9[210] {0} > y2[]",
                   "BatchMatMulV2 SoftmaxV2 Abs BatchMatMulV2 ReduceSum");
    assert_becomes(SCORES "SoftmaxV2 t[6,7,5] > t9[6,7,5];"
                          "BatchMatMulV2 t9[6,5,7] x3[6,7,4] > y[6,5,4]",
                   "BatchMatMulV2 SoftmaxV2 BatchMatMulV2");
    assert_becomes("BatchMatMulV2 s[6,5,4] x2[6,7,4] > t[6,5,7] adj_x2=true;"
                   "Neg s[120] > s[120];" WEIGH("t", "3"),
                   "BatchMatMulV2 Neg SoftmaxV2 Abs BatchMatMulV2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(repeated_heads_are_read_from_their_source),
        cmocka_unit_test(a_copy_stays_for_its_other_readers),
        cmocka_unit_test(copies_stay_if_a_source_changes_or_heads_repeat_otherwise),
        cmocka_unit_test(attention_that_is_spelled_out_is_fused),
        cmocka_unit_test(the_copies_and_the_scale_of_its_factors_go_too),
        cmocka_unit_test(constant_shifts_are_joined_once),
        cmocka_unit_test(what_only_resembles_attention_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
