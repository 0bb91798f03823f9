// The system's C compiler, as the host backend drives it.
#pragma once

#include "base/process.h"
#include "cache/fingerprint.h"
#include "ops/lowering.h"

typedef struct {
    const Target *target;
    Strings words; // $CC, with the program as an absolute path
    Text banner;   // what it prints for -v
    char *version; // the line of that which names it
} Compiler;

// Takes $CC, else `cc`, else for another machine's level Debian's cross compiler.
// Free the compiler whether or not this succeeds.
bool compiler_find(Compiler *compiler, const Target *target, Error *error);
void compiler_free(Compiler *compiler);

// Writes the kernel families into an existing folder.
bool compiler_write_headers(const char *folder, Error *error);
// Adds the compiler, its flags and environment, and the kernel families.
void compiler_fingerprint(const Compiler *compiler, Fingerprint *fingerprint);

typedef struct {
    const char *source;
    bool needs_libm;
    // From `folder` to where compiler_write_headers wrote. Relative, since gcc copies a header's
    // path into its assembly without escaping it.
    const char *headers;
    const char *folder; // an empty one, for this compilation alone
    double timeout;
} Compilation;

// The name of the shared object in the compilation's folder.
#define COMPILER_OUTPUT "kernel.so"

// Fills `command` and `result` for the caller to log and free.
bool compiler_run(const Compiler *compiler, const Compilation *compilation, Command *command,
                  ProcessResult *result, Error *error);
