// A strided copy: planes of rows and columns of units, cut into tiles. A unit is 1, 2, 4 or 8
// bytes, whatever the dtype, and every offset and stride is in bytes.
#pragma once

#include "kernels/operand.h"

// Bits of the macro COPY_WAYS. The macro COPY_UNITS is the OR of the units.
enum {
    COPY_RUNS = 1,      // rows are contiguous on both sides, and the unit is 1
    COPY_FILL = 2,      // each row repeats one unit of the source
    COPY_TRANSPOSE = 4, // columns are contiguous in the source, and rows in the destination
    COPY_SCATTER = 8,   // any other copy
    COPY_ZEROS = 16,    // as COPY_RUNS, but with zeros for a source
};

typedef struct {
    Operand plane;
    int64_t row_stride, column_stride;
} CopySide;

typedef struct {
    int64_t way, unit;
    int64_t staging_stride; // of a transposed tile in scratch, or 0 if it is stored directly
    int64_t rows, columns;
    int64_t tile_rows, tile_columns;
    int64_t tiles, tiles_per_block;
    Nest planes;
    CopySide from, to;
} CopyTiling;
