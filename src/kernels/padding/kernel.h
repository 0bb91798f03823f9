// The padding family: see tiling.h.
#pragma once

#include "kernels/padding/tiling.h"

KERNEL_INLINE int padding_kernel(const PaddingTiling *tiling, void *const args[], void *scratch,
                                 int64_t block) {
    (void)scratch;
    int64_t first = block * tiling->block_runs;
    for (int64_t run = first; run < lesser(first + tiling->block_runs, tiling->runs); run++)
        __builtin_memset(operand_at(&tiling->tensor, &tiling->nest, args, run), 0,
                         (uint64_t)tiling->run_bytes);
    return 0;
}
