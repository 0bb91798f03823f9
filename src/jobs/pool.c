#include "jobs/pool.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/parallel.h"

#include <stdatomic.h>

typedef struct {
    PoolTask *task;
    void *context;
    size_t count;
    atomic_size_t next;
} Pool;

static void work(void *context) {
    Pool *pool = context;
    for (size_t index; !interrupt_pending() && (index = pool->next++) < pool->count;)
        pool->task(pool->context, index);
}

void pool_run(const PoolLimits *limits, size_t count, PoolTask *task, void *context) {
    Pool pool = {task, context, count};
    parallel_run(MIN(limits->ceiling, count), work, &pool);
}
