// Reading JSON: cJSON, with exact 64-bit integers, limits, and errors that point at the place.
#pragma once

#include "base/error.h"

#include <cjson/cJSON.h>
#include <stdint.h>

enum { JSON_DEEPEST = 32 };

// Takes UTF-8, with or without a BOM. Free the result with cJSON_Delete.
cJSON *json_parse(const char *bytes, size_t size, Error *error);
// A value of two bytes takes 80 in the tree, so a limit on the size alone bounds memory badly.
cJSON *json_parse_bounded(const char *bytes, size_t size, size_t most_values, Error *error);
// As json_parse, for a file of at most `limit` bytes, which the error then names.
cJSON *json_load(const char *path, size_t limit, Error *error);

// NULL if `object` is NULL, is no object, or lacks the member.
const cJSON *json_member(const cJSON *object, const char *name);
const char *json_string_member(const cJSON *object, const char *name);
// NULL if `value` is NULL or no string.
const char *json_string(const cJSON *value);

// False unless the value is a whole number within the type's range.
bool json_integer(const cJSON *value, int64_t *integer);
bool json_unsigned(const cJSON *value, uint64_t *integer);
