// The k most likely experts of each row, and their probabilities.
#pragma once

#include "kernels/operand.h"

// Values of the macro GATING_SORTS.
enum {
    GATING_BY_SEARCH, // one pass over the row for each of the k
    GATING_BY_RADIX,  // a sort of the whole row, with one pass for each byte of the keys
};

// Scratch holds this many arrays of `capacity` 32-bit words.
enum { GATING_ARRAYS = 6 };

typedef struct {
    Operand row;
    int64_t stride; // along a row, in elements
} GatingOperand;

typedef struct {
    int64_t experts, k;
    int64_t capacity;     // experts, rounded up to whole vectors
    int64_t renormalises; // the softmax is of the chosen alone
    int64_t sorts;
    int64_t lowest_bit; // of a key's bits that the dtype can set, rounded down to a byte
    int64_t rows, rows_per_block;
    Nest nest;
    GatingOperand x, finished, y, choices, probabilities;
} GatingTiling;
