// Which of a network's calls a baseline still serves, matched as the runtime matches them.
//
// CANN 9.1 goes by the key's bytes, with strides and then without, in either engine's spelling.
// Core counts and the level of determinism must agree where both state them. Our runtime goes by
// the key's text and the origin shapes of blocked tensors, whatever the core counts, and drops the
// strides only of a contiguous call.
#pragma once

#include "analysis/drift/difference.h"
#include "driver/scan.h"

typedef enum {
    DRIFT_COVERED,
    DRIFT_MISSING, // it will run dynamic
    DRIFT_APART,   // the vendor's rules skip it, or the user excluded its type
} DriftState;

typedef struct {
    const ScanCall *source;
    DriftState state;
    char *key;                   // NULL if it has none
    const BaselineEntry *kernel; // the one that serves it, or would, or is nearest; may be NULL
    char *details;               // how it differs from the nearest, or why it is apart
    char *cause;                 // what missing calls are grouped by
    DimChange dim;               // if that is the whole cause; else zeros
    size_t group_size;           // the calls that have this cause
    bool ran_dynamic;            // although it is covered
    bool cold;                   // it is missing because --hot left it out
    double weight;               // towards the coverage
} DriftCall;

typedef struct {
    const Scan *scan;
    const Baseline *baseline;
    ARRAY(DriftCall) calls; // by state; missing ones by cause, the commonest first
    size_t counts[DRIFT_APART + 1];
    size_t cold_count, ran_dynamic_count; // of the missing calls, and of the covered ones
    ARRAY(const BaselineEntry *) unused;
    size_t kernel_count; // used and unused
    double coverage;     // in percent, of the covered and missing calls' weight
    bool weighed;        // by time, instead of each call as 1
} Drift;

typedef struct {
    const Strings *excluded_types;
    const double *weights; // for each call of the scan; may be NULL
    bool wants_hits;       // note calls that ran dynamic even if only earlier dumps cover them
    size_t threads;
} DriftOptions;

void drift_find(Drift *drift, const Scan *scan, const Baseline *baseline,
                const DriftOptions *options);
// Adds the call, for people.
void drift_describe(const DriftCall *call, Text *text);
void drift_free(Drift *drift);
