// While the panels multiply a block, what they will copy next is fetched, a few rows before each
// tile. The rows of a head lie far apart in a product's result, where the processor foresees none.
#pragma once

#include "kernels/attention/item.h"

typedef struct {
    const AttentionItem *item;
    uintptr_t keys, values; // of the next block, which may be the next item's first
    int64_t key_count;
    int64_t rows; // of this item's results, and of the next one's queries
    int64_t done, count;
} AttentionFetch;

KERNEL_INLINE AttentionFetch attention_fetch_after(const AttentionTiling *tiling,
                                                   const AttentionItem *item, AttentionKeys block) {
    const AttentionItem *owner = item;
    AttentionKeys keys =
        attention_band(tiling, item, 0, item->rows, block.first + tiling->block_keys);
    if (keys.count == 0) {
        owner = item->next;
        keys = attention_band(tiling, owner, 0, owner->rows, 0);
    }

    int64_t rows = block.first == 0 ? tiling->item_rows : 0;
    return (AttentionFetch){.item = item,
                            .keys = attention_address(&tiling->key, owner, keys.first),
                            .values = attention_address(&tiling->value, owner, keys.first),
                            .key_count = keys.count,
                            .rows = rows,
                            .count = greater(keys.count, rows)};
}

KERNEL_OUTLINE void attention_fetch(const AttentionTiling *tiling, AttentionFetch *fetch) {
    const Operand *key = &tiling->key, *value = &tiling->value;
    const Operand *query = &tiling->query, *result = &tiling->result;
    const AttentionItem *item = fetch->item;
    int64_t end = fetch->done + tiling->fetch_pace;
    for (int64_t i = fetch->done; i < end; i++) {
        if (i < fetch->key_count) {
            attention_fetch_row(key, fetch->keys, tiling->depth);
            attention_fetch_row(value, fetch->values, tiling->value_depth);
            fetch->keys += (uintptr_t)(key->stride[ATTENTION_POSITION] * key->element_size);
            fetch->values += (uintptr_t)(value->stride[ATTENTION_POSITION] * value->element_size);
        }
        if (i < lesser(fetch->rows, item->next->rows))
            attention_fetch_row(query, (uintptr_t)attention_row(tiling, query, item->next, i, 0),
                                tiling->depth);
        if (i < lesser(fetch->rows, item->rows))
            attention_fetch_row(result, (uintptr_t)attention_row(tiling, result, item, i, 0),
                                tiling->value_depth);
    }
    fetch->done = end;
}
