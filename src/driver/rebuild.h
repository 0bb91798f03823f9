// Where a build differs if its backend rebuilds installed kernels: it packs all of them or none,
// since a package that lacked one would let the fault under study go unchecked.
#pragma once

#include "driver/build.h"
#include "driver/destination.h"

// Fills an empty plan with the kernel of that name or, for NULL, with those that the scan's dumps
// ran. Names every dump that it cannot use.
bool rebuild_plan(Plan *plan, Backend *backend, const char *name, Error *error);
// Writes the logs, and fails unless there should be a package.
bool rebuild_conclude(const Build *build, const Destination *destination, Error *error);
