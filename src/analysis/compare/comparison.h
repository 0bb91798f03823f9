// Compares the tensor dumps of two runs: A under test, and B as the reference.
#pragma once

#include "analysis/compare/findings.h"

// Fails only if there is nothing to compare, or on an interrupt. Free the result in any case.
bool comparison_run(const char *a, const char *b, const Thresholds *thresholds,
                    Comparison *comparison, Error *error);
// The earliest that failed, or NULL.
const Finding *comparison_first_divergence(const Comparison *comparison);
bool comparison_passed(const Comparison *comparison);
void comparison_free(Comparison *comparison);
