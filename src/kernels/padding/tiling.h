// Zeroes the padding of a tensor in a blocked layout: one run of bytes at each point of a nest.
#pragma once

#include "kernels/operand.h"

typedef struct {
    int64_t runs, block_runs, run_bytes;
    Nest nest;
    Operand tensor;
} PaddingTiling;
