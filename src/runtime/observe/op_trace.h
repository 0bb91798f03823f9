// Times each distinct kernel alone, just before its first launch, as `bench` would: on one thread,
// with warm caches. It runs on copies of the launch's tensors, so the program's are only read.
#pragma once

#include "runtime/observe/launch.h"

// Empty when zeroed.
typedef struct {
    char *folder; // NULL until a kernel is timed
    Map timed;    // by kernel and call
    uint64_t device;
} OpTrace;

// Writes the kernel's OpBasicInfo.csv below `parent`, unless it has one.
bool op_trace_add(OpTrace *trace, const Launch *launch, const char *parent, Error *error);
// Leaves it ready for a new folder.
void op_trace_free(OpTrace *trace);
