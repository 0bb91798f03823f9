// Writes a `JOB*` folder as launches happen:
//
//     op_summary_<time>.csv   a row for each launch, in msprof's columns     (task_trace)
//     step_trace_<time>.csv   a row for each step                            (training_trace)
//     trace_<time>.json       both as trace events, which Perfetto opens
//
// With op_trace it writes an `OPPROF_*` folder instead.
#pragma once

#include "runtime/observe/launch.h"
#include "runtime/observe/op_trace.h"
#include "runtime/observe/profiler_options.h"
#include "runtime/observe/timeline.h"

// Not a FILE, whose buffer every child that exits would write again.
typedef struct {
    char *path; // NULL unless it is open
    int descriptor;
    size_t size;    // on disk, always of whole rows
    Text unwritten; // whole rows too
} ProfileFile;

enum { PROFILE_TASKS, PROFILE_STEPS, PROFILE_TRACE, PROFILE_FILE_COUNT };

// In nanoseconds; 0 for what has not happened.
typedef struct {
    uint64_t number;
    int64_t start, forward_start, backward_end, end;
} StepTimes;

typedef struct {
    ProfilerOptions options;
    char *parent; // of the folder, absolute
    char *folder; // NULL until there is one
    ProfileFile files[PROFILE_FILE_COUNT];
    bool saw_forward, saw_backward; // whether each point was ever launched
    uint64_t device, stream;
    Timeline timeline;
    int64_t previous_end;
    StepTimes step;
    Text title; // of the latest launch
    OpTrace op_trace;
} Profiler;

// Free the profiler whether or not this succeeds. After any failure, that is all that is left.
bool profiler_open(Profiler *profiler, Error *error);
// Before each launch, for op_trace.
bool profiler_time_alone(Profiler *profiler, const Launch *launch, Error *error);
// After each launch.
bool profiler_record(Profiler *profiler, const Launch *launch, Error *error);
// Writes the last step, and ends the trace.
bool profiler_finish(Profiler *profiler, Error *error);
// Drops the folder and writes no more to it, as a child must. Another launch starts a new one.
void profiler_leave_folder(Profiler *profiler);
void profiler_free(Profiler *profiler);
