#include "call/identity.h"
#include "checks.h"

// clang-format off
static const char sample[] = JSON({
    "op_type": "Sample", "deterministic": "true", "deterministic_level": 1, "bin_type": 0,
    "bin_info": "/a.o", "tune_mode": "tune", "impl_mode": "high_precision",
    "platform_info": {"cube_core_cnt": 20, "vector_core_cnt": 40, "pcie_through_flag": true},
    "extra_params": {"group": {"local_window_size": 9007199254740993}},
    "inputs": [
        {"dtype": "half", "format": "FRACTAL_NZ", "shape": [1, 16], "origin_shape": [3],
         "origin_format": "ND", "c0_format": 5, "is_view": true, "stride": [32, 2], "offset": 7},
        null, [], [null, {"dtype": "bool", "format": "ND", "shape": [], "is_view": false}],
        {"dtype": "uint64", "format": "ND", "shape": [1], "value_depend": true,
         "const_data": [18446744073709551615]},
        {"dtype": "float", "format": "ND", "shape": [2], "value_depend": true,
         "const_data": [-0.0, 0.1]},
        {"dtype": "int32", "format": "ND", "shape": [1], "value_depend": true,
         "const_data": "NULL"}],
    "outputs": [{"dtype": "float", "format": "ND", "shape": [0], "name": "y\n", "index": 9}],
    "attrs": [
        {"dtype": "int", "name": "end", "value": 9223372036854775807},
        {"dtype": "list_float", "value": [null, -0.0, 3.4028234663852886e38]},
        {"dtype": "listListInt", "value": [[], [1, 2]]}, {"dtype": "list_bool"},
        {"dtype": "str", "value": "\"\u00e9"}, {"dtype": "double", "value": 0.1}]});
// clang-format on

static Call parse(const char *dump, DumpNotes *notes) {
    Call call;
    Error error;
    if (!dump_parse(dump, strlen(dump), &call, notes, &error))
        fail_msg("%s: %s", dump, error.message);
    return call;
}

TEST(every_part_is_read) {
    DumpNotes notes;
    Call call = parse(sample, &notes);
    const Tensor *first = call.slots[0].tensors;
    assert_true(call.input_count == 7 && call.output_count == 1 && call.attribute_count == 6);
    assert_true(call.deterministic && call.pcie_through && call.vector_cores == 40);
    assert_true(first->dtype == DTYPE_FLOAT16 && first->offset == 7 && first->c0_format == 5);
    assert_true(integers_equal(first->stride, (Integers){(int64_t[]){32, 2}, 2}));
    assert_true(!call.slots[1].tensors->present && call.slots[2].is_list);
    assert_int_equal(call.slots[4].tensors->constants.items[0], UINT64_MAX);
    assert_int_equal(call.attributes[0].values.items[0], INT64_MAX);
    assert_true(notes.tune_only && notes.ran == RAN_STATIC);
    assert_string_equal(notes.bin_info, "/a.o");
    call_free(&call);
}

TEST(the_canonical_dump_loses_nothing) {
    DumpNotes notes, notes_again;
    Text text = {0};
    Call call = parse(sample, &notes);
    dump_write(&call, &notes, &text);
    Call again = parse(text.bytes, &notes_again);
    assert_memory_equal(call_digest(&call, SAME_TEXT).bytes, call_digest(&again, SAME_TEXT).bytes,
                        DIGEST_SIZE);
    assert_true(notes_again.tune_only && notes_again.ran == RAN_STATIC);
    assert_string_equal(notes_again.bin_info, "/a.o");
    call_free(&call);
    call_free(&again);
    text_free(&text);
}

TEST(errors_name_the_part) {
    static const char *const cases[][2] = {
        {"\"attrs\": []", "neither inputs nor outputs"},
        {"\"inputs\": {}", "inputs is not a list"},
        {"\"outputs\": [null, 3]", "output 1: not a tensor"},
        {"\"inputs\": [{\"dtype\": \"float\", \"shape\": []}]", "input 0: there is no format"},
        {"\"inputs\": [], \"attrs\": [{\"name\": \"a\", \"dtype\": \"float\", \"value\": 1e39}]",
         "attribute 0 (a): the value is no float"},
        {"\"inputs\": [], \"platform_info\": {}", "cube_core_cnt"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Call call;
        Error error;
        char *dump = string_format("{\"op_type\": \"Op\", %s}", cases[i][0]);
        assert_false(dump_parse(dump, strlen(dump), &call, NULL, &error));
        assert_contains(error.message, cases[i][1]);
        free(dump);
    }
}

TEST(a_damaged_dump_is_refused_or_else_can_be_written_and_read) {
    for (size_t at = 0; at < sizeof sample - 1; at++) {
        for (const char *damage = "-9 \"[\xff"; *damage; damage++) {
            Call call;
            Error error = {0};
            Text text = {0};
            text_add(&text, sample);
            text.bytes[at] = *damage;
            if (dump_parse(text.bytes, text.size, &call, NULL, &error)) {
                text_truncate(&text, 0);
                dump_write(&call, NULL, &text);
                call_free(&call);
                call = parse(text.bytes, NULL);
                call_free(&call);
            } else {
                assert_int_equal(error.kind, ERROR_INVALID);
            }
            text_free(&text);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_part_is_read),
        cmocka_unit_test(the_canonical_dump_loses_nothing),
        cmocka_unit_test(errors_name_the_part),
        cmocka_unit_test(a_damaged_dump_is_refused_or_else_can_be_written_and_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
