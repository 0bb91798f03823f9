// Takes a tensor file on through decoding, layouts and metrics.
#pragma once

#include "analysis/compare/comparison.h"
#include "fuzz.h"

static inline void compare_with_itself(const char *path) {
    Comparison comparison;
    Error error;
    comparison_run(path, path, &(Thresholds){0}, &comparison, &error);
    comparison_free(&comparison);
}
