// The parts of the dump reader. Everything that they allocate is in the arena.
#pragma once

#include "base/json.h"
#include "call/call.h"

typedef struct {
    Arena *arena;
    Error *error;
} DumpReader;

#define dump_invalid(reader, ...) error_set((reader)->error, ERROR_INVALID, __VA_ARGS__)

// A member that is null counts as missing.
const cJSON *dump_member(const cJSON *object, const char *name);

// Each leaves `value` alone if the member is missing.
bool dump_read_string(DumpReader *reader, const cJSON *object, const char *name,
                      const char **value);
bool dump_read_integer(DumpReader *reader, const cJSON *object, const char *name, int64_t most,
                       int64_t *value);
bool dump_read_flag(DumpReader *reader, const cJSON *object, const char *name, bool *value);

// The runtime writes infinities and NaN as null, which is read as NaN.
bool dump_real(const cJSON *number, bool narrow, int64_t *bits);

bool dump_read_tensor(DumpReader *reader, const cJSON *json, size_t slot, Tensor *tensor);
bool dump_read_attribute(DumpReader *reader, const cJSON *json, Attribute *attribute);
