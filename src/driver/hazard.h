// Calls whose entry in the index could crash CANN's runtime.
//
// The index has one `valueDependIndex` for each type. For every live call of the type, with a
// static kernel or not, the runtime applies those numbers to the flattened inputs, and copies the
// data of the tensors that it finds into a key buffer of fixed size.
#pragma once

#include "driver/plan.h"

// Leaves out each item with a value-dependent input whose number, in any dumped call of its type,
// leads to another tensor.
void hazards_leave_out(Plan *plan);
