// How many elements a static kernel takes in each lane: the knob "lane_sharing".
#pragma once

#include "ops/elementwise/plan.h"

// Whether every output has this dtype, and is computed as a float.
bool outputs_are_floats_of(const ElementwisePlan *plan, Dtype dtype);
// For a plan whose axes are merged. Returns a SHARING_ number, and defines the macros for it.
int64_t sharing_choose(Lowering *lowering, const ElementwisePlan *plan);
