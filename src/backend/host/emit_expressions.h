// Prints a lowering's expressions as C, a statement for each step. The statements are those of the
// table of primitives, and all that an expression adds to them is numbers.
#pragma once

#include "ops/lowering.h"

// Defines the functions that kernels/expression/run.h declares, if there are any expressions.
void emit_expressions(const Lowering *lowering, Text *source);
