#include "timing/crew.h"

#include "base/clock.h"

// Of the wall time, for which each thread must have run.
#define LEAST_PRESENCE 0.9

void crew_start(Crew *crew, size_t threads) {
    team_start(&crew->team, threads);
    crew->shift = (TeamShift){.team = &crew->team, .threads = crew->team.member_count};
}

size_t crew_size(const Crew *crew) {
    return crew->shift.threads;
}

void crew_dismiss(Crew *crew) {
    crew->shift.threads = 1;
}

// The processor time of each of the first members so far.
static void read_clocks(const Crew *crew, size_t count, double *seconds) {
    seconds[0] = clock_thread_seconds();
    for (size_t i = 1; i < count; i++) {
        clockid_t clock;
        bool known = pthread_getcpuclockid(crew->team.members[i].thread, &clock) == 0;
        seconds[i] = known ? clock_read(clock) : 0;
    }
}

static bool launch(Crew *crew, const TeamWork *work, Stage *stage, size_t launches) {
    bool ok = true;
    for (size_t i = 0; i < launches; i++)
        ok &= team_shift_run(&crew->shift, work, stage_next(stage));
    return ok;
}

static LapOutcome time_alone(Crew *crew, const TeamWork *work, Stage *stage, size_t launches,
                             double *seconds) {
    double start = clock_thread_seconds();
    bool ok = launch(crew, work, stage, launches);
    *seconds = clock_thread_seconds() - start;
    return ok ? LAP_TIMED : LAP_REFUSED;
}

static int do_nothing(const void *kernel, void *const args[], void *scratch, uint32_t block) {
    (void)kernel, (void)args, (void)scratch, (void)block;
    return 0;
}

// Returns once the workers have run, or have had ample time to. In a graph they are never asleep.
static void muster(Crew *crew, size_t sharers, double *before, double *after) {
    read_clocks(crew, sharers, before);
    team_shift_run(&crew->shift, &(TeamWork){do_nothing, .block_count = (uint32_t)sharers}, NULL);

    double deadline = clock_seconds() + 1e-3;
    for (size_t awake = 1; awake < sharers && clock_seconds() < deadline;) {
        read_clocks(crew, sharers, after);
        while (awake < sharers && after[awake] > before[awake] + 20e-6)
            awake++;
    }
}

static LapOutcome time_shared(Crew *crew, size_t sharers, const TeamWork *work, Stage *stage,
                              size_t launches, double *seconds) {
    double *before = memory_allocate(2 * sharers, sizeof *before), *after = before + sharers;
    muster(crew, sharers, before, after);

    read_clocks(crew, sharers, before);
    double start = clock_seconds();
    LapOutcome outcome = launch(crew, work, stage, launches) ? LAP_TIMED : LAP_REFUSED;
    *seconds = clock_seconds() - start;
    read_clocks(crew, sharers, after);

    for (size_t i = 0; i < sharers && outcome == LAP_TIMED; i++)
        if (after[i] - before[i] < LEAST_PRESENCE * *seconds)
            outcome = LAP_DISTURBED;
    free(before);
    return outcome;
}

LapOutcome crew_time(Crew *crew, const TeamWork *work, Stage *stage, size_t launches,
                     double *seconds) {
    Error ignored;
    if (!team_reserve(&crew->team, work, &ignored))
        return LAP_REFUSED;

    size_t sharers = MIN(crew_size(crew), work->block_count);
    LapOutcome outcome = sharers == 1 ? time_alone(crew, work, stage, launches, seconds)
                                      : time_shared(crew, sharers, work, stage, launches, seconds);
    team_shift_end(&crew->shift);
    *seconds = MAX(*seconds, 1e-9) / (double)launches;
    return outcome;
}
