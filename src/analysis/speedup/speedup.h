// What changed between two profiles. They may hold different numbers of steps, so the times of
// single calls are compared, and weighed by the number of calls before.
#pragma once

#include "analysis/speedup/change.h"

typedef struct {
    ARRAY(Change) changes;          // compute, then communication; the largest gain or loss first
    bool by_type;                   // because one of the profiles has no shapes
    Balance compute, communication; // of the calls in both
    double paired_share;            // of compute time, in the profile where that is less
    double fused_share;             // in super kernels with no partner, where that is more
    bool is_comparable;             // the calls in both are no mere leftovers
    uint64_t outliers;              // launches that were set aside
    Strings slower_types;           // those that a build can leave out
} Speedup;

// It borrows the profiles' signatures.
void speedup_find(Speedup *speedup, const Profile *before, const Profile *after);
void speedup_free(Speedup *speedup);
