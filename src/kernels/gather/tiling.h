// A gather: lines of picks, each of which copies one run of bytes from where an index says.
#pragma once

#include "kernels/operand.h"

typedef struct {
    Operand line;
    int64_t pick_stride; // in bytes
} GatherOperand;

typedef struct {
    int64_t run_size;
    int64_t axis_extent, axis_stride; // of the axis that is indexed; the stride is in bytes
    int64_t negative_shift;           // added to a negative index
    int64_t line_picks, picks, picks_per_block;
    Nest lines;
    GatherOperand from, indices, to;
} GatherTiling;
