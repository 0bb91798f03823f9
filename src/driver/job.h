// One job of a build: found in the cache, or compiled and stored. Thread-safe across jobs.
#pragma once

#include "driver/build.h"

// Returns whether the cache settled the job.
bool job_fetch(Build *build, Job *job);
// Compiles the job, unless another process that shares the cache gets there first.
PoolResult job_run(Build *build, Job *job, PoolTurn turn);
