#include "call/identity.h"
#include "checks.h"

#define INPUT(...) \
    "\"inputs\": [{\"dtype\": \"int32\", \"format\": \"ND\", \"shape\": [2], " #__VA_ARGS__ "}]"
#define TOP(...) "\"inputs\": [], " #__VA_ARGS__

// Two calls are the same in every sense below `first`, and in none from there on.
static void assert_first_difference(const char *left, const char *right, int first) {
    Call a = call_with(left), b = call_with(right);
    for (int sense = SAME_OPERANDS; sense <= SAME_TEXT; sense++) {
        Digest of_a = call_digest(&a, (Sameness)sense), of_b = call_digest(&b, (Sameness)sense);
        if ((digest_compare(&of_a, &of_b) == 0) != (sense < first))
            fail_msg("wrong in sense %d: %s and %s", sense, left, right);
    }
    call_free(&a);
    call_free(&b);
}

TEST(what_a_kernel_computes_on_differs_in_every_sense) {
    static const char *const pairs[][2] = {
        {INPUT("origin_shape"
               : [ 1, 2 ]),
         INPUT("origin_shape"
               : [ 2, 1 ])},
        {INPUT("origin_format"
               : "ND"),
         INPUT("origin_format"
               : "NCL")},
        {INPUT("sub_format" : 1), INPUT("c0_format" : 1)},
        {INPUT("is_view"
               : true, "stride"
               : [2]),
         INPUT("is_view"
               : true, "offset" : 2)},
        {INPUT("value_depend"
               : true, "const_data"
               : [1]),
         INPUT("value_depend"
               : true, "const_data"
               : [2])},
        {ATTRIBUTE("float", 0.0), ATTRIBUTE("float", -0.0)},
        {ATTRIBUTE("list_list_int", [ [1], [ 2, 3 ] ]),
         ATTRIBUTE("list_list_int", [ [ 1, 2 ], [3] ])},
        {TOP("extra_params"
             : [9007199254740992]),
         TOP("extra_params"
             : [9007199254740993])},
        {"\"inputs\": [null]", "\"outputs\": [null]"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_first_difference(pairs[i][0], pairs[i][1], SAME_OPERANDS);
}

TEST(modes_make_another_call_of_the_same_operands) {
    assert_first_difference(TOP("deterministic"
                                : "true"),
                            TOP("deterministic"
                                : "false"),
                            SAME_CALL);
    assert_first_difference(TOP("impl_mode" : ""), TOP("impl_mode" : "high_precision"), SAME_CALL);
    assert_first_difference(TOP("deterministic_level" : 0), TOP("other" : 0), SAME_CALL);
    assert_first_difference(INPUT("is_view" : true), INPUT("other" : true), SAME_CALL);
}

TEST(names_and_spellings_change_only_the_text) {
    assert_first_difference(INPUT("name" : "x"), INPUT("name" : "y"), SAME_TEXT);
    assert_first_difference(ATTRIBUTE("listInt", [1]), ATTRIBUTE("list_int", [1]), SAME_TEXT);
}

TEST(notes_order_and_lost_digits_change_nothing) {
    const int never = SAME_TEXT + 1;
    assert_first_difference(TOP("bin_type" : 0), TOP("tune_mode" : "tune"), never);
    assert_first_difference(TOP("extra_params"
                                : {"a" : 1, "b" : 2}),
                            TOP("extra_params"
                                : {"b" : 2, "a" : 1}),
                            never);
    assert_first_difference(ATTRIBUTE("float", 1e-6), ATTRIBUTE("float", 9.999999974752427e-07),
                            never);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_a_kernel_computes_on_differs_in_every_sense),
        cmocka_unit_test(modes_make_another_call_of_the_same_operands),
        cmocka_unit_test(names_and_spellings_change_only_the_text),
        cmocka_unit_test(notes_order_and_lost_digits_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
