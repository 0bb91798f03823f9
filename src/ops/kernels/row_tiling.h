// Operators that take a statistic of each row, and then scale the row by it.
#pragma once

#include "sweep_plan.h"

// Values of the macro ROW_KIND.
enum { ROW_SOFTMAX, ROW_RMS_NORM, ROW_QUANTISE };

// Places in `operands`. The macro ROW_OPERANDS has a bit for each that is present.
enum {
    ROW_X,
    ROW_ADDEND, // added to x first
    ROW_SUM,    // receives that sum
    ROW_WEIGHT, // gamma, or the smoothing scales
    ROW_BIAS,   // beta
    ROW_Y,
    ROW_STATISTIC, // rstd, or the scale of the quantised row
    ROW_OPERAND_COUNT,
};

typedef struct {
    int64_t kind;
    int64_t length;  // elements in a row
    int64_t epsilon; // a real
    int64_t nibbles; // y is int4, and is described by its bytes
    int64_t batch;   // rows that are read before any is written
    Sweep sweep;
    SweepOperand operands[ROW_OPERAND_COUNT];
} RowTiling;
