// What the user gives a command to read: dumps, and a profile that weighs them. Problems that
// cost only one file go to stderr.
#pragma once

#include "driver/weights/hot_spots.h"

typedef struct {
    const Strings *folders;        // -p
    const Strings *excluded_types; // --exclude
    const char *profile;           // or NULL
    double hot_share;              // in percent; negative if not given
    size_t threads;
    const char *chip; // -v, or NULL
} Inputs;

// Free the scan in any case.
bool inputs_scan(const Inputs *inputs, Scan *scan, Error *error);
// Applies --profile and --hot. Without them `spots` is all NULL. Free it in any case.
// A profile that matches no dump fails if `needed`, and is otherwise set aside with a warning.
bool inputs_weigh(const Inputs *inputs, const Scan *scan, bool needed, HotSpots *spots,
                  Error *error);
// Free the profile in any case.
bool profile_load(Profile *profile, const char *path, Error *error);
