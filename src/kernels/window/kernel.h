// Pools and resizes images.
#pragma once

#include "kernels/window/channels.h"
#include "kernels/window/columns.h"

// `combine` is a constant here, even in the fallback.
KERNEL_INLINE void window_run(const WindowTiling *tiling, void *const args[], void *scratch,
                              int64_t block, int64_t combine) {
    int64_t first = block * tiling->items_per_block;
    int64_t end = lesser(first + tiling->items_per_block, tiling->items);
    if ((WINDOW_WAYS & WINDOW_BY_COLUMNS) && combine != WINDOW_ARGMAX &&
        tiling->way == WINDOW_BY_COLUMNS)
        columns_run(tiling, args, columns_prepare(tiling, scratch), first, end, combine);
    else if (WINDOW_WAYS & WINDOW_BY_CHANNELS)
        channels_run(tiling, args, first, end, combine);
}

KERNEL_INLINE int window_kernel(const WindowTiling *tiling, void *const args[], void *scratch,
                                int64_t block) {
    if (WINDOW_COMBINE_IS(tiling->combine, WINDOW_MAXIMUM))
        window_run(tiling, args, scratch, block, WINDOW_MAXIMUM);
    else if (WINDOW_COMBINE_IS(tiling->combine, WINDOW_ARGMAX))
        window_run(tiling, args, scratch, block, WINDOW_ARGMAX);
    else if (WINDOW_COMBINE_IS(tiling->combine, WINDOW_MEAN))
        window_run(tiling, args, scratch, block, WINDOW_MEAN);
    else if (WINDOW_COMBINE_IS(tiling->combine, WINDOW_BLEND))
        window_run(tiling, args, scratch, block, WINDOW_BLEND);
    return 0;
}
