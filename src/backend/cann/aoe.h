// aoe, the toolkit's tuner, which compiles on device 0 and must have it to itself.
//
// The vendor runs it once for all dumps. Here each kernel has a run of its own, so that each result
// is cached and each failure is local.
#pragma once

#include "backend/backend.h"

typedef struct {
    char *program;
    const char *mode; // for --op_tune_mode
} Aoe;

// Waits for the device, runs aoe in the attempt's folder, and fills the attempt.
bool aoe_run(const Aoe *aoe, const Call *call, const char *name, Attempt *attempt, Error *error);
