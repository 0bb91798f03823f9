// Copies the slices of a tensor that a tensor of indices picks.
#pragma once

#include "kernels/gather/tiling.h"
#include "kernels/simd/bytes.h"

KERNEL_INLINE char *gather_at(const GatherTiling *tiling, const GatherOperand *operand,
                              void *const args[], int64_t pick) {
    return operand_at(&operand->line, &tiling->lines, args, pick / tiling->line_picks) +
           pick % tiling->line_picks * operand->pick_stride;
}

// For `count` picks within one line. Returns 1 at an index that is out of range.
KERNEL_INLINE int gather_picks(const GatherTiling *tiling, void *const args[], int64_t first,
                               int64_t count) {
    const char *from = gather_at(tiling, &tiling->from, args, first);
    const char *indices = gather_at(tiling, &tiling->indices, args, first);
    char *to = gather_at(tiling, &tiling->to, args, first);
    for (int64_t i = 0; i < count; i++) {
        const void *at = indices + i * tiling->indices.pick_stride;
        int64_t index = ELEMENT_IS(tiling->indices.line.element, ELEMENT_INT32)
                            ? *(const int32_t *)at
                            : *(const int64_t *)at;
        index += index < 0 ? tiling->negative_shift : 0;
        if (index < 0 || index >= tiling->axis_extent)
            return 1;
        bytes_copy(to + i * tiling->to.pick_stride,
                   from + i * tiling->from.pick_stride + index * tiling->axis_stride,
                   tiling->run_size);
    }
    return 0;
}

KERNEL_INLINE int gather_kernel(const GatherTiling *tiling, void *const args[], void *scratch,
                                int64_t block) {
    (void)scratch;
    int64_t pick = block * tiling->picks_per_block;
    int64_t end = lesser(pick + tiling->picks_per_block, tiling->picks);
    while (pick < end) {
        int64_t count = lesser(end - pick, tiling->line_picks - pick % tiling->line_picks);
        if (gather_picks(tiling, args, pick, count))
            return 1;
        pick += count;
    }
    return 0;
}
