// One launch, as those who watch it see it.
#pragma once

#include "base/map.h"
#include "call/call.h"
#include "runtime/team.h"

typedef struct {
    const Call *call;
    const char *name; // the program's for it, or else the type
    void *const *args;
    const TeamWork *work;
    const char *binary; // the static kernel's file, or NULL
    uint32_t block_count;
    bool is_static;
    bool in_graph;       // its name may then be several, joined with `+`
    bool starts_graph;   // the first call of a graph's launch
    bool has_step;       // the program has numbered it
    const Map *modules;  // the path of each name's, or NULL
    const char *scope;   // the module that holds those, or NULL
    uint64_t stream;     // the number of the runtime within the process
    uint64_t step, task; // from 0; tasks count through all steps
    int64_t start, end;  // in nanoseconds since 1970
} Launch;

// Whether `word` is the launch's name or type. A graph's fused call also answers to the name of
// each member, and to its type without `Fused`; and a call answers to each module that holds it.
bool launch_is(const Launch *launch, const char *word);
// The same for a shell pattern.
bool launch_is_like(const Launch *launch, const char *pattern);
// Replaces `path` with that of the first member's module.
void launch_find_module(const Launch *launch, Text *path);
// Adds the name, with the module wherever that changes: `mlp.fc/addmm+mlp.act/mul+tanh+/add`.
void launch_add_title(const Launch *launch, Text *title);
