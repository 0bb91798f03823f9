// Running sums or products along an axis. An item is a tile of columns, which advance together.
#pragma once

#include "kernels/operand.h"

typedef struct {
    Operand plane;
    int64_t step_stride, column_stride; // in bytes; a step may be negative
} ScanOperand;

typedef struct {
    int64_t multiplies;
    int64_t is_exclusive; // a result leaves out its own element
    int64_t steps, columns, tile_columns;
    int64_t items, items_per_block;
    Nest planes;
    ScanOperand x, y;
} ScanTiling;
