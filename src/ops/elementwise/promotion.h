// Which dtypes an element-wise call may mix, and the domain that it computes in.
// Whatever returns false has set the lowering's error.
#pragma once

#include "ops/elementwise/plan.h"

// Every operand must be a bool, an integer or one of the four floating types.
bool promotion_check_supported(Lowering *lowering, const ElementwisePlan *plan);
// For arithmetic: checks that the inputs can give the output's dtype, and sets the domain.
// If `gives_reals`, integer inputs may have any floating output.
bool promotion_for_result(Lowering *lowering, ElementwisePlan *plan, bool gives_reals);
// For two inputs that are compared: sets a domain that holds both.
bool promotion_for_comparison(Lowering *lowering, ElementwisePlan *plan);
