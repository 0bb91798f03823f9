#include "timing/race.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "ops/abi.h"
#include "timing/crew.h"

#include <dlfcn.h>
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

// A shorter sample is mostly the clock's own cost, so the kernel is repeated.
#define SHORTEST_SAMPLE 400e-6
// A kernel that takes this many times as long as the first racer, and a little more, has hung.
#define PATIENCE_FACTOR 10
#define PATIENCE_SECONDS 0.2

enum { MOST_REPEATS = 1 << 20, MOST_PASSES = 8 };
enum { FEWEST_RETRIES = 12 }; // of disturbed laps

typedef struct {
    Racer racer;
    bool out;
    StaticKernel *kernel;
    uint32_t blocks_run;
    size_t repeats;
} Lane;

// Shared with the child.
typedef struct {
    size_t current;  // whose kernel is running, and so is to blame for a crash
    double patience; // processor seconds for one sample; 0 while that is not known
    bool finished;
    Error fault; // why the first lane is out, if it is
    Lane lanes[];
} Track;

// SIGPROF ends the process after this much more processor time; 0 is never.
static void set_watchdog(double seconds) {
    struct timeval time = {(time_t)seconds, (suseconds_t)(fmod(seconds, 1) * 1e6)};
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = time}, NULL);
}

static size_t turns_of(size_t blocks, size_t threads) {
    return (blocks + threads - 1) / threads;
}

// A sample is the first blocks: scattered ones would touch far more pages, and other ones for each
// tiling. It has as many for each thread.
static bool load_lane(Lane *lane, const Race *race) {
    const Racer *racer = &lane->racer;
    void *library = dlopen(racer->path, RTLD_NOW | RTLD_LOCAL);
    lane->kernel = library ? (StaticKernel *)dlsym(library, racer->symbol) : NULL;

    size_t threads = MAX(race->threads, 1);
    size_t blocks = (size_t)MAX(ceil(MIN(race->share, 1) * racer->block_count), 1);
    lane->blocks_run = (uint32_t)MIN(turns_of(blocks, threads) * threads, racer->block_count);
    return lane->kernel;
}

static bool is_sampled(const Lane *lane) {
    return lane->blocks_run < lane->racer.block_count;
}

// Runs each block once, on fresh tensors. A sample gains the last block, where the tails are.
static bool compute(Lane *lane, const Race *race, const WorkloadFrame *frame) {
    frame_reset(frame);
    void *scratch = aligned_alloc(64, (lane->racer.scratch_size / 64 + 1) * 64);
    bool ok = scratch && load_lane(lane, race);
    for (uint32_t block = 0; ok && block < lane->blocks_run; block++)
        ok = lane->kernel(frame->args, scratch, block) == 0;
    if (ok && is_sampled(lane))
        ok = lane->kernel(frame->args, scratch, lane->racer.block_count - 1) == 0;
    free(scratch);
    return ok;
}

// NULL if it is out.
static Lane *enter_lane(Track *track, size_t index) {
    track->current = index;
    set_watchdog(track->patience);
    return track->lanes[index].out ? NULL : &track->lanes[index];
}

// Leaves in only the lanes whose results agree with the first one's.
static void qualify(Track *track, size_t count, const Race *race, const WorkloadFrame *reference,
                    const WorkloadFrame *trial) {
    double start = clock_thread_seconds();
    if (!compute(track->lanes, race, reference)) {
        const char *refusal = dlerror();
        if (refusal)
            error_set(&track->fault, ERROR_FAILED, "%s", refusal);
        _exit(1);
    }
    track->patience = PATIENCE_SECONDS + PATIENCE_FACTOR * (clock_thread_seconds() - start);
    for (size_t i = 1; i < count; i++) {
        Lane *lane = enter_lane(track, i);
        if (lane)
            lane->out =
                !compute(lane, race, trial) ||
                !frames_agree(reference, trial, is_sampled(track->lanes) || is_sampled(lane));
    }
}

static int run_block(const void *lane, void *const args[], void *scratch, uint32_t block) {
    return ((const Lane *)lane)->kernel(args, scratch, block);
}

// Sets `seconds` to the time of one launch of the blocks that are run. A lap that proves too short
// is run again with more launches.
static LapOutcome run_lap(Lane *lane, Crew *crew, Stage *stage, double *seconds) {
    TeamWork work = {.run_block = run_block,
                     .kernel = lane,
                     .block_count = lane->blocks_run,
                     .scratch_size = lane->racer.scratch_size};
    for (;;) {
        LapOutcome outcome = crew_time(crew, &work, stage, lane->repeats, seconds);
        lane->out = outcome == LAP_REFUSED;
        if (lane->out || *seconds * (double)lane->repeats >= SHORTEST_SAMPLE ||
            lane->repeats == MOST_REPEATS)
            return outcome;
        lane->repeats = (size_t)MIN(ceil(1.25 * SHORTEST_SAMPLE / *seconds), MOST_REPEATS);
    }
}

// Brings the pages in.
static void warm_up(Lane *lane, Crew *crew, Stage *stage) {
    double seconds;
    lane->repeats = 1;
    run_lap(lane, crew, stage, &seconds);
}

// The timing of a race.
typedef struct {
    Crew crew;
    Stage stage;
    size_t laps, disturbed; // so far; the first counts only those that were timed
    double seconds;         // of those
} Heat;

