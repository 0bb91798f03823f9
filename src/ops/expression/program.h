// Turns an expression into the interpreter's program (kernels/expression/instruction.h).
#pragma once

#include "ops/expression/expression.h"

// The expression has been pruned. The handle's number is left 0.
ExpressionHandle expression_assemble(const Expression *expression);
