// The gradients of rotary embedding's tables: dcos = sum(dy * x) and dsin = sum(dy * R(x)).
//
// Every tensor is given as two operands: the first and the second elements of the rotating pairs.
#pragma once

#include "kernels/operand.h"

enum { ROTARY_DY = 0, ROTARY_X = 2, ROTARY_DCOS = 4, ROTARY_DSIN = 6 };
enum { ROTARY_INPUTS = 4, ROTARY_OPERANDS = 8 };

typedef struct {
    int64_t rows, block_rows, columns, terms;
    Nest kept, summed; // of the rows, and of the terms
    int64_t column_strides[ROTARY_OPERANDS];
    Operand operands[ROTARY_OPERANDS]; // over `kept`
    Operand steps[ROTARY_INPUTS];      // over `summed`, from the start of a row's first term
} RotarySumsTiling;
