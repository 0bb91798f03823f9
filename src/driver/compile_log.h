// The vendor's `<PKG>_compile_log/`: a log for each job, and summary.txt with the failures.
#pragma once

#include "driver/build.h"
#include "driver/destination.h"

// Also replaces the logs of an earlier build of that name.
bool compile_log_write(const Build *build, const Destination *destination, Error *error);
// Removes the logs of an earlier build of that name, and nothing else.
void compile_log_clear(const Destination *destination);

// The layout, which the debug build shares. The caller frees the paths.
char *compile_log_folder(const Destination *destination);
char *compile_log_path(const char *folder, const char *job_name, bool failed);
bool compile_log_create(const char *folder, Error *error);
