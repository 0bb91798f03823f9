// Element-wise operators on blocked formats.
//
// Dense storage is a strided view of the logical shape, except that one axis is cut into blocks of
// C0 elements. So shapes are checked and broadcast as for plain tensors, and at the end that axis
// is split, in every operand, into ones that are strided in them all. Padding is never read.
#pragma once

#include "ops/elementwise/plan.h"

// Gives a blocked view its logical shape. The blocked axis gets the stride within a block.
bool blocked_to_logical(Lowering *lowering, View *view);
// Adds the parts of a plan whose views may be blocked, and those that zero its outputs' padding.
bool blocked_add_parts(Lowering *lowering, ElementwisePlan *plan);
