// Whether a graph's launch should use the team. For a brief one, waking threads and moving data
// between their caches can cost more than it saves, depending on the machine and on how often
// launches come. Results are the same either way, so now and then both ways are timed.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    PACE_TRIAL = 16,    // launches that are timed each way: first shared, then alone
    PACE_PERIOD = 4096, // launches from one trial to the next
};

// Starts with a trial when it is zeroed.
typedef struct {
    unsigned launches;    // in this period
    double shared, alone; // the least seconds in its trial
    bool is_brief;        // enough so to risk launches on one thread
} Pace;

// About the next launch.
bool pace_is_timed(const Pace *pace);
bool pace_is_alone(const Pace *pace);

// Ends a launch, which had work for `threads`. Those and `seconds` matter only if it was timed.
void pace_record(Pace *pace, double seconds, size_t threads);
