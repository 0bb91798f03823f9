// What to profile. PROFILING_OPTIONS has two forms, CANN's older and its newer:
//
//     task_trace:training_trace
//     {"output": "out", "task_trace": "on", "training_trace": "off", "fp_point": "", "bp_point":
//     ""}
//
// `op_trace` stands alone in either, as on Ascend.
// PROFILING_DIR, FP_POINT and BP_POINT give what it does not.
#pragma once

#include "base/error.h"

typedef struct {
    bool tasks, steps;
    bool kernels_alone;                   // op_trace, instead of both
    char *parent;                         // NULL for the working folder
    char *forward_point, *backward_point; // may be NULL
} ProfilerOptions;

// From the environment. Free the options whether or not this succeeds.
bool profiler_options_read(ProfilerOptions *options, Error *error);
void profiler_options_free(ProfilerOptions *options);
