// --warm-opc: decides for each compile whether it is forked, and whether to believe the result.
//
// No forked kernel is kept until a few have been compiled both ways and agreed. That verdict is a
// local note for each toolchain. Whatever goes wrong with a fork, the outcome is a fresh process's.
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
