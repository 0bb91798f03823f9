#include "checks.h"

#include "runtime/runtime.h"

static int runtime_open(void **state) {
    *state = sk_open(&(SkOptions){"/nonexistent", 3}, NULL);
    return 0;
}

static int runtime_close(void **state) {
    sk_close(*state);
    return 0;
}

#define runtime_test(name) cmocka_unit_test_setup_teardown(name, runtime_open, runtime_close)
#define CALL(...) (&(SkCall){__VA_ARGS__})
#define TENSOR(...) ((SkTensor){__VA_ARGS__})
#define FLOATS(...) TENSOR(SK_FLOAT, SK_SHAPE(__VA_ARGS__))

static SkKernel *prepare(SkRuntime *runtime, const SkCall *call) {
    SkError error;
    SkKernel *kernel = sk_prepare(runtime, call, &error);
    assert_string_equal(error.message, "");
    assert_int_equal(error.status, SK_OK);
    return kernel;
}

static void assert_refused(SkRuntime *runtime, const SkCall *call, SkStatus status,
                           const char *part) {
    SkError error;
    assert_null(sk_prepare(runtime, call, NULL));
    assert_null(sk_prepare(runtime, call, &error));
    assert_contains(error.message, part);
    assert_int_equal(error.status, status);
}

TEST(misses_are_counted_beyond_a_release) {
    SkKernel *add =
        prepare(*state, CALL("Add", SK_TENSORS(FLOATS(2), FLOATS(2)), SK_TENSORS(FLOATS(2))));
    float sum[] = {1, 2}, term[] = {10, 20};
    for (int i = 0; i < 3; i++)
        assert_int_equal(sk_launch(add, (void *[]){sum, term, sum}), SK_OK);
    assert_memory_equal(sum, ((float[]){31, 62}), sizeof sum);
    assert_false(sk_is_static(add));
    sk_release(add);
    sk_release(NULL);
    assert_int_equal(sk_counts(*state).misses, 3);
    assert_int_equal(sk_counts(*state).hits, 0);
}

TEST(a_description_is_copied) {
    int64_t shape[] = {2}, stride[] = {2};
    char type[] = "TensorMove";
    SkKernel *move =
        prepare(*state, CALL(type, SK_TENSORS({SK_FLOAT, {shape, 1}, {stride, 1}, .offset = 1}),
                             SK_TENSORS(FLOATS(2))));
    shape[0] = stride[0] = 0;
    type[0] = 0;
    float x[] = {0, 1, 2, 3}, y[2];
    assert_int_equal(sk_reload(*state, NULL), SK_OK);
    assert_int_equal(sk_launch(move, (void *[]){x, y}), SK_OK);
    assert_memory_equal(y, ((float[]){1, 3}), sizeof y);
}

TEST(a_list_is_flattened) {
    SkTensors list = SK_TENSORS({SK_FLOAT, SK_SHAPE(1), .role = SK_LIST_FIRST},
                                {SK_FLOAT, SK_SHAPE(2), .role = SK_LIST_NEXT});
    SkKernel *join = prepare(*state, CALL("ConcatD", list, SK_TENSORS(FLOATS(3)),
                                          SK_ATTRIBUTES(SK_WITH_INTEGER("concat_dim", 0))));
    float y[3];
    assert_int_equal(sk_launch(join, (void *[]){(float[]){1}, (float[]){2, 3}, y}), SK_OK);
    assert_memory_equal(y, ((float[]){1, 2, 3}), sizeof y);
}

TEST(an_empty_tensor_needs_no_memory) {
    SkTensor empty = FLOATS(0, 4);
    SkKernel *negate = prepare(*state, CALL("Neg", SK_TENSORS(empty), SK_TENSORS(empty)));
    assert_int_equal(sk_launch(negate, (void *[]){NULL, NULL}), SK_OK);
}

TEST(bad_data_in_any_block_fails_only_that_launch) {
    enum { COUNT = 1 << 18 };
    static int32_t indices[COUNT], axis;
    static float y[COUNT];
    SkTensors inputs = SK_TENSORS(FLOATS(2), {SK_INT32, SK_SHAPE(COUNT)},
                                  {SK_INT32, SK_SHAPE(1), .values = &axis});
    SkKernel *gather = prepare(*state, CALL("GatherV2", inputs, SK_TENSORS(FLOATS(COUNT))));
    void *args[] = {(float[]){5, 6}, indices, &axis, y};
    for (size_t i = 0; i < COUNT; i += COUNT / 3) {
        indices[i] = 2;
        assert_int_equal(sk_launch(gather, args), SK_BAD_DATA);
        indices[i] = 1;
        assert_int_equal(sk_launch(gather, args), SK_OK);
        assert_true(y[i] == 6);
    }
}

