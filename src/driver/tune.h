// The driver's side of tuning.
#pragma once

#include "driver/build.h"

// Has the backend tune the build's planned jobs, and gives them the recipes that it chose.
bool tune_jobs(Build *build, Error *error);
