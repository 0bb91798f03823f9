// The environment's part in the cache key.
//
// No list of what opc reads is published, and tiling code reads names of no family. So a variable
// counts if it is of one of the toolkit's families, or if the toolkit's files spell its name; but
// not if it is known to mean nothing to a compile.
#pragma once

#include "backend/cann/toolkit.h"
#include "cache/fingerprint.h"

// Adds one part for each variable that counts, under its name. The toolkit's files come first.
void variables_add(Fingerprint *fingerprint, const Toolkit *toolkit);
