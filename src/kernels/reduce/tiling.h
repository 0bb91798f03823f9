// Operators that leave one value, and perhaps its index, for each position of the kept axes.
#pragma once

#include "kernels/sweep/stages.h"

// Values of the macro REDUCE_KIND.
enum {
    REDUCE_SUM,       // of float, float16 or bfloat16, compensated
    REDUCE_PLAIN_SUM, // in the element's own type: integers wrap, and bools are ORed
    REDUCE_MAXIMUM,
    REDUCE_ARGMAX,
};

// Bits of the macro REDUCE_STAGES, beside SWEEP_PROLOGUE and SWEEP_EPILOGUE. Elements go through
// the prologue and the term, and results through the ending and the epilogue. All need floats.
#define REDUCE_TERM 4
#define REDUCE_ENDING 8

// What the slow path must know to redo a sum in double: bits of the macro REDUCE_FORM.
#define REDUCE_MAGNITUDES 1 // each term is |x|,
#define REDUCE_SQUARES 2    // or x^2,
#define REDUCE_POWERS 4     // or |x|^exponent,
#define REDUCE_PRODUCTS 8   // or the product of the prologue's inputs
#define REDUCE_COUNTS 16    // or 1 or 0, so that the sum stays in range
#define REDUCE_MEAN 32      // the sum is divided by the length
#define REDUCE_ROOT 64      // the sum's root undoes the terms' power

// Scratch holds this many vectors for each strip of a tile.
enum { REDUCE_STATE_VECTORS = 4 };

typedef struct {
    int64_t kind, stages, form;
    int64_t length;   // elements for each result
    int64_t exponent; // a real
    // XORed with each 8 bytes before a maximum and after it, to make it a minimum, or to put signed
    // integers in the order of unsigned ones.
    int64_t flip;
    Sweep sweep;
    SweepOperand x, y, index;
    ExpressionHandle ending, term;
    SweepStages fusion;
} ReduceTiling;
