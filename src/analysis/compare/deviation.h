// Compares two stored tensors, element by logical element.
#pragma once

#include "analysis/compare/layout.h"
#include "analysis/compare/metrics.h"

typedef enum {
    VERDICT_PASSED,
    VERDICT_FAILED,
    VERDICT_UNPAIRED,
    VERDICT_UNREADABLE,
    VERDICT_SKIPPED, // there is nothing to compare, and nothing is amiss
    VERDICT_COUNT,
} Verdict;

typedef struct {
    Verdict verdict;
    const char *reason; // may be NULL for a pass
    bool measured;      // `metrics` is set
    Metrics metrics;
} Deviation;

typedef struct {
    const char *path;
    const StoredTensor *tensor;
    const Layout *selection; // the elements to compare, within the tensor; NULL for all of them
} TensorSource;

// Fails, naming the file, if either cannot be read.
bool deviation_measure(TensorSource a, TensorSource b, const Thresholds *thresholds,
                       Deviation *deviation, Error *error);
