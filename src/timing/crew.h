// Times a kernel's launches on the runtime's own team of threads, kept awake as in a graph.
//
// One thread is timed by its processor time, which other programs hardly disturb. Several have to
// be timed by the wall clock, so a time counts only if each had a processor throughout.
#pragma once

#include "runtime/team.h"
#include "timing/stage.h"

typedef struct {
    Team team;
    TeamShift shift;
} Crew;

typedef enum {
    LAP_TIMED,
    LAP_DISTURBED, // a thread had to wait for a processor
    LAP_REFUSED,   // the kernel returned an error, or its scratch could not be had
} LapOutcome;

// For a process that is about to end, since it is never stopped. The crew must not move.
void crew_start(Crew *crew, size_t threads);
size_t crew_size(const Crew *crew);
// Leaves the calling thread to work alone.
void crew_dismiss(Crew *crew);
// Sets `seconds` to the mean of so many launches.
LapOutcome crew_time(Crew *crew, const TeamWork *work, Stage *stage, size_t launches,
                     double *seconds);
