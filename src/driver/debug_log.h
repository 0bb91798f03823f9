// `<PKG>_compile_log/` of a debug build: each kernel's log, and all the files that opc left.
#pragma once

#include "driver/debug_build.h"

// Holds the attempt's log until it is written. Thread-safe.
void debug_log_note(DebugBuild *build, DebugJob *job, const Attempt *attempt);
// Replaces what an earlier run left there.
bool debug_log_write(const DebugBuild *build, const Destination *destination, Error *error);
void debug_log_clear(const Destination *destination);
