// manifest.json: what a package says of itself. The vendor's packages have none.
#pragma once

#include "base/json_writer.h"

#define MANIFEST_FILE "manifest.json"

enum { MANIFEST_VERSION = 1, MANIFEST_LARGEST = 1 << 30 };

// A call that the build met, and has no kernel for.
typedef struct {
    const char *key, *platform;
    const char *outcome;
} LeftOut;

typedef struct {
    const char *kind; // "static" or "debug"
    const char *backend, *soc, *device, *toolkit, *mode;
    ARRAY(LeftOut) left_out;
    Strings excluded_types;
    Arena arena;
} Manifest;

void manifest_write(const Manifest *manifest, Text *text);
// Only `excluded_types` and `left_out`, as members of an open object.
void manifest_write_omissions(const Manifest *manifest, JsonWriter *writer);
// Free the manifest whether or not these succeed. Only manifest_load's errors name a file.
// A string that the manifest lacks is empty.
bool manifest_parse(const char *bytes, size_t size, Manifest *manifest, Error *error);
bool manifest_load(const char *path, Manifest *manifest, Error *error);
void manifest_free(Manifest *manifest);
