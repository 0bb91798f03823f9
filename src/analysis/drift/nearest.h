// Finds the kernel most like a call without measuring against all, which for tens of thousands of
// each would take minutes.
//
// Each kernel is filed under a few signatures that survive the usual changes: its dims with one
// value blanked out (for each value), its dims alone, all but its dims, and its type alone. Only a
// call's neighbours under its own signatures are measured.
#pragma once

#include "analysis/drift/baseline.h"
#include "call/call.h"

typedef struct {
    uint64_t signature;
    double position; // among those of one signature
    size_t entry;
} NearestCard;

typedef ARRAY(NearestCard) NearestCards;

typedef struct {
    const Baseline *baseline;
    const bool *used; // for each entry; an unused kernel is likelier what a new call has replaced
    NearestCards cards;
    size_t reach; // neighbours to each side
} Nearest;

// With few queries, each can afford to look further.
void nearest_make(Nearest *nearest, const Baseline *baseline, const bool *used, size_t queries);
// NULL if there is no kernel of the call's type. Thread-safe.
const BaselineEntry *nearest_find(const Nearest *nearest, const Call *call, const char *key);
void nearest_free(Nearest *nearest);
