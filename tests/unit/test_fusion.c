#include "checks.h"
#include "ops/fusion/fusion.h"

#define TENSOR(dtype, ...) \
    "{\"dtype\": \"" dtype "\", \"format\": \"ND\", \"shape\": " #__VA_ARGS__ "}"
#define SLOTS(inputs, outputs) "\"inputs\": [" inputs "], \"outputs\": [" outputs "]"
#define MATRIX TENSOR("float", [ 4, 4 ])

static Call call_of(const char *type, const char *members) {
    Call call = call_with(members);
    call.type = type;
    return call;
}

TEST(a_call_is_expressed_built_and_expressed_again) {
    Call call = call_of("SwiGlu", SLOTS(TENSOR("float16", [ 3, 8 ]), TENSOR("float16", [ 3, 4 ])));
    ExpressedCall first, second;
    assert_true(fusion_express(&call, &first));
    assert_int_equal(first.expression.input_count, 2);
    assert_int_equal(first.inputs[1].argument, 0);
    assert_int_equal(first.outputs[0].argument, 1);

    Call fused;
    fusion_build_elementwise(&fused, &first);
    call_free(&call);
    assert_true(fusion_express(&fused, &second));
    assert_true(expression_equal(&first.expression, &second.expression));
    assert_int_equal(second.inputs[1].argument, 1);
    assert_int_equal(second.inputs[1].offset, 4);
    assert_int_equal(second.inputs[1].stride[0], 8);
    call_free(&fused);
}

TEST(other_calls_are_not_expressed) {
    const char *const cases[][2] = {{"Tril", SLOTS(MATRIX, MATRIX)},
                                    {"MatMul", SLOTS(MATRIX "," MATRIX, MATRIX)},
                                    {"Add", SLOTS(MATRIX "," TENSOR("float", [3]), MATRIX)}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Call call = call_of(cases[i][0], cases[i][1]);
        ExpressedCall expressed;
        assert_false(fusion_express(&call, &expressed));
        call_free(&call);
    }
}

TEST(an_epilogue_is_built_and_unwrapped) {
    Call anchor = call_of("MatMul", SLOTS(MATRIX "," MATRIX, MATRIX));
    Call add = call_of("Add", SLOTS(MATRIX "," TENSOR("float", [4]), MATRIX)), fused;
    ExpressedCall epilogue;
    assert_true(fusion_express(&add, &epilogue));
    fusion_build_anchored(&fused, &anchor, NULL, &epilogue);
    call_free(&anchor);
    call_free(&add);
    assert_string_equal(fused.type, "FusedMatMul");

    Lowering lowering;
    Error error;
    assert_true(lowering_run(&lowering, &fused, target_best(), NULL, &error));
    assert_null(lowering.prologue);
    assert_int_equal(lowering.epilogue->inputs[0].argument, -1);
    assert_int_equal(lowering.epilogue->inputs[1].argument, 0);
    assert_int_equal(lowering.epilogue->inputs[1].stride[0], 0);
    assert_int_equal(lowering.epilogue->outputs[0].argument, 3);
    lowering_free(&lowering);
    call_free(&fused);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_is_expressed_built_and_expressed_again),
        cmocka_unit_test(other_calls_are_not_expressed),
        cmocka_unit_test(an_epilogue_is_built_and_unwrapped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
