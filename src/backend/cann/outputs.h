// The two files that opc or aoe leaves for a kernel.
//
// Sound means that the object is ELF and not cut short, and that the description has what the index
// needs, with a `coreType` that the runtime knows.
#pragma once

#include "backend/backend.h"

// After `program` has run: fails, with its own reason, unless it succeeded and left a sound
// `<name>.o` and `<name>.json` somewhere below `folder`. Reads those into the attempt.
bool outputs_collect(const char *program, const char *folder, const char *name, Attempt *attempt,
                     Error *error);
// The runtime needs a `supportInfo`; if the description lacks one, makes it from the call.
void outputs_ensure_support_info(Text *description, const Call *call);
