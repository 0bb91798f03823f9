// Operators that leave one value, and perhaps its index, for each position of the kept axes.
#pragma once

#include "sweep_plan.h"

// Values of the macro REDUCE_KIND.
enum {
    REDUCE_SUM,       // of float, float16 or bfloat16, compensated
    REDUCE_PLAIN_SUM, // in the element's own type: integers wrap, and bools are ORed
    REDUCE_ARGMAX,
};

// Scratch holds this many vectors for each strip of a tile.
enum { REDUCE_STATE_VECTORS = 4 };

typedef struct {
    int64_t kind;
    Sweep sweep;
    SweepOperand x, y, index;
} ReduceTiling;
