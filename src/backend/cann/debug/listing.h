// The files of a debug package's `config/<soc>/`, from which a runtime learns of its kernels. They
// are the installed ones, cut down to the kernels that were rebuilt.
#pragma once

#include "backend/backend.h"
#include "backend/cann/debug/kernel.h"

// Returns an object with a member for each file, or NULL. Warns of a kernel that is in none.
cJSON *debug_listing_make(const Installation *installation, const RebuiltKernels *kernels,
                          Error *error);
