// What the unit tests share: cmocka with the headers that it needs first, and a few assertions.
#pragma once

#include "base/file.h"
#include "formats/dump/dump.h"

#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

// JSON without the backslashes.
#define JSON(...) #__VA_ARGS__

#define assert_contains(text, part)                      \
    do {                                                 \
        if (!strstr(text, part))                         \
            fail_msg("\"%s\" lacks \"%s\"", text, part); \
    } while (0)

// For what the next lines rely on. Analyzers cannot see that cmocka's failures never return.
#define insist(condition)               \
    do {                                \
        if (!(condition)) {             \
            fail_msg("%s", #condition); \
            abort();                    \
        }                               \
    } while (0)

// Also frees the string.
static inline void assert_owned_equal(char *string, const char *expected) {
    assert_string_equal(string, expected);
    free(string);
}

// A call of the type Op, with these other members.
static inline Call call_with(const char *members) {
    Call call;
    Error error;
    char *dump = string_format("{\"op_type\": \"Op\", %s}", members);
    if (!dump_parse(dump, strlen(dump), &call, NULL, &error))
        fail_msg("%s: %s", dump, error.message);
    free(dump);
    return call;
}

// The members of a call with one attribute and no tensor.
#define ATTRIBUTE(dtype, ...) \
    "\"inputs\": [], \"attrs\": [{\"dtype\": \"" dtype "\", \"value\": " #__VA_ARGS__ "}]"

static inline int scratch_enter(void **state) {
    const char *parent = getenv("TMPDIR");
    char *folder = path_join(parent ? parent : "/tmp", "op_compiler_unit_XXXXXX");
    *state = folder;
    return !mkdtemp(folder) || chdir(folder) != 0;
}

static inline int scratch_leave(void **state) {
    int status = chdir("/");
    tree_remove(*state);
    free(*state);
    return status;
}

#define TEST(name) static void name(__attribute__((unused)) void **state)
// Runs a test in an empty working folder.
#define scratch_unit_test(name) cmocka_unit_test_setup_teardown(name, scratch_enter, scratch_leave)
