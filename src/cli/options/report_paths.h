// Keeps --report from overwriting a package, a signature, an installed file or an input.
#pragma once

#include "cli/options/options.h"

// For any command, before it starts. Fails with ERROR_USAGE.
bool report_paths_check(const Options *options, Error *error);
// For a call that is refused: takes away the earlier reports that it would have replaced.
void report_paths_withdraw(const Options *options);
