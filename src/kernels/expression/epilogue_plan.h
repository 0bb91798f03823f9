// An epilogue as a tiling holds it. ops/expression/epilogue.h makes one, and epilogue.h runs it.
#pragma once

#include "kernels/expression/handle.h"

// A tensor of the result's shape, [batch..., rows, columns].
typedef struct {
    Operand operand;                   // strided over the batch
    int64_t row_stride, column_stride; // in elements
} EpilogueMatrix;

typedef struct {
    ExpressionHandle expression;
    EpilogueMatrix inputs[EXPRESSION_MOST_INPUTS]; // the first is unused: it stands for the sums
    EpilogueMatrix outputs[EXPRESSION_MOST_OUTPUTS];
} Epilogue;
