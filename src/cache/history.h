// How long compiles took and how much memory they needed, by any name. It outlives the kernels
// themselves, so it still serves when a new toolchain has everything compiled again.
#pragma once

#include "base/map.h"
#include "cache/local.h"

typedef struct {
    double seconds;
    uint64_t peak_memory;
} CompileEffort;

typedef struct {
    uint64_t name; // hashed
    CompileEffort effort;
} HistoryRecord;

typedef struct {
    Cache *cache;
    Digest key;
    Text stored; // records, the newest last
    Map by_name;
    ARRAY(HistoryRecord) added;
} History;

// `subject` keeps the histories of different compilers apart.
void history_open(History *history, Cache *cache, const char *subject);
// Zero if it is not known.
CompileEffort history_find(const History *history, const char *name);
void history_add(History *history, const char *name, CompileEffort effort);
// Saves what was added.
void history_close(History *history);
