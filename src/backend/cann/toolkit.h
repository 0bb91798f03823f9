// The installed CANN toolkit, as the environment of its set_env.sh describes it.
#pragma once

#include "base/text.h"

#include <stdint.h>

// For comparing: CANN 8.1 is TOOLKIT_RELEASE(8, 1).
#define TOOLKIT_RELEASE(major, minor) ((major)*100 + (minor))

typedef struct {
    char *root, *opp; // absolute
    char *opc;
    char *chip;                       // as the platform file spells it: Ascend910B3
    char *soc;                        // its short name in lower case: ascend910b
    char *chip_file;                  // that platform file
    char *version;                    // the `Version` of version.info
    char *version_line;               // the line of that file which the vendor's packages carry
    int64_t cube_cores, vector_cores; // of the whole chip; 0 if not stated
    int release;                      // 0 if it is not stated
} Toolkit;

// Fails with ERROR_USAGE or ERROR_MACHINE. Free the toolkit whether or not this succeeds.
bool toolkit_find(Toolkit *toolkit, const char *chip, Error *error);
void toolkit_free(Toolkit *toolkit);
// The `Version` that the folder `opp` states, else the environment's toolkit, else NULL. It needs
// no compiler, and `opp` may be NULL. The caller frees the result.
char *toolkit_stated_version(const char *opp);
// A copy of the path, with `<toolkit>` for a leading root, which differs between machines.
char *toolkit_portable_path(const Toolkit *toolkit, const char *path);
