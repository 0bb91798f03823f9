// Compiles installed kernels again with opc's debug options. Only CANN has such a build.
#pragma once

#include "backend/backend.h"
#include "backend/cann/debug/kernel.h"

typedef struct {
    Strings words; // the debug options
    Toolkit toolkit;
    Installation installation;
} DebugCompiler;

// Takes the values of -v and -d. Free the compiler whether or not this succeeds, and never move it.
bool debug_compiler_open(DebugCompiler *compiler, const char *chip, const char *config,
                         Error *error);
// Runs opc in the attempt's folder, where it leaves what it dumps. Thread-safe.
bool debug_compiler_run(const DebugCompiler *compiler, const InstalledKernel *kernel,
                        Attempt *attempt, Error *error);
void debug_compiler_free(DebugCompiler *compiler);
