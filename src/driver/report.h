// Tells what became of a plan's items.
#pragma once

#include "driver/plan.h"

// What tuning did for some kernels.
typedef struct {
    size_t kernels, searched, improved;
    TuningGain total; // of one run of each that was searched
} Gains;

void gains_add(Gains *gains, const Job *job);

// Names on stderr each dump whose items have one of these outcomes, with the reason.
void report_log(const Plan *plan, Outcome first, Outcome last);
// Whether an item says the same as the twin before it, so that people need not be told twice.
bool report_repeats(const Plan *plan, size_t index);

// How a build ended.
typedef struct {
    const char *package; // its path, or NULL if none was written
    const char *failure; // why the build failed, or NULL
} Ending;

void report_write_json(const Plan *plan, Ending ending, Text *text);
// As JUnit if the path ends in `.xml`, and else as JSON.
bool report_save(const Plan *plan, Ending ending, const char *path, Error *error);
// Takes an earlier report away, so that it cannot pass for that of a run which ends early.
bool report_withdraw(const char *path, Error *error);
