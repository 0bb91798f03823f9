// Writes the package of a debug build in which every job succeeded.
#pragma once

#include "driver/debug_build.h"

bool debug_pack_write(const DebugBuild *build, const Destination *destination, Error *error);
