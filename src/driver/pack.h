// Turns a finished build into a package: kernels, index, canonical dumps and manifest.
#pragma once

#include "driver/build.h"
#include "driver/destination.h"

bool pack_write(const Build *build, const Destination *destination, Error *error);
