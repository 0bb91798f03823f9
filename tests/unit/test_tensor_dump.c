#include "checks.h"
#include "formats/tensor/dump.h"
#include "formats/tensor/npy.h"

static Error error;

static const int64_t two[] = {2};
static const StoredTensor pair = {DTYPE_FLOAT, FORMAT_ND, {two, 1}, .size = 8};
static const TensorDump relu = {"relu/0", 77, &pair, &pair, 1, 1};
static const float payloads[] = {1, -2, 1, 0};

// One output of two bytes, then one input of one.
static const char legacy[] = "\x0a\x03"
                             "1.0"
                             "\x1a\x0b\x08\x04\x1a\x03\x0a\x01\x02\x2a\x02yz"
                             "\x22\x05\x08\x04\x22\x01x";
enum { LEGACY_FIRST_TENSOR_END = 18 };

static const char array[] = "\x93NUMPY\x01\x00\x31\x00"
                            "{'descr':'>u2','fortran_order':True,'shape':(2,)}"
                            "abcd";

static Text written_dump(void) {
    TensorDumpWriter writer;
    Text bytes = {0};
    assert_true(tensor_dump_begin(&writer, "dump", &relu, &error) &&
                tensor_dump_append(&writer, payloads, 3, &error) &&
                tensor_dump_append(&writer, (const char *)payloads + 3, 13, &error) &&
                tensor_dump_finish(&writer, &error) && file_read("dump", 999, &bytes, &error));
    return bytes;
}

static bool is_readable(const char *bytes, size_t size, bool is_array) {
    Arena arena = {0};
    assert_true(file_write("cut", bytes, size, &error));
    bool ok = is_array ? npy_read("cut", &arena, &(StoredTensor){0}, &error)
                       : tensor_dump_read("cut", &arena, &(TensorDump){0}, &error);
    arena_free(&arena);
    if (!ok)
        assert_contains(error.message, "cut: ");
    return ok;
}

TEST(what_is_written_is_read) {
    Text bytes = written_dump();
    Arena arena = {0};
    TensorDump dump;
    assert_true(tensor_dump_read("dump", &arena, &dump, &error));
    assert_string_equal(dump.name, "relu/0");
    assert_int_equal(dump.time, 77);
    assert_true(dump.input_count == 1 && dump.output_count == 1);
    assert_true(dump.outputs->dtype == DTYPE_FLOAT && dump.outputs->format == FORMAT_ND);
    assert_true(integers_equal(dump.outputs->shape, pair.shape));
    assert_memory_equal(bytes.bytes + dump.inputs->position, payloads, 8);
    assert_memory_equal(bytes.bytes + dump.outputs->position, payloads + 2, 8);
    arena_free(&arena);
    text_free(&bytes);
}

TEST(payloads_of_the_wrong_size_leave_no_file) {
    TensorDumpWriter writer;
    assert_true(tensor_dump_begin(&writer, "dump", &relu, &error));
    assert_false(tensor_dump_finish(&writer, &error));
    assert_true(tensor_dump_begin(&writer, "dump", &relu, &error) &&
                tensor_dump_append(&writer, payloads, sizeof payloads, &error));
    assert_false(tensor_dump_append(&writer, payloads, 1, &error));
    Strings names = {0};
    assert_true(folder_list(".", &names, &error));
    assert_int_equal(names.count, 0);
    strings_free(&names);
}

TEST(every_truncation_is_refused) {
    Text bytes = written_dump();
    for (size_t size = 0; size <= bytes.size; size++)
        assert_int_equal(is_readable(bytes.bytes, size, false), size == bytes.size);
    for (size_t size = 0; size < sizeof array; size++)
        assert_int_equal(is_readable(array, size, true), size == sizeof array - 1);
    // A message cut between two fields is still a message.
    for (size_t size = 0; size < sizeof legacy; size++)
        assert_int_equal(is_readable(legacy, size, false),
                         size == sizeof legacy - 1 || size == LEGACY_FIRST_TENSOR_END);
    text_free(&bytes);
}

static void flip_every_bit(const char *original, size_t size, bool is_array) {
    Text copy = {0};
    text_append(&copy, original, size);
    for (size_t bit = 0; bit < 8 * size; bit++) {
        uint8_t *byte = (uint8_t *)copy.bytes + bit / 8;
        *byte ^= 1 << bit % 8;
        is_readable(copy.bytes, size, is_array);
        *byte ^= 1 << bit % 8;
    }
    text_free(&copy);
}

TEST(a_flipped_bit_is_read_or_named) {
    Text bytes = written_dump();
    flip_every_bit(bytes.bytes, bytes.size, false);
    flip_every_bit(legacy, sizeof legacy - 1, false);
    flip_every_bit(array, sizeof array - 1, true);
    text_free(&bytes);
}

TEST(types_have_numbers_of_their_own) {
    assert_int_equal(tensor_dump_type_number(DTYPE_INT32), 7);
    assert_int_equal(tensor_dump_type_number(DTYPE_BFLOAT16), 27);
    assert_int_equal(tensor_dump_type_number(DTYPE_INT4), 28);
    assert_int_equal(tensor_dump_dtype(42), DTYPE_UNDEFINED);
    assert_int_equal(tensor_dump_dtype(-1), DTYPE_UNDEFINED);
}

TEST(names_keep_to_their_fields) {
    assert_owned_equal(tensor_dump_file_name("A.B", "a/b c\\d", 1, 2, 3), "A_B.a_b_c_d.1.2.3");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_unit_test(what_is_written_is_read),
        scratch_unit_test(payloads_of_the_wrong_size_leave_no_file),
        scratch_unit_test(every_truncation_is_refused),
        scratch_unit_test(a_flipped_bit_is_read_or_named),
        cmocka_unit_test(types_have_numbers_of_their_own),
        cmocka_unit_test(names_keep_to_their_fields),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
