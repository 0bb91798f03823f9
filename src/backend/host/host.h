// The host backend: real kernels for the CPU, built with the system's C compiler.
#pragma once

#include "backend/backend.h"

// Adds the names that choose this backend.
void host_add_names(Strings *names);
bool host_has_name(const char *soc_version);
// Whether a package's folder of kernels is that of a level.
bool host_owns_soc(const char *soc);
// "host" asks for every level that this machine runs. `soc` must be a level.
bool host_soc_serves(const char *soc, const char *soc_version);
Backend *host_open(const BackendOptions *options, Error *error);
