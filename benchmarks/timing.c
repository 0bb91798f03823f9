// The timing loops of host_kernels.py, in C so that Python's overhead is not counted.
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

// The host kernel ABI. Peers are wrapped in it too, so that one loop times both.
typedef int Kernel(void *const args[], void *scratch, uint32_t block);

// Both return the mean seconds of a launch, or -1 if the kernel fails.
double time_launches(Kernel *kernel, void *const args[], void *scratch, uint32_t blocks,
                     int64_t launches);
double time_threaded_launches(Kernel *kernel, void *const args[], void *const scratches[],
                              uint32_t blocks, int64_t launches, int threads);
// `args` holds the target, the source and their size in bytes as an int64_t.
int move_bytes(void *const args[], void *scratch, uint32_t block);

static double seconds_now(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// By the thread's own time, which other programs disturb less than the wall clock's.
double time_launches(Kernel *kernel, void *const args[], void *scratch, uint32_t blocks,
                     int64_t launches) {
    double start = seconds_now(CLOCK_THREAD_CPUTIME_ID);
    for (int64_t i = 0; i < launches; i++)
        for (uint32_t block = 0; block < blocks; block++)
            if (kernel(args, scratch, block) != 0)
                return -1;
    return (seconds_now(CLOCK_THREAD_CPUTIME_ID) - start) / (double)launches;
}

// Threads that take the blocks of all launches in turn. A launch starts when the last has ended.
typedef struct {
    Kernel *kernel;
    void *const *args, *const *scratches;
    int64_t blocks, turns;
    atomic_int members;
    atomic_bool started, failed;
    _Alignas(64) _Atomic int64_t taken;
    _Alignas(64) _Atomic int64_t finished;
} Team;

static void *team_work(void *context) {
    Team *team = context;
    void *scratch = team->scratches[team->members++];
    while (!team->started)
        continue;
    for (int64_t turn; (turn = team->taken++) < team->turns; team->finished++) {
        int64_t block = turn % team->blocks;
        while (team->finished < turn - block)
            continue;
        if (team->kernel(team->args, scratch, (uint32_t)block) != 0)
            team->failed = true;
    }
    return NULL;
}

// By the wall clock, from when all threads are running.
double time_threaded_launches(Kernel *kernel, void *const args[], void *const scratches[],
                              uint32_t blocks, int64_t launches, int threads) {
    Team team = {.kernel = kernel,
                 .args = args,
                 .scratches = scratches,
                 .blocks = blocks,
                 .turns = blocks * launches};
    pthread_t others[threads];
    int count = 0;
    while (count + 1 < threads && count + 1 < team.blocks &&
           pthread_create(&others[count], NULL, team_work, &team) == 0)
        count++;
    while (team.members < count)
        continue;
    double start = seconds_now(CLOCK_MONOTONIC);
    team.started = true;
    team_work(&team);
    while (team.finished < team.turns)
        continue;
    double seconds = seconds_now(CLOCK_MONOTONIC) - start;
    while (count > 0)
        pthread_join(others[--count], NULL);
    return team.failed ? -1 : seconds / (double)launches;
}

int move_bytes(void *const args[], void *scratch, uint32_t block) {
    (void)scratch, (void)block;
    memmove(args[0], args[1], (size_t)((const int64_t *)args[2])[0]);
    return 0;
}
