// What gathers and scatters share: lines of picks, each of which is a place in a table that one
// element of each index tensor selects.
#pragma once

#include "kernels/operand.h"

enum { PICKS_MOST_INDICES = 6 };

typedef struct {
    Operand line;
    int64_t pick_stride, column_stride; // in bytes
} PickOperand;

// An index tensor, and the table's axis that it indexes.
typedef struct {
    PickOperand operand;
    int64_t extent, stride; // of that axis; the stride is in bytes
} PickIndex;

typedef struct {
    int64_t line_picks;
    int64_t counts_from_end; // for a negative index; otherwise that is out of range
    int64_t index_count;
    Nest lines;
    PickOperand table;  // with all indices at 0
    PickOperand slices; // what is gathered into, or scattered from
    PickIndex indices[PICKS_MOST_INDICES];
} Picks;
