// The dynamic path: a call lowered at run time, for the kernels that are built into the library.
#pragma once

#include "ops/lowering.h"
#include "runtime/fallback_table.h"

typedef struct {
    Lowering lowering;
    FallbackKernel **kernels; // one for each part
} Fallback;

// The best level that this machine runs and the fallback was built for, or NULL.
const Target *fallback_level(void);

// The target must be one that this machine runs. The call need not outlive this function.
// Free the fallback whether or not this succeeds.
bool fallback_prepare(Fallback *fallback, const Call *call, const Target *target,
                      const Settings *choices, Error *error);
// As a static kernel, with the lowering's block count and scratch size.
int fallback_run(const Fallback *fallback, void *const args[], void *scratch, uint32_t block);
void fallback_free(Fallback *fallback);
