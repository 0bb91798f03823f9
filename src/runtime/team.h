// The threads that share the blocks of a launch, each with its own scratch.
//
// Each is dealt a run of blocks, the same at every launch, so that their data stays in its cache.
// One that has finished takes blocks from the far ends of the others' runs.
#pragma once

#include "base/error.h"
#include "runtime/float_mode.h"
#include "runtime/turn.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SCRATCH_ALIGNMENT = 64 };

typedef struct {
    int (*run_block)(const void *kernel, void *const args[], void *scratch, uint32_t block);
    const void *kernel;
    uint32_t block_count;
    size_t scratch_size;
} TeamWork;

typedef struct Team Team;

typedef struct {
    uint32_t first, end;
} BlockRange;

// Keeps what different threads write out of one pair of cache lines.
typedef char Gap[128];

typedef struct {
    _Atomic BlockRange unclaimed;
    const TeamWork *work; // of the launch that dealt those blocks
    void *const *args;    // likewise
    FloatMode float_mode; // likewise
    uint32_t sharers;     // likewise: how many members were dealt any
    atomic_bool asleep;
    sem_t alarm;

    Team *team;
    pthread_t thread;
    FloatMode own_mode; // that its thread is in
    void *scratch;      // not yet aligned
    size_t scratch_size;
    void *next_scratch; // within team_reserve
    Gap gap;
} TeamMember;

struct Team {
    TeamMember *members; // the first stands for whichever thread is launching
    size_t member_count;
    size_t worker_count; // the members after the first that have a thread
    bool forked;         // the workers stayed in the parent, and the next launch starts others
    atomic_uint started; // workers
    atomic_bool stopping;
    Gap gap;

    Turn turn;                  // of the one launch that has the team
    atomic_size_t on_shift;     // so many members, from the first, do not go to sleep
    _Atomic double awake_until; // nor does any before this time
    atomic_uint unfinished;     // blocks
    atomic_bool refused;
};

// `count` includes the launching thread. There may be fewer, if the system has no more.
void team_start(Team *team, size_t count);
// Also takes a team that is all zeros.
void team_stop(Team *team);
// Allocates the work's scratch now, so that team_run need not.
bool team_reserve(Team *team, const TeamWork *work, Error *error);

// The first waits for the launch that has the team.
void team_before_fork(Team *team);
void team_after_fork(Team *team, bool in_child);

// Runs every block in the caller's floating-point mode, and returns whether all returned 0.
// Any number of threads may call it at once.
bool team_run(Team *team, const TeamWork *work, void *const args[]);

// Works that follow each other, as a graph's do. The shift takes the team when it first has blocks
// to share and finds it free, and keeps it awake to the end. Until then it works alone.
typedef struct {
    Team *team;
    size_t threads;      // the most to use, the caller's among them
    void *scratch;       // the caller's own, aligned
    size_t scratch_size; // a work that needs more waits for the team
    bool has_team;
    double since;  // when it took the team
    size_t widest; // the most threads that any of its works could use
} TeamShift;

// As team_run.
bool team_shift_run(TeamShift *shift, const TeamWork *work, void *const args[]);
// Lets the team go. The shift may then start again.
void team_shift_end(TeamShift *shift);
