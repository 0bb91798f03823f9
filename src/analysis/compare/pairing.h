// Which file of one run stands for which of another. Times, task ids and most folders differ
// between runs, so files pair by operator, and the launches of one operator by their order within
// a step, rank and device.
#pragma once

#include "formats/tensor/tree.h"

// One of the two may be NULL.
typedef struct {
    const TensorFile *a, *b;
} FilePair;

typedef ARRAY(FilePair) FilePairs;

// In A's order of execution. What only B has follows the pair that it follows in B.
// The caller frees the items.
FilePairs pairing_find(const TensorTree *a, const TensorTree *b);
