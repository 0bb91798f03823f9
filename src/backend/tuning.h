// What passes between the driver and a backend that searches for faster kernels itself.
#pragma once

#include "backend/kernel_cache.h"
#include "cache/history.h"
#include "formats/dump/use.h"
#include "jobs/pool.h"
#include "jobs/scratch.h"

typedef struct {
    double usual_seconds, tuned_seconds; // both 0 if the kernel was never timed
} TuningGain;

typedef struct {
    Request request;
    double weight;        // its time in a profile, or 0 to go by the backend's estimate
    GraphUse use;         // zeroed unless its dumps are a graph's
    TuningGain gain;      // the result
    CompileEffort effort; // of compiling the chosen kernel, if the search did that
} TuningSubject;

struct Tuning {
    ARRAY(TuningSubject) subjects;
    double seconds;   // the budget
    size_t threads;   // that will run the kernels
    bool only_cached; // take earlier choices, and search for none
    const KernelCache *kernels;
    Scratch *scratch;
    PoolLimits limits;
};
