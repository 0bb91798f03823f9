// Carries out a plan's jobs, and keeps their kernels until they are packed.
#pragma once

#include "driver/plan.h"
#include "jobs/pool.h"
#include "jobs/scratch.h"

typedef struct {
    PoolLimits limits;
    double timeout;
} BuildOptions;

typedef struct {
    Plan *plan;
    Backend *backend;
    BuildOptions options;
    Scratch scratch;
    Spool spool;
} Build;

// A job that fails costs only itself. This fails if no job could work, or on an interrupt.
// Free the build whether or not it succeeds.
bool build_run(Build *build, Plan *plan, Backend *backend, const BuildOptions *options,
               Error *error);
void build_free(Build *build);
