// The host backend: real kernels for the CPU, built with the system's C compiler.
#pragma once

#include "backend/backend.h"

// Adds the names that choose this backend.
void host_add_names(Strings *names);
Backend *host_open(const BackendOptions *options, Error *error);
