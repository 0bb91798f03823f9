#include "checks.h"

TEST(text_grows_and_stays_terminated) {
    Text text = {0};
    assert_string_equal(text_string(&text), "");
    for (int width = 1; width <= 300; width++) {
        text_format(&text, "%*d", width, 7);
        assert_int_equal(strlen(text.bytes), width * (width + 1) / 2);
    }
    text_truncate(&text, 3);
    text_add(&text, "!");
    assert_owned_equal(text_release(&text), "7 7!");
    assert_int_equal(text.size, 0);
}

TEST(only_well_formed_utf8_has_a_length) {
    static const char *const good[] = {"a", "é", "算", "\xf4\x8f\xbf\xbf"};
    static const char *const bad[] = {
        "\x80",     "\xc0\xaf",         "\xe0\x9f\xbf",    "\xed\xa0\x80",
        "\xe7\xae", "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80"};
    for (size_t i = 0; i < COUNT_OF(good); i++)
        assert_int_equal(utf8_length(good[i]), i + 1);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(utf8_length(bad[i]), 0);
}

TEST(printable_text_has_no_control_or_stray_byte) {
    Text text = {0};
    text_add_printable(&text, "é\n\x1b[\x7f\xc2\x9b\xff");
    assert_owned_equal(text_release(&text), "é\\x0a\\x1b[\\x7f\\xc2\\x9b\\xff");
}

TEST(ends_of_strings) {
    assert_string_equal(string_trim((char[]){" \t a b\r\n"}), "a b");
    assert_string_equal(string_trim((char[]){"  "}), "");
    assert_true(string_ends_with("a.run", ".run") && string_starts_with("a.run", "a."));
    assert_false(string_ends_with("run", ".run") || string_starts_with("a", "a."));
}

TEST(the_nearest_word_must_be_near) {
    static const char *const words[] = {"strict", "count", "output"};
    assert_string_equal(string_nearest("strcit", words, 3), "strict");
    assert_string_equal(string_nearest("OUPUT", words, 3), "output");
    assert_null(string_nearest("verbose", words, 3));
}

TEST(strings_split_sort_and_join) {
    Strings strings = {0};
    Text joined = {0};
    strings_split(&strings, ",b, c,,a ", ", ");
    strings_sort(&strings);
    assert_null(strings.items[3]);
    assert_true(strings_contain(&strings, "c") && !strings_contain(&strings, ""));
    strings_join(&strings, "+", &joined);
    assert_owned_equal(text_release(&joined), "a+b+c");
    strings_free(&strings);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_grows_and_stays_terminated),
        cmocka_unit_test(only_well_formed_utf8_has_a_length),
        cmocka_unit_test(printable_text_has_no_control_or_stray_byte),
        cmocka_unit_test(ends_of_strings),
        cmocka_unit_test(the_nearest_word_must_be_near),
        cmocka_unit_test(strings_split_sort_and_join),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
