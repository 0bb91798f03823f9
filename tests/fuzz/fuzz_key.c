// Any text can stand as a key in an index, and is then taken apart and compared with a real call.
#include "analysis/drift/difference.h"
#include "analysis/drift/key_prose.h"
#include "analysis/drift/nearest.h"
#include "call/key.h"
#include "formats/dump/dump.h"
#include "fuzz.h"

#define TENSOR "{\"dtype\":\"int32\",\"format\":\"ND\",\"shape\":[2]"

static const char dump[] =
    "{\"op_type\":\"Op\",\"inputs\":[" TENSOR ",\"is_view\":true,\"stride\":[1],\"offset\":0},null,"
    "[" TENSOR "}," TENSOR "}]," TENSOR ",\"value_depend\":true,\"const_data\":[1,-1]}],"
    "\"outputs\":[" TENSOR "}],\"attrs\":[{\"dtype\":\"str\",\"value\":\"ab\"},"
    "{\"dtype\":\"float\",\"value\":0.5},{\"dtype\":\"list_bool\",\"value\":[true]}],"
    "\"deterministic_level\":0,\"platform_info\":{\"cube_core_cnt\":20,\"vector_core_cnt\":40}}";

static void compare(const Call *call, const char *key, BaselineEntry *kernel) {
    Baseline baseline = {.entries = {kernel, 1}};
    Nearest nearest;
    Text details = {0}, cause = {0};
    nearest_make(&nearest, &baseline, (const bool[]){false}, 1);
    nearest_find(&nearest, call, key);
    difference_describe(call, key, kernel, &details, &cause);
    REQUIRE(details.size > 0 && cause.size > 0);
    text_free(&cause);
    text_free(&details);
    nearest_free(&nearest);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static Call call;
    static Text key;
    Error error;
    REQUIRE(key.size > 0 || (dump_parse(dump, sizeof dump - 1, &call, NULL, &error) &&
                             key_write(&call, 0, &key, &error)));
    Text stored = {0}, result = {0};
    text_append(&stored, bytes, size);
    key_bytes(text_string(&stored), &result);
    key_describe(text_string(&stored), &result);
    compare(&call, key.bytes,
            &(BaselineEntry){"Op", text_string(&stored), text_string(&stored), ""});
    text_free(&result);
    text_free(&stored);
    return 0;
}
