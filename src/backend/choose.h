// What the name of a chip or a level means. Only choose.c knows all the backends, and none of them
// knows it.
#pragma once

#include "backend/backend.h"

// Chooses by `soc_version`. Fails with ERROR_USAGE if that backend cannot work here.
Backend *backend_open(const BackendOptions *options, Error *error);

// The rest need no toolchain. A `soc` is the folder of a package's kernels.

// Whether its kernels serve the chip or level that a user names with -v.
bool backend_soc_serves(const char *soc, const char *soc_version);

// Whether builds for a chip or level, as -v names it, leave this type out. NULL stands for any
// chip.
bool backend_skips_type(const char *soc_version, const char *type);

// The version of the CANN toolkit whose operators are in `root`, else of the environment's; NULL if
// neither states one. `root` may be NULL. The caller frees the result.
char *backend_toolkit_version(const char *root);

// What a runtime compares to find a call's kernel.
typedef enum {
    MATCH_KEY_BYTES, // key_bytes() and the platform, as CANN's does
    MATCH_KEY_TEXT,  // the key's text alone, as libstatic_kernel does
} KeyMatching;

KeyMatching backend_soc_matching(const char *soc);
