// Writing JSON straight into text, with no tree in between. Integers are exact, doubles survive a
// round trip in any locale, and the result is valid UTF-8 whatever the strings hold.
//
// Each function takes the member's name, or NULL within an array and at the top.
#pragma once

#include "base/json.h"
#include "base/text.h"

typedef struct {
    Text *text;
    bool compact; // one line, instead of an indent of 2
    int depth;
    bool follows; // the next value has an elder sibling
} JsonWriter;

void json_open_object(JsonWriter *writer, const char *name);
void json_close_object(JsonWriter *writer);
void json_open_array(JsonWriter *writer, const char *name);
void json_close_array(JsonWriter *writer);

// A NULL string, an infinity and a NaN become null.
void json_write_string(JsonWriter *writer, const char *name, const char *value);
void json_write_double(JsonWriter *writer, const char *name, double value);
void json_write_integer(JsonWriter *writer, const char *name, int64_t value);
void json_write_unsigned(JsonWriter *writer, const char *name, uint64_t value);
void json_write_bool(JsonWriter *writer, const char *name, bool value);
void json_write_integers(JsonWriter *writer, const char *name, const int64_t *values, size_t count);
void json_write_strings(JsonWriter *writer, const char *name, const Strings *strings);
// Text that is JSON already.
void json_write_raw(JsonWriter *writer, const char *name, const char *json);
// A parsed value, with the members of each object sorted by name.
void json_write_tree(JsonWriter *writer, const char *name, const cJSON *value);
