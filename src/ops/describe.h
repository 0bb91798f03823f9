// A call for people, with what only the operators know about it.
#pragma once

#include "call/call.h"

// As call_describe, and then a fusion's formulas:
// `FusedElementwise(float[8], float[8]) -> float[8] {y0 = gelu(x0 + x1)}`.
void operator_describe(const Call *call, Text *text);
