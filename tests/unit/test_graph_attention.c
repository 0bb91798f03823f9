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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(repeated_heads_are_read_from_their_source),
        cmocka_unit_test(a_copy_stays_for_its_other_readers),
        cmocka_unit_test(copies_stay_if_a_source_changes_or_heads_repeat_otherwise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
