// Copies the slices of a tensor that tensors of indices pick.
#pragma once

#include "kernels/gather/locate.h"
#include "kernels/gather/tiling.h"
#include "kernels/simd/bytes.h"

// For some picks of one line. Returns 1 at an index that is out of range.
KERNEL_INLINE int gather_picks(const GatherTiling *tiling, const PickLine *line, int64_t first,
                               int64_t end) {
    const Picks *picks = &tiling->picks;
    for (int64_t pick = first; pick < end; pick++) {
        char *place;
        if (picks_locate(picks, line, pick, 0, &place))
            return 1;
        bytes_copy(line->slices + pick * picks->slices.pick_stride, place, tiling->run_size);
    }
    return 0;
}

KERNEL_INLINE int gather_kernel(const GatherTiling *tiling, void *const args[], void *scratch,
                                int64_t block) {
    (void)scratch;
    int64_t line_picks = tiling->picks.line_picks, pick = block * tiling->picks_per_block;
    int64_t end = lesser(pick + tiling->picks_per_block, tiling->pick_count);
    while (pick < end) {
        PickLine line = picks_line(&tiling->picks, args, pick / line_picks);
        int64_t first = pick % line_picks, count = lesser(end - pick, line_picks - first);
        if (gather_picks(tiling, &line, first, first + count))
            return 1;
        pick += count;
    }
    return 0;
}
