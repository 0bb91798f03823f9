#include "checks.h"
#include "formats/index.h"

static Error error;

TEST(an_index_survives_a_round_trip_with_each_types_dependencies_merged) {
    const int64_t numbers[] = {2, 1, 2, INT64_MAX};
    KernelLaunch launch = {"kernel_d0", 2, INDEX_MOST_BLOCKS, {numbers + 3, 1}};
    IndexEntry entries[] = {
        {"Add", "Add/1", "/dl=0", "p/a.o", launch, {numbers, 1}},
        {"Add", "Add/2", "", "p/b.o", launch, {numbers + 1, 2}},
        {"Mul", "Mul/1", "", "p/c.o", launch},
    };
    Text text = {0}, again = {0};
    Index index;
    index_write(&(Index){{entries, 3}}, &text);
    assert_true(index_parse(text.bytes, text.size, &index, &error));
    assert_int_equal(index.entries.count, 3);
    assert_string_equal(index.entries.items[0].platform, "/dl=0");
    assert_true(integers_equal(index.entries.items[0].value_dependent, (Integers){numbers + 1, 2}));
    assert_int_equal(index.entries.items[2].value_dependent.count, 0);
    assert_true(integers_equal(index.entries.items[2].launch.workspace, launch.workspace));
    index_write(&index, &again);
    assert_owned_equal(text_release(&again), text.bytes);
    text_free(&text);
    index_free(&index);
}

TEST(entries_that_the_runtime_would_skip_are_counted) {
    // clang-format off
    const char json[] = JSON({"Add": {"staticList": [null, {"simplifiedKey": "a"},
        {"simplifiedKey": "b", "binPath": "b.o", "coreType": 1,
         "binDesc": {"kernelName": "b", "blockDim": 1}}]}});
    // clang-format on
    Index index;
    assert_true(index_parse(json, strlen(json), &index, &error));
    assert_true(index.entries.count == 1 && index.unusable_count == 2);
    assert_string_equal(index.entries.items[0].key, "b");
    index_free(&index);
}

TEST(a_wrong_file_is_named) {
    static const char *const contents[] = {"", "[]", "{\"Add\": {}}"};
    for (size_t i = 0; i < COUNT_OF(contents); i++) {
        Index index;
        assert_true(file_write(INDEX_FILE, contents[i], strlen(contents[i]), &error));
        assert_false(index_load(INDEX_FILE, &index, &error));
        assert_contains(error.message, INDEX_FILE);
        index_free(&index);
    }
}

static bool launch_parse(const char *core_type, int blocks, Arena *arena, KernelLaunch *launch) {
    char *json = string_format("{\"kernelName\": \"k\", \"coreType\": \"%s\", \"blockDim\": %d, "
                               "\"workspace\": {\"size\": [64]}}",
                               core_type, blocks);
    bool ok = kernel_launch_parse(json, strlen(json), arena, launch, &error);
    free(json);
    return ok;
}

TEST(a_kernels_json_must_allow_a_launch) {
    Arena arena = {0};
    KernelLaunch launch;
    assert_true(launch_parse("VectorCore", 40, &arena, &launch));
    assert_true(launch.core_type == 2 && launch.block_count == 40);
    assert_true(integers_equal(launch.workspace, (Integers){(int64_t[]){64}, 1}));
    assert_false(launch_parse("MIX", INDEX_MOST_BLOCKS + 1, &arena, &launch));
    assert_contains(error.message, "blockDim");
    assert_false(launch_parse("Gpu", 1, &arena, &launch));
    assert_contains(error.message, "Gpu");
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_index_survives_a_round_trip_with_each_types_dependencies_merged),
        cmocka_unit_test(entries_that_the_runtime_would_skip_are_counted),
        scratch_unit_test(a_wrong_file_is_named),
        cmocka_unit_test(a_kernels_json_must_allow_a_launch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
