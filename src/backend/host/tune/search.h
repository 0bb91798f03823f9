// The search for one call's fastest tiling, which goes a batch at a time and can stop after any.
//
// From the usual tiling it tries those that are one move from the best so far. A candidate counts
// only if its results agree with the usual kernel's. It becomes the result only if it then beats
// that kernel again, by more than the noise, in a fresh race.
#pragma once

#include "backend/host/tune/candidate.h"
#include "backend/host/tune/choices.h"
#include "base/map.h"

// Set the first four fields, and zero the rest.
typedef struct {
    Workshop *workshop;
    const Request *request;
    TuningConditions conditions;
    double seconds; // of the usual kernel; a guess until it has been timed

    TuningResult result; // so far
    bool crowded;        // some race had fewer threads than it asked for
    Error fault;         // zeroed, unless something other than time cut the search short

    Candidates held;         // the usual one first, then the best and the chosen, then a batch
    const Candidate *best;   // from which the moves start
    const Candidate *chosen; // the one that `result` describes
    Settings union_of_gains; // all the moves that won in the last batch, to be tried together
    Map tried;               // by tiling
    double final_seconds;    // what a race that confirms should take
} Search;

// Makes the usual candidate, for the caller to build along with others. NULL if it does not lower.
Candidate *search_open(Search *search);
// Times the usual kernel. Like the next, it returns whether the search can go on.
bool search_survey(Search *search, double deadline);
// Runs one batch. `hints` are choices that won elsewhere, to be tried first.
bool search_step(Search *search, const Settings *hints, size_t hint_count, double deadline);
// Keeps the chosen kernel for the build, and returns the effort of compiling it. Frees all but the
// result's choices. Also takes a search that was never opened.
CompileEffort search_close(Search *search);

// How many candidates are compiled together.
size_t search_batch_size(const Workshop *workshop);
