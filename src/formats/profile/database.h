// The SQLite files of newer profilers. A launch is a row of TASK that COMPUTE_TASK_INFO describes,
// with ids into STRING_IDS in place of the CSV files' cells.
#pragma once

#include "formats/profile/profile.h"

// By the file's first bytes.
bool profile_is_database(const char *path);
// A file that fails adds no calls.
bool profile_add_database(Profile *profile, const char *path, Error *error);
