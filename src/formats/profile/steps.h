// `step_trace_<time>.csv`, which is all that `training_trace` writes. It times steps and not
// kernels, so each step counts as one call of a type that no operator has.
#pragma once

#include "formats/profile/profile.h"

#define PROFILE_STEP_TYPE "(step)"

bool profile_is_steps_name(const char *name);
bool profile_add_steps(Profile *profile, const char *path, Error *error);
