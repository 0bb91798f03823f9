#include "backend/host/race.h"

#include "base/clock.h"
#include "base/interrupt.h"
#include "ops/abi.h"

#include <dlfcn.h>
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

// A shorter sample is mostly the clock's own cost, so the kernel is repeated.
#define SHORTEST_SAMPLE 400e-6

typedef struct {
    Racer racer;
    bool out;
    StaticKernel *kernel;
    void *scratch;
    uint32_t blocks_run;
    size_t repeats;
} Lane;

// Shared with the child.
typedef struct {
    size_t current; // whose kernel is running, and so is to blame for a crash
    bool finished;
    Lane lanes[];
} Track;

// Unlike the wall clock, this stands still while other programs have the processor.
static double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// Returns the seconds for one pass over the blocks that are run, or -1 for bad data.
static double run_lane(const Lane *lane, const Frame *frame, size_t repeats) {
    int status = 0;
    uint32_t stride = lane->racer.block_count / lane->blocks_run;
    double start = thread_seconds();
    for (size_t repeat = 0; repeat < repeats; repeat++)
        for (uint32_t i = 0; i < lane->blocks_run; i++)
            status |= lane->kernel(frame->args, lane->scratch, i * stride);
    return status == 0 ? MAX(thread_seconds() - start, 1e-9) / (double)repeats : -1;
}

static bool load_lane(Lane *lane, double share) {
    const Racer *racer = &lane->racer;
    void *library = dlopen(racer->path, RTLD_NOW | RTLD_LOCAL);
    lane->kernel = library ? (StaticKernel *)dlsym(library, racer->symbol) : NULL;
    lane->scratch = aligned_alloc(64, (racer->scratch_size / 64 + 1) * 64);
    lane->blocks_run = (uint32_t)MAX(ceil(MIN(share, 1) * racer->block_count), 1);
    return lane->kernel && lane->scratch;
}

// The first lane's results stay in `reference`.
static bool qualify(Lane *lane, const Race *race, const Frame *reference, const Frame *frame) {
    frame_reset(frame);
    if (!load_lane(lane, race->share) || run_lane(lane, frame, 1) < 0 ||
        (frame != reference && !frames_agree(reference, frame, race->share < 1)))
        return false;
    lane->repeats = 1;
    while (run_lane(lane, frame, lane->repeats) * (double)lane->repeats < SHORTEST_SAMPLE &&
           lane->repeats < (1 << 20))
        lane->repeats *= 2;
    return true;
}

static void run_rounds(Track *track, size_t count, const Race *race, const Frame *frame) {
    // Round -1 only brings the pages in. Every other round runs backwards.
    for (int round = -1; round < (int)race->rounds; round++) {
        for (size_t i = 0; i < count; i++) {
            track->current = round % 2 ? count - 1 - i : i;
            Lane *lane = &track->lanes[track->current];
            if (lane->out || (round < 0 && race->share >= 1 && i > 0))
                continue;
            double seconds = run_lane(lane, frame, lane->repeats);
            lane->racer.seconds[MAX(round, 0)] =
                seconds * lane->racer.block_count / lane->blocks_run;
        }
    }
}

static void run_child(Track *track, size_t count, const Race *race) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    Frame reference, trial;
    Error ignored;
    track->current = 0;
    if (!frame_make(&reference, race->workload, &ignored) ||
        !frame_make(&trial, race->workload, &ignored) ||
        !qualify(track->lanes, race, &reference, &reference))
        _exit(1);
    for (track->current = 1; track->current < count; track->current++) {
        Lane *lane = &track->lanes[track->current];
        lane->out = lane->out || !qualify(lane, race, &reference, &trial);
    }
    run_rounds(track, count, race, &trial);
    track->finished = true;
    _exit(0);
}

// Returns whether the child ended by itself.
static bool await_child(pid_t child, double deadline) {
    while (waitpid(child, NULL, WNOHANG) == 0) {
        if (interrupt_pending() || clock_seconds() > deadline) {
            kill(child, SIGKILL);
            TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
            return false;
        }
        clock_sleep(0.002);
    }
    return true;
}

void race_run(const Race *race, Racer *racers, size_t count) {
    size_t size = sizeof(Track) + count * sizeof(Lane);
    Track *track = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < count; i++)
        racers[i].timed = false;
    if (track == MAP_FAILED)
        return;
    for (size_t i = 0; i < count; i++)
        track->lanes[i].racer = racers[i];
    while (!track->finished && !track->lanes->out) {
        pid_t child = fork();
        if (child == 0)
            run_child(track, count, race);
        if (child < 0 || !await_child(child, race->deadline))
            break;
        if (!track->finished)
            track->lanes[MIN(track->current, count - 1)].out = true;
    }
    for (size_t i = 0; track->finished && i < count; i++) {
        racers[i] = track->lanes[i].racer;
        racers[i].timed = !track->lanes[i].out;
    }
    munmap(track, size);
}

static int by_value(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double quantile(double *values, size_t count, double share) {
    array_sort(values, count, sizeof *values, by_value);
    return values[(size_t)(share * (double)(count - 1))];
}