// Lowers the lane's time for the round, if this lap is faster. Fails if most laps are disturbed.
static bool time_lap(Lane *lane, size_t round, Heat *heat) {
    double seconds;
    while (run_lap(lane, &heat->crew, &heat->stage, &seconds) == LAP_DISTURBED)
        if (++heat->disturbed > MAX(heat->laps, FEWEST_RETRIES))
            return false;
    if (lane->out)
        return true;
    heat->laps++;
    heat->seconds += seconds * (double)lane->repeats;

    Racer *racer = &lane->racer;
    racer->threads = crew_size(&heat->crew);
    seconds *= (double)turns_of(racer->block_count, racer->threads) /
               (double)turns_of(lane->blocks_run, racer->threads);
    racer->seconds[round] = MIN(racer->seconds[round], seconds);
    return true;
}

// A lap of each lane for each round. Every other round runs backwards.
static bool run_pass(Track *track, size_t count, size_t rounds, Heat *heat) {
    for (size_t round = 0; round < rounds; round++) {
        for (size_t i = 0; i < count; i++) {
            Lane *lane = enter_lane(track, round % 2 ? count - 1 - i : i);
            if (lane && !time_lap(lane, round, heat))
                return false;
        }
    }
    return true;
}

// Other programs only ever add time, and in bursts. So a round keeps the least of laps that lie far
// apart, one from each pass.
static bool run_passes(Track *track, size_t count, const Race *race, Heat *heat) {
    for (size_t i = 0; i < count; i++) {
        Lane *lane = enter_lane(track, i);
        if (!lane)
            continue;
        warm_up(lane, &heat->crew, &heat->stage);
        for (size_t round = 0; round < race->rounds; round++)
            lane->racer.seconds[round] = INFINITY;
    }

    heat->seconds = 0;
    for (int passes = 1; run_pass(track, count, race->rounds, heat); passes++)
        if (passes == MOST_PASSES || heat->seconds / passes * (passes + 1) > race->seconds)
            return true;
    return false;
}

static _Noreturn void time_lanes(Track *track, size_t count, const Race *race,
                                 const WorkloadFrame *frame) {
    track->current = 0;
    set_watchdog(0);
    Heat heat = {.stage = stage_make(frame, race->ring, race->cold_inputs)};
    crew_start(&heat.crew, MAX(race->threads, 1));
    // The watchdog counts the time of all threads, those that spin too.
    track->patience *= (double)crew_size(&heat.crew);
    while (!run_passes(track, count, race, &heat))
        crew_dismiss(&heat.crew);
    track->finished = true;
    _exit(0);
}

// A kernel's fault is to end the child in silence, whatever the parent does with that signal.
static void detach_child(void) {
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGPROF};
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        signal(fatal[i], SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
}

static void run_child(Track *track, size_t count, const Race *race) {
    detach_child();
    WorkloadFrame reference, trial;
    track->current = 0;
    if (!frame_make(&reference, race->workload, &track->fault) ||
        !frame_make(&trial, race->workload, &track->fault))
        _exit(1);
    qualify(track, count, race, &reference, &trial);
    frame_free(&reference);
    time_lanes(track, count, race, &trial);
}

// Resident bytes, less the files: an input's pattern counts there once for each time it repeats.
static uint64_t private_memory(pid_t process) {
    char *path = string_format("/proc/%d/statm", (int)process);
    Text content = {0};
    Error ignored;
    unsigned long resident = 0, shared = 0;
    bool known = file_read(path, 4096, &content, &ignored) &&
                 sscanf(text_string(&content), "%*u %lu %lu", &resident, &shared) == 2;
    text_free(&content);
    free(path);
    return known && resident > shared ? (resident - shared) * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
}

// Returns whether the race may go on.
static bool await_child(pid_t child, const Race *race) {
    uint64_t inherited = private_memory(getpid());
    while (waitpid(child, NULL, WNOHANG) == 0) {
        bool late = interrupt_pending() || clock_seconds() > race->deadline;
        if (late || private_memory(child) > inherited + race->most_memory) {
            kill(child, SIGKILL);
            TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
            return !late;
        }
        clock_sleep(0.004);
    }
    return true;
}

bool race_run(const Race *race, Racer *racers, size_t count, Error *error) {
    size_t size = sizeof(Track) + count * sizeof(Lane);
    Track *track = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < count; i++)
        racers[i].timed = false;
    if (track == MAP_FAILED)
        return error_system(error, "cannot map memory");
    for (size_t i = 0; i < count; i++)
        track->lanes[i].racer = racers[i];
    error_set(&track->fault, ERROR_FAILED,
              "the kernel crashed, refused its data, or ran out of memory");

    while (!track->finished && !track->lanes->out) {
        pid_t child = fork();
        if (child == 0)
            run_child(track, count, race);
        if (child < 0) {
            error_system(&track->fault, "cannot start a process");
            track->lanes->out = true;
        }
        if (child < 0 || !await_child(child, race))
            break;
        if (!track->finished)
            track->lanes[MIN(track->current, count - 1)].out = true;
    }
    for (size_t i = 0; track->finished && !track->lanes->out && i < count; i++) {
        racers[i] = track->lanes[i].racer;
        racers[i].timed = !track->lanes[i].out;
    }

    bool ran = !track->lanes->out;
    if (!ran)
        *error = track->fault;
    munmap(track, size);
    return ran;
}

static int by_value(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double quantile(double *values, size_t count, double share) {
    array_sort(values, count, sizeof *values, by_value);
    return values[(size_t)(share * (double)(count - 1))];
}
