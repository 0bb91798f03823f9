// Bags of embeddings: each row of the result combines the table's rows that a run of indices picks.
#pragma once

#include "kernels/operand.h"

enum { BAG_SUM, BAG_MEAN, BAG_MAX };

// The operands keep the strides of their own axes.
typedef struct {
    int64_t mode;
    int64_t padding;       // the row that is skipped, or -1
    int64_t rows, columns; // of the table
    int64_t index_count, offset_count;
    int64_t bags, bags_per_block;
    Operand table, indices, offsets, weights, y;
} BagTiling;
