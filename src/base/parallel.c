#include "base/parallel.h"

#include "base/memory.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/resource.h>
#include <unistd.h>

// Threads take this many indexes at a time, so that they seldom meet at the counter.
enum { STRIDE = 16 };

size_t processor_count(void) {
    cpu_set_t allowed;
    long count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    return (size_t)MAX(count, 1);
}

typedef struct {
    void (*work)(void *context);
    void *context;
} Work;

static void *thread_main(void *argument) {
    const Work *work = argument;
    work->work(work->context);
    return NULL;
}

// Stacks get a quarter of a limited address space, so that the work has the rest.
static size_t most_threads(void) {
    struct rlimit space;
    pthread_attr_t defaults;
    if (getrlimit(RLIMIT_AS, &space) != 0 || pthread_attr_init(&defaults) != 0)
        return SIZE_MAX;
    size_t stack = 0;
    pthread_attr_getstacksize(&defaults, &stack);
    pthread_attr_destroy(&defaults);
    return space.rlim_cur / 4 / MAX(stack, 1) + 1;
}

void parallel_run(size_t count, void (*work)(void *context), void *context) {
    if (count > 1)
        count = MIN(count, most_threads());
    Work shared = {work, context};
    ARRAY(pthread_t) threads = {0};
    pthread_t thread;
    while (threads.count + 1 < count && pthread_create(&thread, NULL, thread_main, &shared) == 0)
        ARRAY_PUSH(&threads, thread);
    work(context);
    for (size_t i = 0; i < threads.count; i++)
        pthread_join(threads.items[i], NULL);
    free(threads.items);
}

typedef struct {
    void (*each)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next;
} Loop;

static void run_loop(void *context) {
    Loop *loop = context;
    for (size_t first; (first = atomic_fetch_add(&loop->next, STRIDE)) < loop->count;)
        for (size_t index = first; index < MIN(first + STRIDE, loop->count); index++)
            loop->each(loop->context, index);
}

void parallel_for(size_t count, size_t threads, void (*each)(void *context, size_t index),
                  void *context) {
    Loop loop = {each, context, count};
    size_t useful = MIN(processor_count(), count / STRIDE + 1);
    parallel_run(MIN(threads, useful), run_loop, &loop);
}
