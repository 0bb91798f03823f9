// Items that the runtime cannot tell apart, because their keys have the same bytes.
#pragma once

#include "driver/plan.h"

// If such items need different kernels, the runtime could launch the wrong one, so all are left
// out. Otherwise one stays, and the rest are its duplicates.
void collisions_resolve(Plan *plan);
