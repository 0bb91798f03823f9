// The threads that share the blocks of a launch, each with its own scratch.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int (*run_block)(const void *kernel, void *const args[], void *scratch, uint32_t block);
    const void *kernel;
    uint32_t block_count;
    size_t scratch_size;
} Work;

typedef struct Team Team;

typedef struct {
    Team *team;
    pthread_t thread;
    void *scratch;
} Member;

struct Team {
    Member *members; // the first stands for whichever thread is launching
    size_t member_count;
    size_t scratch_size;
    pthread_mutex_t turn; // held by the one launch that has the team

    const Work *work;
    void *const *args;
    atomic_uint unclaimed, unfinished; // blocks
    atomic_bool refused;

    pthread_mutex_t bed;
    pthread_cond_t alarm;
    atomic_uint started, sleepers;
    atomic_bool stopping;
};

// `count` includes the launching thread. There may be fewer, if the system has no more.
void team_start(Team *team, size_t count);
void team_stop(Team *team);
// Allocates now, so that team_run need not.
void team_reserve(Team *team, size_t scratch_size);
// Returns whether every block returned 0. Any number of threads may call it at once.
bool team_run(Team *team, const Work *work, void *const args[]);
