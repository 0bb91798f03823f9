// Items that the runtime cannot tell apart, because their keys have the same bytes.
#pragma once

#include "driver/plan.h"

// If such items need different kernels, the runtime could launch the wrong one, so all are left
// out. Otherwise one stays, and the rest are its duplicates.
void collisions_resolve(Plan *plan);
// Items that differ only in their platform stay apart only if their kernels' JSON says so, which is
// known once they are built. Leaves out, and names, the kernels that could serve the wrong call.
void collisions_resolve_built(Plan *plan);
