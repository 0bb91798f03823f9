// Carries out a plan's jobs, and keeps their kernels until they are packed.
#pragma once

#include "backend/kernel_cache.h"
#include "driver/plan.h"
#include "jobs/pool.h"
#include "jobs/scratch.h"

#include <pthread.h>

typedef struct {
    size_t jobs;         // -j
    uint64_t max_memory; // 0 for no limit of the user's
    double timeout;      // for one compiler
    bool dry_run;        // only find out which jobs are cached
    double tune_seconds;
    size_t run_threads; // that tuning is for; 0 for this machine's processors
} BuildOptions;

typedef struct {
    Plan *plan;
    Backend *backend;
    BuildOptions options;
    KernelCache kernels;
    bool prepared; // the backend is ready to compile
    ToolchainWatch watch;
    Error fault; // of the machine, which stopped the build; its kind is 0 if there was none
    Scratch scratch;
    Spool spool;
    Arena launches;
    pthread_mutex_t launches_lock;
} Build;

// A job that fails for a reason of its own costs only itself. This fails for a fault of the machine
// that a narrower pool does not cure, a toolchain that changes, or an interrupt.
// Free the build whether or not it succeeds.
bool build_run(Build *build, Plan *plan, Backend *backend, Tiers *tiers,
               const BuildOptions *options, Error *error);
void build_free(Build *build);
