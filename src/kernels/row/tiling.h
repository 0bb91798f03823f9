// Operators that take a statistic of each row, and then scale the row by it.
#pragma once

#include "kernels/sweep/stages.h"

// Values of the macro ROW_KIND. They are macros so that they can choose what is included.
#define ROW_SOFTMAX 0
#define ROW_LOG_SOFTMAX 1
#define ROW_RMS_NORM 2
#define ROW_RMS_GRADIENT 3
#define ROW_LAYER_NORM 4
#define ROW_QUANTISE 5

// Places in `operands`. The macro ROW_OPERANDS has a bit for each that is present.
enum {
    ROW_X,
    ROW_ADDEND,   // added to x first
    ROW_SUM,      // receives that sum
    ROW_GRADIENT, // dy
    ROW_WEIGHT,   // gamma, or the smoothing scales
    ROW_BIAS,     // beta
    ROW_Y,
    ROW_STATISTIC, // rstd, which the gradient reads, or the scale of the quantised row
    ROW_MEAN,
    ROW_OPERAND_COUNT,
};

// What waits in scratch as floats, and is otherwise read again: bits of the macro ROW_HOLDS.
enum { ROW_HOLDS_X = 1, ROW_HOLDS_WEIGHT = 2 };

// A row's slot in scratch has this many steps of its own, and then the row if that is held.
enum { ROW_HEADER_STEPS = 2 };

typedef struct {
    int64_t kind;
    int64_t length;  // elements in a row
    int64_t epsilon; // a real
    int64_t nibbles; // y is int4, and is described by its bytes
    int64_t holds;
    int64_t stages; // SWEEP_PROLOGUE and SWEEP_EPILOGUE; the macro ROW_STAGES
    int64_t slow;   // a row that leaves the range is redone whole; the macro ROW_SLOW
    int64_t batch;  // rows between the one being read and the one being written
    int64_t slot_steps;
    Sweep sweep;
    SweepOperand operands[ROW_OPERAND_COUNT];
    SweepStages fusion;
} RowTiling;
