// How a call differs from a kernel that does not serve it. It works on their keys, since that is
// all that a runtime compares, and all that every baseline has.
#pragma once

#include "analysis/drift/baseline.h"
#include "call/call.h"

typedef struct {
    uint64_t before, after;
} DimChange;

// Small for a kernel that the call would have matched but for one change, such as a batch size,
// however many tensors show that change. It may stop early with any result from `bound` up.
double difference_measure(const Call *call, const char *key, const BaselineEntry *kernel,
                          double bound);

// `details` gets "x shape [12] -> [16], y shape [12] -> [16]", and `cause` "dim 12 -> 16", which
// other calls will share. Returns that change if it is the only cause, and zeros otherwise.
DimChange difference_describe(const Call *call, const char *key, const BaselineEntry *kernel,
                              Text *details, Text *cause);
