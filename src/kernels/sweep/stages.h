// The expressions around a row operator or a reduction, as a tiling holds them.
#pragma once

#include "kernels/expression/handle.h"
#include "kernels/sweep/plan.h"

// Bits for the stages that a tiling has. They are macros so that they can choose what is included.
#define SWEEP_PROLOGUE 1 // loads all its inputs, and gives the family its output 0
#define SWEEP_EPILOGUE 2 // takes its input 0 from the family, and stores all its outputs

enum { SWEEP_MOST_STAGE_OPERANDS = EXPRESSION_MOST_INPUTS + EXPRESSION_MOST_OUTPUTS - 1 };

typedef struct {
    // The places in `operands` that input 0 and output 0 would have. The others follow them.
    int64_t inputs, outputs;
    ExpressionHandle expression;
} SweepStage;

// It is long and mostly zeros, and so comes last in a tiling.
typedef struct {
    SweepStage prologue, epilogue;
    SweepOperand operands[2 * SWEEP_MOST_STAGE_OPERANDS];
} SweepStages;
