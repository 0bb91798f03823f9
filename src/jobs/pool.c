#include "jobs/pool.h"

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/units.h"
#include "jobs/resources.h"

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>

// Seconds for which a reading of free memory is trusted.
#define READING_LIFE 0.25

// Seconds for a shortage to pass, when there is no narrower pool to try.
#define RESPITE 0.1

// Descriptors that one task may hold at once, and that the rest of the program needs.
enum { FILES_PER_TASK = 4, FILES_RESERVED = 16 };

typedef struct {
    ARRAY(PoolTurn) turns;
    size_t next;
} Queue;

typedef struct {
    PoolTask *task;
    void *context;
    uint64_t budget;
    const char *budget_source;
    size_t width; // the workers that this round asks for

    pthread_mutex_t mutex; // for the rest
    pthread_cond_t changed;
    Queue waiting, loners;
    size_t running;
    size_t workers;        // that this round got
    bool starved, stopped; // either ends the round
    uint64_t known_peak;
    uint64_t assumed_peak; // 0 once a compiler has run to its end
    uint64_t free_now;     // other programs, such as the other ranks' builds, take memory too
    double read_at;
} Pool;

// One explanation is enough for a whole run, whatever the number of pools.
static bool is_first_explanation(void) {
    static atomic_flag given = ATOMIC_FLAG_INIT;
    return !atomic_flag_test_and_set(&given);
}

static bool is_empty(const Queue *queue) {
    return queue->next == queue->turns.count;
}

static uint64_t memory_left(const Resources *resources) {
    return MIN(resources->free_memory, resources->cgroup_memory);
}

static bool has_room(Pool *pool) {
    if (pool->running == 0)
        return true;
    if (clock_seconds() - pool->read_at > READING_LIFE) {
        Resources resources = resources_read("");
        pool->free_now = memory_left(&resources);
        pool->read_at = clock_seconds();
    }
    uint64_t peak = MAX(pool->known_peak, pool->assumed_peak);
    bool measured = peak == pool->known_peak;
    bool within_budget = pool->running < pool->budget / MAX(peak, 1);
    if (within_budget && pool->free_now >= peak)
        return true;
    if (is_first_explanation())
        log_note("running %zu at a time%s, fewer than -j: each compiler %s %s, and %s is %s",
                 pool->running, measured ? "" : " at first", measured ? "takes up to" : "may take",
                 units_size(peak).text, within_budget ? "free memory" : pool->budget_source,
                 units_size(within_budget ? pool->free_now : pool->budget).text);
    return false;
}

static Queue *ready_queue(Pool *pool) {
    if (!is_empty(&pool->waiting))
        return has_room(pool) ? &pool->waiting : NULL;
    return pool->width == 1 && !is_empty(&pool->loners) ? &pool->loners : NULL;
}

// Returns false when there will be nothing more to do in this round.
static bool take_turn(Pool *pool, PoolTurn *turn) {
    while (!interrupt_pending() && !pool->starved && !pool->stopped) {
        Queue *queue = ready_queue(pool);
        if (queue) {
            *turn = queue->turns.items[queue->next++];
            pool->running++;
            // Each worker that finds room wakes one more.
            pthread_cond_signal(&pool->changed);
            return true;
        }
        if (pool->running == 0)
            break;
        pthread_cond_wait(&pool->changed, &pool->mutex);
    }
    pthread_cond_broadcast(&pool->changed);
    return false;
}

static void put_back(Pool *pool, PoolTurn turn) {
    assert(!turn.alone && pool->waiting.next > 0);
    if (pool->width == 1)
        turn = (PoolTurn){turn.index, true, true};
    pool->waiting.turns.items[--pool->waiting.next] = turn;
    pool->starved = true;
}

static void finish_turn(Pool *pool, PoolTurn turn, PoolResult result) {
    pool->running--;
    if (result.verdict == POOL_DONE && result.peak_memory > 0)
        pool->assumed_peak = 0;
    pool->known_peak = MAX(pool->known_peak, result.peak_memory);

    if (result.verdict == POOL_LATER)
        ARRAY_PUSH(&pool->waiting.turns, (PoolTurn){turn.index, .postponed = true});
    if (result.verdict == POOL_AGAIN_ALONE)
        ARRAY_PUSH(&pool->loners.turns, (PoolTurn){turn.index, true, true});
    if (result.verdict == POOL_STARVED)
        put_back(pool, turn);
    if (result.verdict == POOL_STOP)
        pool->stopped = true;
}

static void work(void *context) {
    Pool *pool = context;
    PoolTurn turn;
    pthread_mutex_lock(&pool->mutex);
    pool->workers++;
    while (take_turn(pool, &turn)) {
        pthread_mutex_unlock(&pool->mutex);
        PoolResult result = pool->task(pool->context, turn);
        pthread_mutex_lock(&pool->mutex);
        finish_turn(pool, turn, result);
    }
    pthread_mutex_unlock(&pool->mutex);
}

// Threads count against the limits on processes and address space too, so a narrower pool is a new
// round with fewer of them. Returns whether another round is needed.
static bool run_round(Pool *pool) {
    pool->workers = 0;
    pool->starved = false;
    parallel_run(pool->width, work, pool);
    if (pool->stopped || interrupt_pending())
        return false;

    if (!pool->starved) {
        pool->width = 1;
        return !is_empty(&pool->loners);
    }
    if (pool->width == 1) {
        clock_sleep(RESPITE);
        return true;
    }
    pool->width = MAX(pool->workers / 2, 1);
    log_note("the machine ran short; running at most %zu at a time", pool->width);
    return true;
}

static void set_budget(Pool *pool, uint64_t max_memory, const Resources *resources) {
    pool->budget = pool->free_now = memory_left(resources);
    pool->budget_source =
        pool->budget < resources->free_memory ? "what the cgroup's limit leaves" : "free memory";
    if (max_memory > 0 && max_memory <= pool->budget) {
        pool->budget = max_memory;
        pool->budget_source = "--max-memory";
    }
}

static size_t count_workers(size_t wanted, const Resources *resources) {
    struct rlimit files;
    size_t by_files = SIZE_MAX;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        by_files = MAX((files.rlim_cur - MIN(files.rlim_cur, FILES_RESERVED)) / FILES_PER_TASK, 1);
    size_t most = MIN(by_files, resources->cgroup_cpus);
    if (most < wanted && is_first_explanation())
        log_note("running %zu at a time, fewer than -j, because of %s", most,
                 most == by_files ? "the limit on open files" : "the cgroup's CPU quota");
    return MIN(most, wanted);
}

void pool_run(const PoolLimits *limits, size_t count, PoolTask *task, void *context) {
    if (count == 0)
        return;
    Resources resources = resources_read("");
    Pool pool = {task,
                 context,
                 .mutex = PTHREAD_MUTEX_INITIALIZER,
                 .changed = PTHREAD_COND_INITIALIZER,
                 .known_peak = limits->known_peak,
                 .assumed_peak = limits->assumed_peak,
                 .read_at = clock_seconds()};
    set_budget(&pool, limits->max_memory, &resources);
    for (size_t index = 0; index < count; index++)
        ARRAY_PUSH(&pool.waiting.turns, (PoolTurn){index});
    pool.width = count_workers(MIN(limits->ceiling, count), &resources);
    while (run_round(&pool))
        continue;
    free(pool.waiting.turns.items);
    free(pool.loners.turns.items);
}
