// Attention: finds each item of a block, and hands it to the tiling's method.
#pragma once

#include "kernels/attention/tiling.h"

#if !defined(ATTENTION_METHOD) || ATTENTION_METHOD == ATTENTION_PANELS
#include "kernels/attention/panels.h"
#endif
#if !defined(ATTENTION_METHOD) || ATTENTION_METHOD == ATTENTION_ROWS
#include "kernels/attention/rows.h"
#endif

// A head's last rows come first: under a causal mask they take longest.
KERNEL_INLINE void attention_locate(const AttentionTiling *tiling, int64_t index,
                                    AttentionItem *item) {
    int64_t pieces = divide_up(tiling->rows, tiling->item_rows);
    item->batch = index / pieces / tiling->key_heads;
    item->key_head = index / pieces % tiling->key_heads;
    item->first_row = pieces == 1 ? 0 : (pieces - 1 - index % pieces) * tiling->item_rows;
    item->rows = lesser(tiling->rows - item->first_row, tiling->item_rows);
}

KERNEL_INLINE int attention_kernel(const AttentionTiling *tiling, void *const args[], void *scratch,
                                   int64_t block) {
    int64_t first = block * tiling->items_per_block;
    for (int64_t i = first; i < lesser(first + tiling->items_per_block, tiling->items); i++) {
        AttentionItem next = {.args = args};
        AttentionItem item = {.args = args, .scratch = scratch, .next = &next};
        attention_locate(tiling, i, &item);
        attention_locate(tiling, lesser(i + 1, tiling->items - 1), &next);
#ifndef ATTENTION_METHOD
        if (tiling->method == ATTENTION_PANELS)
            attention_panels(tiling, &item);
        else
            attention_rows(tiling, &item);
#elif ATTENTION_METHOD == ATTENTION_PANELS
        attention_panels(tiling, &item);
#else
        attention_rows(tiling, &item);
#endif
    }
    return 0;
}
