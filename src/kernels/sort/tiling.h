// The first `kept` elements of each row, in a stable order.
#pragma once

#include "kernels/operand.h"

typedef struct {
    Operand row;
    int64_t stride; // in bytes
} SortOperand;

// Scratch holds two arrays of `length` of these for a radix sort, and else one of `kept`.
typedef struct {
    uint64_t key; // the least comes first
    int64_t place;
} SortEntry;

typedef struct {
    int64_t descends;
    int64_t by_radix; // otherwise by insertion
    int64_t length, kept;
    int64_t rows, rows_per_block;
    Nest nest;
    SortOperand x, values, places;
} SortTiling;
