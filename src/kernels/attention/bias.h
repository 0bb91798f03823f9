// The shift and the mask, as one bias that is added to the scores. It is read before the keys, so
// that those which it hides need not be.
#pragma once

#include "kernels/attention/item.h"

KERNEL_INLINE int attention_has_shift(const AttentionTiling *tiling) {
    return ATTENTION_HAS(ATTENTION_SHIFT) && tiling->shift.argument >= 0;
}

KERNEL_INLINE int attention_has_mask(const AttentionTiling *tiling) {
    return ATTENTION_HAS(ATTENTION_MASK) && tiling->mask.argument >= 0;
}

KERNEL_INLINE int attention_has_bias(const AttentionTiling *tiling) {
    return attention_has_shift(tiling) || attention_has_mask(tiling);
}

KERNEL_INLINE void attention_hide(float *bias, const char *mask, int64_t stride, int64_t count) {
    int64_t i = 0;
    for (; stride == 1 && i + LANES <= count; i += LANES) {
        VBytes bytes;
        __builtin_memcpy(&bytes, mask + i, sizeof bytes);
        VFloat *at = (VFloat *)(bias + i);
        *at = vector_select(lanes_from_bytes(bytes) == 0, *at, vector_of(ATTENTION_HIDDEN));
    }
    for (; i < count; i++)
        bias[i] = mask[i * stride] ? ATTENTION_HIDDEN : bias[i];
}

KERNEL_INLINE void attention_load_bias(const AttentionTiling *tiling, const AttentionItem *item,
                                       int64_t row, AttentionKeys keys, float *to) {
    // A band may end anywhere, and whole vectors are quicker to load.
    int64_t count = lesser(round_up(keys.count, LANES), tiling->keys - keys.first);
    if (attention_has_shift(tiling))
        attention_load(to, &tiling->shift,
                       attention_row(tiling, &tiling->shift, item, row, keys.first), count,
                       (float)tiling_real(tiling->shift_scale));
    else
        attention_fill(to, count, 0);
    if (attention_has_mask(tiling))
        attention_hide(to, attention_row(tiling, &tiling->mask, item, row, keys.first),
                       tiling->mask.stride[ATTENTION_COLUMN], count);
}

// Puts the bias of some rows on the stage, or of the first if they share it, and drops the last
// keys if it hides them from all. Returns whether it changes any score of the rest.
KERNEL_OUTLINE int attention_stage_bias(const AttentionTiling *tiling, const AttentionItem *item,
                                        int64_t row, int64_t rows, AttentionKeys *keys) {
    float *stage = item->scratch + tiling->scratch.stage;
    rows = tiling->rows_share_bias ? 1 : rows;
    for (int64_t i = 0; i < rows; i++)
        attention_load_bias(tiling, item, row + i, *keys, stage + i * tiling->stage_pitch);

    // From the end, until both answers are known.
    int is_open = tiling->is_plain != 0;
    for (int64_t key = round_up(keys->count, LANES) - LANES; key >= 0; key -= LANES) {
        VInt open = {0}, bits = {0};
        for (int64_t i = 0; i < rows; i++) {
            VFloat bias = *(const VFloat *)(stage + i * tiling->stage_pitch + key);
            open |= bias != ATTENTION_HIDDEN;
            bits |= (VInt)bias;
        }
        VInt is_key = vector_lane_numbers() < (int32_t)(keys->count - key);
        is_open = is_open || lanes_any_sign(open & is_key);
        if (!is_open)
            keys->count = key;
        else if (lanes_any_sign(((VFloat)bits != 0) & is_key))
            return 1;
    }
    return 0;
}
