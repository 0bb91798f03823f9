// What the static and the debug build do alike after running a compiler.
#pragma once

#include "backend/backend.h"
#include "jobs/pool.h"

// What follows a failed attempt; `subject` names it for the user. POOL_FAILED is the kernel's own
// failure. With POOL_STOP the machine has failed even a compiler that ran alone, and `fault` says
// so.
PoolVerdict attempt_judge(const Attempt *attempt, PoolTurn turn, const char *subject,
                          const Error *failure, Error *fault);
// Adds the command and what it printed.
void attempt_write_log(const Attempt *attempt, const char *program, bool failed, Text *log);
