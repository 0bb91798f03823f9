// The middle passes of a LayerNorm, over the row in scratch.
#pragma once

#include "kernels/row/common.h"

// Takes `shift` from each held value, and returns their sums, or the sums of their squares.
KERNEL_INLINE Pair row_shift(Strip row, Pair *held, VFloat shift, int squares) {
    Pair total = pair_of(vector_of(0)), excess = total;
    for (int64_t i = 0; i < sweep_segment_count(row.sweep); i++) {
        Segment segment = strip_segment(row, i);
        Pair sum = pair_of(vector_of(0));
        for (int64_t step = 0; step < segment.steps; step++, held++) {
            *held = pair_add(*held, pair_of(-shift));
            if (SWEEP_HAS(row.sweep, SWEEP_TAIL) && step >= segment.whole_steps)
                *held = sweep_pad(row.sweep, *held, vector_of(0));
            sum = pair_add(sum, squares ? pair_multiply(*held, *held) : *held);
        }
        sweep_accumulate(row.sweep, &total, &excess, sum);
    }
    return total;
}

// Centres the held row, stores its mean, and returns its variance plus epsilon, or NaN on failure.
// The error of a mean grows with its size, so if it dwarfs the spread, what is left is centred
// again.
KERNEL_INLINE VFloat row_centre(const RowTiling *tiling, Strip row, RowSlot *slot, Pair sums) {
    Pair *held = slot->held;
    VFloat mean = vector_of(0);
    for (int round = 0; round < 3; round++) {
        VFloat shift = sweep_fold_sum(row.sweep, sums).first / (float)tiling->length;
        // The slow path has no other copy of a prologue's row, so that must not overflow.
        if (ROW_RUNS(tiling, SWEEP_PROLOGUE)) {
            slot->slope.first = mean;
            if (!row_is_between(vector_abs(shift), 0, 0x1p100F))
                break;
            slot->slope.first += shift;
        }
        VFloat variance = row_variance(tiling, row_shift(row, held, shift, 1));
        mean += shift;
        if (__builtin_expect(shift[0] * shift[0] <= 4 * variance[0], 1)) {
            if (ROW_HAS(tiling, ROW_MEAN))
                strip_store_result(row, &tiling->operands[ROW_MEAN], pair_of(mean));
            return variance;
        }
        sums = row_shift(row, held, vector_of(0), 0);
    }
    return vector_of(__builtin_nanf(""));
}
