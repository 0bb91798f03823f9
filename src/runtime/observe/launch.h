// One launch, as those who watch it see it.
#pragma once

#include "call/call.h"

typedef struct {
    const Call *call;
    const char *name; // the program's for it, or else the type
    void *const *args;
    uint32_t block_count;
    bool is_static;
    bool in_graph;       // its name may then be several, joined with `+`
    bool starts_graph;   // the first call of a graph's launch
    uint64_t stream;     // the number of the runtime within the process
    uint64_t step, task; // from 0; tasks count through all steps
    int64_t start, end;  // in nanoseconds since 1970
} Launch;

// Whether `word` is the launch's name or type. A graph's fused call also answers to the name of
// each member, and to its type without `Fused`.
bool launch_is(const Launch *launch, const char *word);
// The same for a shell pattern.
bool launch_is_like(const Launch *launch, const char *pattern);