TEST(a_bad_tensor_is_named) {
    const struct {
        SkTensor tensor;
        const char *part;
    } cases[] = {
        {{(SkDtype)99}, "Add: input 1: unknown dtype 99"},
        {FLOATS(-1), "negative"},
        {{SK_FLOAT, {NULL, 1}}, "shape"},
        {{SK_FLOAT, {(int64_t[26]){0}, 26}}, "at most 25"},
        {{SK_FLOAT, SK_SHAPE(2), SK_SHAPE(-1)}, "stride"},
        {{SK_FLOAT, SK_SHAPE(2), SK_SHAPE(1, 1)}, "stride"},
        {{SK_FLOAT, SK_SHAPE(2), .offset = -1}, "offset"},
        {{SK_FLOAT, SK_SHAPE(2), .format = "DIAGONAL"}, "DIAGONAL"},
        {{SK_FLOAT, SK_SHAPE(2), .role = SK_LIST_NEXT}, "continues no list"},
        {{SK_FLOAT, SK_SHAPE(2), .role = (SkRole)-1}, "role"},
        {{SK_FLOAT, SK_SHAPE(INT64_MAX, INT64_MAX), .values = ""}, "values"},
        {{.role = SK_ABSENT}, "input 1"},
        {FLOATS(3), "[3]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(*state,
                       CALL("Add", SK_TENSORS(FLOATS(2), cases[i].tensor), SK_TENSORS(FLOATS(2))),
                       SK_INVALID, cases[i].part);
}

TEST(sizes_that_overflow_are_refused) {
    const SkTensor cases[] = {FLOATS(INT64_MAX, INT64_MAX),
                              {SK_FLOAT, SK_SHAPE(3), SK_SHAPE(INT64_MAX)},
                              {SK_FLOAT, SK_SHAPE(3), .offset = INT64_MAX}};
    for (const SkTensor *x = cases; x < cases + COUNT_OF(cases); x++)
        assert_null(sk_prepare(*state, CALL("Neg", {x, 1}, {x, 1}), NULL));
}

TEST(a_bad_call_is_refused) {
    SkTensors x = SK_TENSORS(FLOATS(2));
    assert_refused(*state, NULL, SK_INVALID, "type");
    assert_refused(*state, CALL(NULL), SK_INVALID, "type");
    assert_refused(*state, CALL("../Neg", x, x), SK_INVALID, "type");
    assert_refused(*state, CALL("Neg", {NULL, 1}, x), SK_INVALID, "no items");
    assert_refused(*state, CALL("Neg", x, {x.items, SIZE_MAX}), SK_INVALID, "limit");
    assert_refused(*state, CALL("Neg", x), SK_INVALID, "output");
    assert_refused(*state, CALL("Unheard", x, x), SK_UNSUPPORTED, "Unheard");
    assert_refused(*state, CALL("Muls", x, x, SK_ATTRIBUTES(SK_WITH_STRING("value", NULL))),
                   SK_INVALID, "attribute 0");
    assert_refused(*state, CALL("Muls", x, x, SK_ATTRIBUTES(SK_WITH_STRING("value", "2"))),
                   SK_INVALID, "not a number");
}

TEST(bad_json_is_refused) {
    const char *cases[] = {NULL, "", "{", "[]", JSON({"op_type" : "Add"})};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SkError error;
        assert_null(sk_prepare_json(*state, cases[i], &error));
        assert_int_equal(error.status, SK_INVALID);
        assert_string_not_equal(error.message, "");
    }
}

TEST(a_dump_starts_once_and_stops_once) {
    SkRuntime *runtime = sk_open(&(SkOptions){".", 1}, NULL);
    assert_int_equal(sk_stop_dump_args(runtime, NULL), SK_INVALID);
    assert_int_equal(sk_start_dump_args(runtime, NULL, NULL), SK_INVALID);
    assert_int_equal(sk_start_dump_args(runtime, "new/folder", NULL), SK_OK);
    assert_true(file_exists("new/folder"));
    assert_int_equal(sk_start_dump_args(runtime, "other", NULL), SK_INVALID);
    assert_int_equal(sk_stop_dump_args(runtime, NULL), SK_OK);
    assert_int_equal(sk_stop_dump_args(runtime, NULL), SK_INVALID);
    sk_close(runtime);
}

TEST(a_dump_holds_a_repeated_call_once) {
    SkRuntime *runtime = sk_open(&(SkOptions){".", 1}, NULL);
    assert_int_equal(sk_start_dump_args(runtime, ".", NULL), SK_OK);
    for (int i = 0; i < 3; i++) {
        SkKernel *negate =
            prepare(runtime, CALL("Neg", SK_TENSORS(FLOATS(1)), SK_TENSORS(FLOATS(1))));
        float x = 1;
        assert_int_equal(sk_launch(negate, (void *[]){&x, &x}), SK_OK);
        sk_release(negate);
    }
    assert_int_equal(runtime->dump.known[FOLDER_DEBUG].count, 1);
    sk_close(runtime);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        runtime_test(misses_are_counted_beyond_a_release),
        runtime_test(a_description_is_copied),
        runtime_test(a_list_is_flattened),
        runtime_test(an_empty_tensor_needs_no_memory),
        runtime_test(bad_data_in_any_block_fails_only_that_launch),
        runtime_test(a_bad_tensor_is_named),
        runtime_test(sizes_that_overflow_are_refused),
        runtime_test(a_bad_call_is_refused),
        runtime_test(bad_json_is_refused),
        scratch_unit_test(a_dump_starts_once_and_stops_once),
        scratch_unit_test(a_dump_holds_a_repeated_call_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
