// Runs tasks, each of which starts compilers, on worker threads.
#pragma once

#include <stddef.h>

typedef struct {
    size_t ceiling; // -j
} PoolLimits;

typedef void PoolTask(void *context, size_t index);

// Starts the tasks in the order of their indexes, and no more after an interrupt.
void pool_run(const PoolLimits *limits, size_t count, PoolTask *task, void *context);
