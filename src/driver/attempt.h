// What the static and the debug build do alike after running a compiler.
#pragma once

#include "backend/backend.h"

// Whether a failed attempt deserves another, with nothing beside it. If so, tells the user.
bool attempt_earns_retry(const Attempt *attempt, const char *subject, const Error *failure);
// Adds the command and what it printed.
void attempt_write_log(const Attempt *attempt, const char *program, bool failed, Text *log);
