// The steps from a call to an element-wise plan, and the `lower` functions of operators.c's table
// that are in other files. Whatever returns false has set the lowering's error.
#pragma once

#include "ops/attribute.h"
#include "ops/elementwise/promotion.h"
#include "ops/expression/compose.h"

// The dtypes that an operator's result may have.
typedef enum {
    RESULT_PROMOTED, // that of its inputs
    RESULT_QUOTIENT, // also any floating one, for integer inputs
    RESULT_REAL,     // only a floating one
    RESULT_WHOLE,    // that of its inputs, which are integers or bools
} ResultKind;

// The step for each input.
typedef struct {
    int x[EXPRESSION_MOST_INPUTS];
} Loaded;

// Starts a plan with the first inputs and the output.
bool elementwise_read(Lowering *lowering, size_t input_count, int flags, ElementwisePlan *plan);
// Checks the dtypes of the plan's views, and gives blocked ones their logical shapes.
bool elementwise_accept(Lowering *lowering, ElementwisePlan *plan);
bool elementwise_expect_scalar(Lowering *lowering, const View *view);
// Also drops its axes, so that it broadcasts to any shape.
bool elementwise_make_scalar(Lowering *lowering, View *view);
// Checks the output's dtype, and sets the domain.
bool elementwise_promote(Lowering *lowering, ElementwisePlan *plan, ResultKind kind);
// Moves a plan from float to double if float would turn the constant into 0 or infinity.
void elementwise_make_room(ElementwisePlan *plan, double constant);
// Starts the expression with the inputs, converted to the plan's domain. An input of one element
// whose value the call holds becomes a constant.
Loaded elementwise_load(ElementwisePlan *plan);
// Makes the step the next output, cast to that output's dtype.
void elementwise_give(ElementwisePlan *plan, int step);
// Broadcasts each input to `shape`.
bool elementwise_stretch(Lowering *lowering, ElementwisePlan *plan, Integers shape);
// Gives the last output, broadcasts, and adds the parts.
bool elementwise_finish(Lowering *lowering, ElementwisePlan *plan, int step);

// channels.c
bool lower_batch_norm(Lowering *lowering);

// All of the above, for a function of the first inputs.
typedef int Composition(Expression *expression, const int x[]);
bool elementwise_compose(Lowering *lowering, size_t input_count, ResultKind kind,
                         Composition *compose);

// activations.c
bool lower_elu(Lowering *lowering);
bool lower_hard_sigmoid(Lowering *lowering);
bool lower_hard_swish(Lowering *lowering);
bool lower_leaky_relu(Lowering *lowering);
bool lower_mish(Lowering *lowering);
bool lower_prelu(Lowering *lowering);
bool lower_softplus(Lowering *lowering);

// arithmetic.c
bool lower_clip(Lowering *lowering);
bool lower_floor_div(Lowering *lowering);
bool lower_floor_mod(Lowering *lowering);
bool lower_invert(Lowering *lowering);
bool lower_log1p(Lowering *lowering);
bool lower_mod(Lowering *lowering);
bool lower_sign(Lowering *lowering);
enum { CLASS_NAN, CLASS_INFINITE, CLASS_FINITE };
bool lower_class(Lowering *lowering);

// functions.c
bool lower_exp(Lowering *lowering);
bool lower_log(Lowering *lowering);
bool lower_swish(Lowering *lowering);
bool lower_fast_gelu(Lowering *lowering);
bool lower_gelu_v2(Lowering *lowering);
bool lower_norm_update(Lowering *lowering);

// fused.c
bool lower_fused_elementwise(Lowering *lowering);

// halves.c
bool lower_swi_glu(Lowering *lowering);
bool lower_swi_glu_grad(Lowering *lowering);
bool lower_rotary(Lowering *lowering);
bool lower_rotary_grad(Lowering *lowering);

// masks.c
bool lower_select(Lowering *lowering);
bool lower_masked_fill(Lowering *lowering);
bool lower_drop_out(Lowering *lowering);
enum { TRIANGLE_LOWER = 1, TRIANGLE_UPPER = -1 };
bool lower_triangle(Lowering *lowering);

// quantise.c
bool lower_quantise(Lowering *lowering);

// range.c
bool lower_range(Lowering *lowering);

// values.c
bool lower_with_value(Lowering *lowering);

// updates.c
bool lower_axpy_v2(Lowering *lowering);
bool lower_foreach_add(Lowering *lowering);
bool lower_adam(Lowering *lowering);
bool lower_adam_v2(Lowering *lowering);
