// The environment's part in the cache key.
//
// No list of what opc reads is published, and tiling code reads names of no family, such as
// CLOSE_MATMUL_K_SHIFT. So every variable counts but those known to mean nothing to a compile.
#pragma once

#include "backend/cann/toolkit.h"
#include "cache/fingerprint.h"

// Adds one part for each variable that counts, under its name.
void variables_add(Fingerprint *fingerprint, const Toolkit *toolkit);
