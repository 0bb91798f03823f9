// manifest.json: what a package says of itself. The vendor's packages have none.
#pragma once

#include "base/text.h"

#define MANIFEST_FILE "manifest.json"

enum { MANIFEST_VERSION = 1 };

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
void manifest_free(Manifest *manifest);
