// The search for one call's fastest tiling.
//
// From the usual tiling it tries, a batch at a time, those that differ from the best so far in one
// knob. A candidate counts only if its results agree with the usual kernel's, and the final winner
// must beat that kernel again, by more than the noise, in a race of just the two.
#pragma once

#include "backend/host/tune/candidate.h"
#include "backend/host/tune/choices.h"

typedef struct {
    const Request *request;
    double expected_seconds; // of the usual kernel; a guess
    const Settings *hints;   // choices that won elsewhere, to be tried first
    size_t hint_count;
    double stop;     // by clock_seconds: no batch is to end later, though one always runs
    double deadline; // nothing may
} SearchOrder;

typedef struct {
    TuningResult result;  // the caller frees its choices
    CompileEffort effort; // of compiling the kernel that they give
    Error fault;          // zeroed, unless something other than time cut the search short
} SearchOutcome;

SearchOutcome search_run(Workshop *workshop, const SearchOrder *order);
