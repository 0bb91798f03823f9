#include "runtime/graph/pace.h"

// Of all threads together. A longer launch is surely worth sharing.
#define BRIEF_SECONDS 500e-6

bool pace_is_timed(const Pace *pace) {
    return pace->launches < 2 * PACE_TRIAL;
}

bool pace_is_alone(const Pace *pace) {
    if (pace->launches < PACE_TRIAL || !pace->is_brief)
        return false;
    // A near tie leaves the other cores to the rest of the program.
    return pace_is_timed(pace) || pace->alone < 1.05 * pace->shared;
}

void pace_record(Pace *pace, double seconds, size_t threads) {
    if (pace->launches < PACE_TRIAL) {
        if (pace->launches == 0 || seconds < pace->shared) {
            pace->shared = seconds;
            pace->is_brief = seconds * (double)threads < BRIEF_SECONDS;
        }
    } else if (pace_is_timed(pace)) {
        if (pace->launches == PACE_TRIAL || seconds < pace->alone)
            pace->alone = seconds;
    }
    pace->launches = (pace->launches + 1) % PACE_PERIOD;
}
