// Dumps: the .json files in which CANN's runtime records one operator call each.
#pragma once

#include "base/json_writer.h"
#include "call/call.h"
#include "formats/dump/use.h"

enum { DUMP_LARGEST = 16 << 20, DUMP_MOST_VALUES = 500000 };

enum { RAN_STATIC = 1, RAN_DYNAMIC = 2 };

// What a dump says beside its call. None of it reaches a compiler.
typedef struct {
    bool tune_only;       // `tune_mode` keeps the call out of static builds
    unsigned ran;         // from `bin_type`: the kinds of kernel that served the call
    const char *bin_info; // the path of the kernel that ran, or NULL; in the call's arena
    GraphUse use;
} DumpNotes;

// On failure there is nothing to free. Errors name no file.
bool dump_parse(const char *bytes, size_t size, Call *call, DumpNotes *notes, Error *error);

// The canonical dump of a call. `notes` may be NULL.
void dump_write(const Call *call, const DumpNotes *notes, Text *text);

// The same, as the members of an open object.
void dump_write_members(JsonWriter *writer, const Call *call, const DumpNotes *notes);

// The words that differ between a dump and the input of opc.
typedef struct {
    const char *float32, *param_type, *const_data, *origin_shape, *origin_format;
} DumpDialect;

extern const DumpDialect dump_dialect;

// Writes the members `attrs`, `inputs` and `outputs` into an open object.
void dump_write_operands(JsonWriter *writer, const Call *call, const DumpDialect *dialect);
// Writes the members that say how to compile: determinism, `extra_params`, and `impl_mode`
// unless it is NULL.
void dump_write_modes(JsonWriter *writer, const Call *call);
