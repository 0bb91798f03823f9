// Loads the code of a static kernel into the process.
#pragma once

#include "base/error.h"
#include "ops/abi.h"

// Returns a handle for dlclose, or NULL. The code is that of the file that is at `path` now, even
// while one that it replaced is still loaded.
void *loader_open(const char *path, const char *symbol, StaticKernel **function, Error *error);
