// Profiles as the commands read them: with their problems on stderr.
#pragma once

#include "cli/options/options.h"
#include "driver/weights/hot_spots.h"

// Free the profile in any case.
bool profile_load(Profile *profile, const char *path, Error *error);
// Applies --profile and --hot. Without them `spots` is all NULL. Free it in any case.
// A profile that matches no dump fails if `needed`, and is otherwise set aside with a warning.
bool profile_weigh(HotSpots *spots, const Scan *scan, const Options *options, bool needed,
                   Error *error);
