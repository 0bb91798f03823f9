// An expression as the list of integers that a fused call's attribute holds. The format is in
// docs/operators/expressions.md.
#pragma once

#include "base/error.h"
#include "ops/expression/expression.h"

enum {
    EXPRESSION_FORMAT_VERSION = 1,
    EXPRESSION_MOST_WORDS = 1 + 2 * EXPRESSION_MOST_STEPS + EXPRESSION_MOST_OUTPUTS,
};

// The result points into `words`. The expression has an output, and has not overflowed.
Integers expression_encode(const Expression *expression, int64_t words[EXPRESSION_MOST_WORDS]);
// Fails with ERROR_INVALID, or with ERROR_UNSUPPORTED for what a later release may have written.
bool expression_decode(Integers words, Expression *expression, Error *error);
// For people: `y0 = gelu(x0 + x1) * x2`.
void expression_describe(const Expression *expression, Text *text);
