#include "base/units.h"
#include "checks.h"

TEST(quantities_are_short) {
    assert_owned_equal(string_format("%s|%s|%s", units_size(999).text, units_size(3 << 19).text,
                                     units_size(UINT64_MAX).text),
                       "999 B|1.5 MiB|16.0 EiB");
    assert_owned_equal(string_format("%s|%s|%s", units_duration(0).text, units_duration(0.34).text,
                                     units_duration(150).text),
                       "0 s|340 ms|2.5 min");
    assert_owned_equal(
        string_format("%s|%s", units_count(1, "dump").text, units_count(0, "dump").text),
        "1 dump|0 dumps");
}

TEST(sizes_parse_as_people_type_them) {
    static const char *const same[] = {"1572864", "1572864B", "1536k", "1.5M", "1.5MiB", "1.5mb"};
    static const char *const bad[] = {"", "M", "-1", "1Q", "1MM", "0x10", "inf", "1e30", "1,5G"};
    uint64_t bytes;
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        assert_true(units_parse_size(same[i], &bytes));
        assert_int_equal(bytes, 3 << 19);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(units_parse_size(bad[i], &bytes));
}

TEST(durations_parse_as_people_type_them) {
    static const char *const same[] = {"302400", "302400s", "5040m", "84h", "3.5d", ".5w"};
    static const char *const bad[] = {"", ".", "-1", "1y", "1ms", "nan", "1e308w"};
    double seconds;
    for (size_t i = 0; i < COUNT_OF(same); i++)
        assert_true(units_parse_duration(same[i], &seconds) && seconds == 302400);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(units_parse_duration(bad[i], &seconds));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantities_are_short),
        cmocka_unit_test(sizes_parse_as_people_type_them),
        cmocka_unit_test(durations_parse_as_people_type_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
