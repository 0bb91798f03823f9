// From the options of a build to its plan.
#pragma once

#include "cli/options/options.h"
#include "driver/build.h"
#include "driver/destination.h"
#include "driver/weights/hot_spots.h"

typedef struct {
    const Options *options;
    double start;
    Destination destination;
    Text super_kernel_options;
    Backend *backend;
    Cache cache;
    Scan scan;
    HotSpots spots;
    Plan plan;
    Build build;
    Error error;
} BuildRun;

// Opens the backend and the cache, reads the dumps, and plans. Tear down in any case.
bool build_setup(BuildRun *run);
void build_teardown(BuildRun *run);
