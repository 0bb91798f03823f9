// A call for people, with what only the operators know about it.
#pragma once

#include "call/call.h"

// As call_describe, and then a fusion's formulas:
// `FusedElementwise(float[8], float[8]) -> float[8] {y0 = gelu(x0 + x1)}`.
void operator_describe(const Call *call, Text *text);
// "steps", "prologue" or "epilogue" if the call's attribute holds that expression; otherwise NULL.
const char *operator_expression_role(const Call *call, size_t attribute);
// Adds `{y0 = ...}`. If the words are malformed it adds nothing, and returns false.
bool operator_describe_expression(Integers words, Text *text);
