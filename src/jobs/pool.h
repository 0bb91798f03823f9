// Runs tasks, each of which starts a compiler, on worker threads.
//
// -j is only a ceiling. A task starts when the memory budget has room for one more compiler of the
// largest size seen so far; one always runs, whatever the budget. Whenever the machine runs short
// of something else, the pool halves.
//
// A compiler's size is the sum over its process tree, and never below the peak of its largest
// process. The caller puts the longest first, and before them the types that have no history.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    size_t ceiling;        // -j
    uint64_t max_memory;   // for all tasks together; 0 leaves it to the machine and the cgroup
    uint64_t assumed_peak; // of one task, until one has been measured
    uint64_t known_peak;   // the largest that earlier runs measured for these tasks
} PoolLimits;

typedef struct {
    size_t index;
    bool postponed; // it has asked for POOL_LATER before, and may not again
    bool alone;     // nothing runs beside it, so it may not ask for any other turn
} PoolTurn;

typedef enum {
    POOL_DONE,
    POOL_FAILED,      // done too, but perhaps before it had grown to its full size
    POOL_LATER,       // after those that have not yet had a turn
    POOL_AGAIN_ALONE, // at the end, with nothing beside it
    POOL_STARVED,     // the machine ran short: again at once, in a narrower pool or else alone
    POOL_STOP,        // no more tasks start
} PoolVerdict;

typedef struct {
    PoolVerdict verdict;
    uint64_t peak_memory; // 0 if it ran no compiler
} PoolResult;

typedef PoolResult PoolTask(void *context, PoolTurn turn);

// Starts the tasks in the order of their indexes, and no more after an interrupt. Says once on
// stderr why fewer than the ceiling run.
void pool_run(const PoolLimits *limits, size_t count, PoolTask *task, void *context);
