// Times each kernel of a host package on one thread, on made-up tensors.
#pragma once

#include "analysis/bench/roofline.h"
#include "call/call.h"

typedef struct {
    const char *name, *type;
    const char *call; // described
    Strings served;   // each call that it serves: its description, ` #` and a hash of its key
    uint32_t block_count;
    double operations, bytes;
    double seconds; // the median; 0 if it could not be run, and then:
    const char *problem;
    double roofline_share; // from 0 to about 1
} BenchResult;

typedef struct {
    const char *level;
    Roofline roofline;
    ARRAY(BenchResult) results; // the slowest first
    Arena arena;
} Bench;

// Free the bench whether or not this succeeds.
bool bench_run(Bench *bench, const char *package, Error *error);
void bench_free(Bench *bench);
