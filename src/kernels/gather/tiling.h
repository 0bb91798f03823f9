// A gather: each pick copies one run of bytes out of the table.
#pragma once

#include "kernels/gather/picks.h"

typedef struct {
    int64_t run_size;
    int64_t pick_count, picks_per_block;
    Picks picks;
} GatherTiling;
