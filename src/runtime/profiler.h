// Writes a `JOB*` folder as launches happen:
//
//     op_summary_<time>.csv   a row for each launch, in msprof's columns     (task_trace)
//     step_trace_<time>.csv   a row for each step                            (training_trace)
//     trace_<time>.json       both as trace events, which Perfetto opens
#pragma once

#include "runtime/launch.h"
#include "runtime/profiler_options.h"

#include <stdio.h>

// In nanoseconds; 0 for what has not happened.
typedef struct {
    uint64_t number;
    int64_t start, forward_start, backward_end, end;
} StepTimes;

typedef struct {
    ProfilerOptions options;
    char *folder;
    FILE *tasks, *steps, *trace;    // the first two may be NULL
    bool saw_forward, saw_backward; // whether each point was ever launched
    uint64_t device, stream;
    int64_t origin; // of the trace's times, which a double could not hold since 1970
    int64_t previous_end;
    StepTimes step;
} Profiler;

// Close the profiler whether or not this succeeds.
bool profiler_open(Profiler *profiler, Error *error);
void profiler_record(Profiler *profiler, const Launch *launch);
// Fails if anything could not be written.
bool profiler_close(Profiler *profiler, Error *error);
