// Times kernels of one call against each other. That happens in a child process, so a kernel that
// crashes or hangs costs only its place; and in interleaved rounds, so all meet the same noise.
#pragma once

#include "timing/stage.h"

enum { RACE_MOST_ROUNDS = 15 };

typedef struct {
    const char *path, *symbol; // the shared object, and the kernel in it
    uint32_t block_count;
    size_t scratch_size;

    bool timed;                       // it ran, and its results agreed with the first racer's
    size_t threads;                   // that it was timed on, like all the others
    double seconds[RACE_MOST_ROUNDS]; // for all blocks, in each round
} Racer;

typedef struct {
    const Workload *workload;
    double share; // of the blocks to run, which is below 1 for a huge call
    size_t rounds;
    double deadline;      // by clock_seconds
    uint64_t most_memory; // a kernel that takes the child beyond this is out
    size_t threads;       // 0 is 1. So is any number, if the machine is too busy to run so many
    uint64_t cold_inputs; // a bit for each place in `args`
    const Ring *ring;     // from which those come
    double seconds;       // to spend on repeating the rounds, each of which keeps its least time
} Race;

// Call it with no other thread running. Fails if the first racer cannot be run. None is timed then,
// nor at the deadline or on an interrupt.
bool race_run(const Race *race, Racer *racers, size_t count, Error *error);
// The value that a share of these lie below. Sorts them.
double quantile(double *values, size_t count, double share);
