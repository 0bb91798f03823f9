// Tuning results in the cache, by processor model, level, call and conditions. An entry is JSON:
//
//     {"format_version": 1, "choices": {"tile_rows": 4}, "usual_seconds": 0.002,
//      "tuned_seconds": 0.001, "complete": true, "out_of_time": false, "budget_seconds": 120}
//
// Knobs go by name, and one that a release no longer has is ignored, so results outlive releases.
#pragma once

#include "backend/tuning.h"
#include "ops/lowering.h"

typedef struct {
    Settings choices;
    TuningGain gain;
    bool complete; // the search ended for want of candidates, not of time
    double budget; // the --tune-time of that run
} TuningResult;

// What a call is timed under.
typedef struct {
    size_t threads;
    uint64_t cold_inputs; // as in a GraphUse
} TuningConditions;

// Without `conditions`, it is the key under which the first release stored its results.
Digest tuning_result_key(const Request *request, const Target *target,
                         const TuningConditions *conditions);
// The names of the choices go in `arena`, and the caller frees their array.
bool tuning_result_parse(const Text *entry, Arena *arena, TuningResult *result);
void tuning_result_store(Tiers *tiers, const Digest *key, const TuningResult *result);

// Replaces the choice of that name, or adds one.
void settings_put(Settings *settings, Setting setting);
bool settings_contain(const Settings *settings, Setting setting);
// For people: ` tile_rows=4 unroll=2`.
void settings_describe(const Settings *settings, Text *text);
Settings settings_copy(const Settings *settings);
