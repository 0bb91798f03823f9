// One tiling that tuning tries, from its source to a file that can be raced.
#pragma once

#include "backend/host/program.h"
#include "backend/host/tune/moves.h"
#include "backend/tuning.h"
#include "timing/race.h"

// What all of a tuning run's searches share.
typedef struct {
    const Tuning *tuning;
    const Compiler *compiler;
    double compile_seconds; // of all candidates so far
    size_t compile_count;
    Ring ring; // stands for the weights of all the calls
    MoveBook book;
} Workshop;

typedef struct {
    Variant variant;
    Program program;
    char *folder, *path; // the latter is NULL unless it has been built
    KernelFiles files;
    CompileEffort effort; // zero if it came from the cache
    Error fault;          // zeroed, unless its last build failed with time to spare
    MoveRecord *record;   // of the move that led to it, or NULL
} Candidate;

typedef ARRAY(Candidate *) Candidates;

// Takes the variant's choices. NULL if they do not lower.
Candidate *candidate_make(const Workshop *workshop, const Request *request, Variant variant);
// Builds them in the pool. One that fails, or misses the deadline, is left without a path.
void candidates_build(Workshop *workshop, Candidate *const *candidates, size_t count,
                      double deadline);
Racer candidate_racer(const Candidate *candidate);
// Puts it in the kernel cache, so that the build need not compile it again.
void candidate_keep(const Workshop *workshop, const Candidate *candidate);
void candidate_free(Candidate *candidate);
