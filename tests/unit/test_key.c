#include "call/key.h"
#include "checks.h"

#include <inttypes.h>

#define ONE "\"shape\": [1], \"format\": \"ND\", "
#define INPUT(members) "\"inputs\": [{" members "}]"
#define BYTE "{" ONE "\"dtype\": \"int8\"}"
#define VIEW(...) INPUT(ONE "\"dtype\": \"int8\", " #__VA_ARGS__)
#define CONSTANT(dtype, ...) \
    INPUT(ONE "\"value_depend\": true, \"dtype\": \"" dtype "\", \"const_data\": " #__VA_ARGS__)
#define MODE(mode) "\"inputs\": [], \"impl_mode\": \"" mode "\""
#define PLATFORM                                                                                  \
    "\"platform_info\": {\"cube_core_cnt\": 24, \"vector_core_cnt\": 48, \"pcie_through_flag\": " \
    "true}"
#define START "Op/d=0,p=0"

// The key, or else the error.
static char *key_of(const char *members, unsigned spelling) {
    Call call = call_with(members);
    Text key = {0};
    Error error;
    char *result =
        string_copy(key_write(&call, spelling, &key, &error) ? key.bytes : error.message);
    text_free(&key);
    call_free(&call);
    return result;
}

#define assert_key(members, key) assert_owned_equal(key_of(members, 0), key)

static void assert_no_key(const char *members, const char *cause) {
    char *message = key_of(members, 0);
    assert_contains(message, cause);
    free(message);
}

TEST(modes) {
    assert_key(MODE("high_performance") ", \"deterministic\": \"true\"", "Op/d=1,p=1");
    assert_key(MODE("high_precision") ", \"deterministic\": \"false\"", "Op/d=0,p=2");
    assert_key(MODE("keep_fp16"), START);
    assert_key(MODE("") "," PLATFORM, START);
    assert_owned_equal(key_of(MODE("") "," PLATFORM, KEY_PCIE_THROUGH), START ",pt=1");
    assert_owned_equal(key_of(MODE(""), KEY_PCIE_THROUGH), START);
}

TEST(slots) {
    assert_key("\"outputs\": [" BYTE "], \"inputs\": [null]", START "/_/2,2,(1)");
    assert_key("\"inputs\": [[" BYTE ", null, " BYTE "], []]", START "/2,2,(1);_;2,2,(1)/");
    assert_key("\"inputs\": [null], \"attrs\": []", START "/_/");
}

TEST(dtypes_formats_and_dims) {
    assert_key(INPUT("\"dtype\": \"bf16\", \"format\": \"NCL\", \"shape\": [0, 255, 4294967296]"),
               START "/1b,2f,(0,ff,100000000)");
    assert_key(INPUT("\"dtype\": 42, \"format\": \"NCHW\", \"shape\": []"), START "/2a,0,()");
    assert_key(VIEW("sub_format" : 65539, "c0_format" : 21), START "/2,5000302,(1)");
}

TEST(views) {
    assert_key(VIEW("is_view" : true, "stride" : [26], "offset" : 16), START "/2,2,(1),(1a),10");
    assert_key(VIEW("is_view" : true, "offset" : 0), START "/2,2,(1),(),0");
    assert_key(VIEW("is_view" : false), START "/2,2,(1),(),_");
    assert_key(VIEW("stride" : [1], "offset" : 0), START "/2,2,(1)");
}

TEST(constants_have_their_own_width) {
    assert_key(CONSTANT("int8", [ -128, 5 ]), START "/2,2,(1),[80,5]");
    assert_key(CONSTANT("int16", [-2]), START "/6,2,(1),[fffe]");
    assert_key(CONSTANT("int32", [-1]), START "/3,2,(1),[ffffffff]");
    assert_key(CONSTANT("int64", [9223372036854775807]), START "/9,2,(1),[7fffffffffffffff]");
    assert_key(CONSTANT("uint64", [18446744073709551614]), START "/a,2,(1),[fffffffffffffffe]");
    assert_key(CONSTANT("float", [ 0, -0.0 ]), START "/0,2,(1),[00000000,80000000]");
    assert_key(CONSTANT("double", [2]), START "/b,2,(1),[4000000000000000]");
}

TEST(attributes) {
    assert_key(ATTRIBUTE("bool", true), START "/1");
    assert_key(ATTRIBUTE("int32", -2), START "/fffffffffffffffe");
    assert_key(ATTRIBUTE("data_type", 27), START "/1b");
    assert_key(ATTRIBUTE("float", 0.8), START "/3f4ccccd");
    assert_key(ATTRIBUTE("double", 0), START "/0000000000000000");
    assert_key(ATTRIBUTE("str", "NCHW"), START "/5748434e");
    assert_key(ATTRIBUTE("string", "\té"), START "/a9c309");
    assert_key(ATTRIBUTE("string", ""), START "/");
    assert_key(ATTRIBUTE("listBool", [ true, false ]), START "/[1,0]");
    assert_key(ATTRIBUTE("list_float", [ 1, 0 ]), START "/[3f800000,00000000]");
    assert_key(ATTRIBUTE("listDouble", [1]), START "/[3ff0000000000000]");
    assert_key(ATTRIBUTE("list_int", null), START "/[]");
    assert_key(ATTRIBUTE("list_list_int", [ [ 1, 10 ], [], [3] ]), START "/[[1,a],[],[3]]");
}

TEST(lost_values_give_no_key) {
    assert_no_key(ATTRIBUTE("float", null), "no key can match");
    assert_no_key(CONSTANT("int64", "NULL"), "no key can match");
    assert_no_key(CONSTANT("float16", [1]), "const_data of float16");
}

TEST(the_runtimes_other_spellings) {
    static const struct {
        unsigned spelling;
        const char *members, *key;
    } cases[] = {
        {KEY_LIST_SHARES_TYPE, "\"inputs\": [[" BYTE "," BYTE "]]", START "/2,2,(1),(1)"},
        {KEY_STRING_TERMINATED, ATTRIBUTE("str", "12345678"), START "/3837363534333231,0"},
        {KEY_STRING_TERMINATED, ATTRIBUTE("str", "1"), START "/31"},
        {KEY_EMPTY_STRING_WORD, ATTRIBUTE("str", ""), START "/0"},
        {KEY_EVERY_IMPL_MODE, MODE("keep_fp16"), "Op/d=0/7"},
        {KEY_NO_FALSE_VIEW,
         VIEW("is_view"
              : false),
         START "/2,2,(1)"},
        {KEY_NO_STRIDES,
         VIEW("is_view"
              : true, "offset" : 1),
         START "/2,2,(1)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_owned_equal(key_of(cases[i].members, cases[i].spelling), cases[i].key);
}

TEST(the_platform_follows_in_decimal) {
    Call call = call_with(MODE("") ", \"deterministic_level\": 2, " PLATFORM);
    Text suffix = {0};
    key_add_platform(&call, true, &suffix);
    assert_owned_equal(text_release(&suffix), "/dl=2/platform_24_48/sk");
    KeyPlatform own = key_platform_of(&call);
    assert_true(key_platforms_agree(own, key_platform_parse("/platform_24_48")));
    assert_true(key_platforms_agree(own, key_platform_parse("")));
    assert_false(key_platforms_agree(own, key_platform_parse("/dl=1/platform_24_48")));
    assert_false(key_platforms_agree(own, key_platform_parse("/dl=2/platform_24_40")));
    call_free(&call);
}

// The type, then each little-endian word in hex.
static char *words_of(const char *key) {
    Text bytes = {0}, words = {0};
    size_t at = strcspn(key, "/");
    key_bytes(key, &bytes);
    text_append(&words, bytes.bytes, at);
    for (; at < bytes.size; at += 8) {
        uint64_t word = 0;
        for (size_t i = 8; i-- > 0;)
            word = word << 8 | (unsigned char)bytes.bytes[at + i];
        text_format(&words, " %" PRIx64, word);
    }
    assert_int_equal(at, bytes.size);
    text_free(&bytes);
    return text_release(&words);
}

TEST(stored_keys_become_words) {
    assert_owned_equal(words_of("Add_1"), "Add_1");
    assert_owned_equal(words_of("Op/d=12,p=3_,pt=0"), "Op 1 2 0");
    assert_owned_equal(words_of("Op//__(00a);[1F2]/"), "Op 5f 5f a 1 2");
    assert_owned_equal(words_of("Op//ab1000000000000002"), "Op 1000000000000002 ab");
    assert_owned_equal(
        words_of("DynamicQuant/d=0,p=1/1b,2,(60,1000),(),0/_/_/2,2,(60,1000),(),0/0,2,(60),(),0/2"),
        "DynamicQuant 0 1 1b 2 60 1000 0 5f 5f 2 2 60 1000 0 0 2 60 0 2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(modes),
        cmocka_unit_test(slots),
        cmocka_unit_test(dtypes_formats_and_dims),
        cmocka_unit_test(views),
        cmocka_unit_test(constants_have_their_own_width),
        cmocka_unit_test(attributes),
        cmocka_unit_test(lost_values_give_no_key),
        cmocka_unit_test(the_runtimes_other_spellings),
        cmocka_unit_test(the_platform_follows_in_decimal),
        cmocka_unit_test(stored_keys_become_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
