// The steps from a call to an element-wise plan, and the `lower` functions of operators.c's table
// that are in other files. Whatever returns false has set the lowering's error.
#pragma once

#include "ops/attribute.h"
#include "ops/elementwise/promotion.h"

// Takes the first inputs and the output, for the operation of the operator's row.
bool elementwise_read(Lowering *lowering, size_t input_count, int flags, ElementwisePlan *plan);
// Checks the dtypes of the plan's views, and gives blocked ones their logical shapes.
bool elementwise_accept(Lowering *lowering, ElementwisePlan *plan);
bool elementwise_expect_scalar(Lowering *lowering, const View *view);
// Also drops its axes, so that it broadcasts to any shape.
bool elementwise_make_scalar(Lowering *lowering, View *view);
// Checks the output's dtype, and sets the domain.
bool elementwise_promote(Lowering *lowering, ElementwisePlan *plan);
// Broadcasts each input to `shape`.
bool elementwise_stretch(Lowering *lowering, ElementwisePlan *plan, Integers shape);
// Broadcasts the inputs to one shape, which the first output must have.
bool elementwise_broadcast(Lowering *lowering, ElementwisePlan *plan);
// Broadcasts, and adds the parts.
bool elementwise_finish(Lowering *lowering, ElementwisePlan *plan);

// halves.c
bool lower_swi_glu(Lowering *lowering);
bool lower_swi_glu_grad(Lowering *lowering);
bool lower_rotary(Lowering *lowering);
bool lower_rotary_grad(Lowering *lowering);

// masks.c
bool lower_select(Lowering *lowering);
bool lower_masked_fill(Lowering *lowering);
bool lower_drop_out(Lowering *lowering);
bool lower_tril(Lowering *lowering);

// range.c
bool lower_range(Lowering *lowering);

// values.c
bool lower_with_value(Lowering *lowering);

// updates.c
bool lower_axpy_v2(Lowering *lowering);
bool lower_foreach_add(Lowering *lowering);
bool lower_adam(Lowering *lowering);
bool lower_adam_v2(Lowering *lowering);
