// Operators that leave one value, and perhaps its index, for each position of the kept axes.
#pragma once

#include "kernels/sweep/plan.h"

// Values of the macro REDUCE_KIND.
enum {
    REDUCE_SUM,       // of float, float16 or bfloat16, compensated
    REDUCE_PLAIN_SUM, // in the element's own type: integers wrap, and bools are ORed
    REDUCE_MAXIMUM,
    REDUCE_ARGMAX,
};

// What is reduced in place of x: values of the macro REDUCE_TERM. All but the first need floats.
enum {
    REDUCE_ITSELF,
    REDUCE_MAGNITUDE,
    REDUCE_SQUARE,
    REDUCE_NONZERO, // 1 or 0
    REDUCE_POWER,   // |x|^exponent; the macro REDUCE_NEEDS_POWER goes with it
    REDUCE_PRODUCT, // x * factor * scale
};

// What is done to a sum: values of the macro REDUCE_ENDING.
enum { REDUCE_KEEP, REDUCE_DIVIDE, REDUCE_ROOT };

// Scratch holds this many vectors for each strip of a tile.
enum { REDUCE_STATE_VECTORS = 4 };

typedef struct {
    int64_t kind, term, ending;
    int64_t length;   // elements for each result
    int64_t exponent; // a real
    // XORed with each 8 bytes before a maximum and after it, to make it a minimum, or to put signed
    // integers in the order of unsigned ones.
    int64_t flip;
    Sweep sweep;
    SweepOperand x, y, index;
    SweepOperand factor, scale; // scale is float, and the same in every lane
} ReduceTiling;
