// The time that a profile gives each dumped call.
#pragma once

#include "driver/scan.h"
#include "formats/profile/profile.h"

// The arrays have an element for each call of the scan.
typedef struct {
    double *weights; // microseconds; calls that a signature cannot tell apart share its time
    size_t *ranks;   // of the call's costliest signature, from 1; 0 if it has none
    bool *cold;      // NULL until hot_spots_choose()
    size_t matched_count, hot_count;
    double matched_microseconds;
} HotSpots;

void hot_spots_find(HotSpots *spots, const Profile *profile, const Scan *scan);
// Marks all as cold but the costliest calls that make up `percent` of the matched time. Calls that
// share a signature stay together, and at least one hot call is neither skipped nor excluded.
void hot_spots_choose(HotSpots *spots, const Scan *scan, const Strings *excluded_types,
                      const char *chip, double percent);
void hot_spots_free(HotSpots *spots);
