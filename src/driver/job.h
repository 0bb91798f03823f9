// One job of a build: found in the cache, or compiled and stored. Thread-safe across jobs.
#pragma once

#include "driver/build.h"

// Settles the job with an entry of the cache. Returns false if that is of no use.
bool job_adopt(Build *build, Job *job, const Text *entry);
// Compiles the job, unless another process that shares the cache gets there first.
PoolResult job_run(Build *build, Job *job, PoolTurn turn);
