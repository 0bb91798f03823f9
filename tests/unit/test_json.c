#include "checks.h"

#include <math.h>

static cJSON *parse(const char *json) {
    Error error;
    cJSON *root = json_parse(json, strlen(json), &error);
    if (!root)
        fail_msg("%s: %s", json, error.message);
    return root;
}

static char *rewritten(const char *json) {
    Text text = {0};
    cJSON *root = parse(json);
    json_write_tree(&(JsonWriter){&text, .compact = true}, NULL, root);
    cJSON_Delete(root);
    return string_trim(text_release(&text));
}

TEST(integers_are_exact_among_strings_that_look_like_numbers) {
    const int64_t expected[] = {INT64_MAX, 7, INT64_MIN, (INT64_C(1) << 53) + 1, 100};
    cJSON *root = parse(JSON({
        "1\"2" : "-3\\",
        "a" : [ 9223372036854775807, 7, -9223372036854775808, 9007199254740993, 1e2 ]
    }));
    for (int i = 0; i < 5; i++) {
        int64_t value;
        assert_true(json_integer(cJSON_GetArrayItem(json_member(root, "a"), i), &value));
        assert_int_equal(value, expected[i]);
    }
    cJSON_Delete(root);
}

TEST(each_integer_type_keeps_to_its_range) {
    static const struct {
        const char *json;
        bool is_signed, is_unsigned;
    } cases[] = {{"-1", true, false},
                 {"9223372036854775808", false, true},
                 {"18446744073709551615", false, true},
                 {"18446744073709551616"},
                 {"-9223372036854775809"},
                 {"1.5"},
                 {"1e999"},
                 {"\"1\""},
                 {"true"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cJSON *root = parse(cases[i].json);
        assert_int_equal(json_integer(root, &(int64_t){0}), cases[i].is_signed);
        assert_int_equal(json_unsigned(root, &(uint64_t){0}), cases[i].is_unsigned);
        cJSON_Delete(root);
    }
}

TEST(errors_say_what_and_where) {
    static const char *const cases[][2] = {
        {"", "empty"},           {"[1,\n 2,\n x]", "line 3, column 2"},
        {"[\"a", "cut short"},   {"{} {}", "text after the JSON value at line 1, column 4"},
        {"\"a\\u0000\"", "NUL"}, {"\xff\xfe{", "UTF-16"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error;
        assert_null(json_parse(cases[i][0], strlen(cases[i][0]), &error));
        assert_contains(error.message, cases[i][1]);
    }
}

// Each copy is exactly as long as its text, so that a sanitizer sees any read past the end.
TEST(every_truncation_is_refused) {
    const char json[] = "\xef\xbb\xbf" JSON({"a\u00e9\\" : [ 9223372036854775807, {"b" : null} ]});
    for (size_t size = 1; size < sizeof json; size++) {
        Error error;
        char *copy = memcpy(memory_allocate(size, 1), json, size);
        cJSON *root = json_parse(copy, size, &error);
        assert_int_equal(root != NULL, size == sizeof json - 1);
        cJSON_Delete(root);
        free(copy);
    }
}

TEST(a_tree_is_written_sorted_and_exact) {
    assert_owned_equal(
        rewritten("{\"b\": [18446744073709551615, -9223372036854775807], \"a\": {}}"),
        "{\"a\":{},\"b\":[18446744073709551615,-9223372036854775807]}");
}

TEST(doubles_survive_a_round_trip) {
    const double values[] = {-0.0, 0.1, 1.0 / 3, 0x1p-1074, 0x1.fffffffffffffp1023, 0x1p63, 1e-6F};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        Text text = {0};
        json_write_double(&(JsonWriter){&text}, NULL, values[i]);
        cJSON *root = parse(text.bytes);
        assert_int_equal(real_to_bits(root->valuedouble), real_to_bits(values[i]));
        cJSON_Delete(root);
        text_free(&text);
    }
}

TEST(what_json_cannot_hold_is_replaced) {
    Text text = {0};
    JsonWriter writer = {&text};
    json_open_object(&writer, NULL);
    json_write_double(&writer, "infinity", INFINITY);
    json_write_string(&writer, "escaped", "\"\\\n\x01é");
    json_write_string(&writer, "stray", "\xff");
    json_close_object(&writer);
    cJSON *root = parse(text.bytes);
    assert_true(cJSON_IsNull(json_member(root, "infinity")));
    assert_string_equal(json_string_member(root, "escaped"), "\"\\\n\x01é");
    assert_null(strpbrk(text.bytes, "\xff\x01"));
    cJSON_Delete(root);
    text_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_are_exact_among_strings_that_look_like_numbers),
        cmocka_unit_test(each_integer_type_keeps_to_its_range),
        cmocka_unit_test(errors_say_what_and_where),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(a_tree_is_written_sorted_and_exact),
        cmocka_unit_test(doubles_survive_a_round_trip),
        cmocka_unit_test(what_json_cannot_hold_is_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
