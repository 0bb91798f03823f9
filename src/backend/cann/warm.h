// --warm-opc: decides for each compile whether it is forked, and whether to believe the result.
//
// No forked kernel is kept until a few have been compiled both ways and agreed. That verdict is a
// local note for each toolchain. Whatever goes wrong with a fork, the outcome is a fresh process's.
//
// The fork comes before opc reads its arguments, since the operators that it imports later fix the
// core count. So there are two more guards:
//
//     the launcher  must run opc_tool/opc.py or asc_opc_tool/opc.py with $HI_PYTHON, pass its
//                   arguments unchanged, and give two runs the same environment
//     the imports   must come before a guarded `main`, leave one thread and no child process, and
//                   not include the operators
//
// If a fresh process succeeds where a fork failed, forking stops for the run.
#pragma once

#include "backend/cann/opc.h"

typedef struct WarmOpc WarmOpc;

// Starts nothing yet. The backend and the toolkit are borrowed; `scratch` is the run's folder.
WarmOpc *warm_opc_open(const Backend *backend, const Toolkit *toolkit, const char *scratch);
// As opc_run. Thread-safe.
bool warm_opc_run(WarmOpc *warm, const OpcJob *job, Attempt *attempt, Error *error);
// Takes NULL.
void warm_opc_close(WarmOpc *warm);
// Says why the option has no effect.
void warm_opc_decline(const char *reason);
