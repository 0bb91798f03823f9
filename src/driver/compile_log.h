// The vendor's `<PKG>_compile_log/`: a log for each job, and summary.txt with the failures.
// A rebuild has no summary, but all the files that its compiler left.
#pragma once

#include "driver/build.h"
#include "driver/destination.h"

// Also replaces the logs of an earlier build of that name.
bool compile_log_write(const Build *build, const Destination *destination, Error *error);
// Removes the logs of an earlier build of that name, and nothing else.
void compile_log_clear(const Build *build, const Destination *destination);
