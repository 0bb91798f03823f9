// Holds the core counts that dumps state against those of the chip.
#pragma once

#include "driver/plan.h"

// Leaves out the calls that were dumped with more cores than the chip has, and warns once of those
// with fewer.
void cores_review(Plan *plan);
