// The middle pass of a softmax or a log-softmax, over the row in scratch.
#pragma once

#include "kernels/math/softmax_term.h"
#include "kernels/row/common.h"
#if ROW_MAY_BE(ROW_LOG_SOFTMAX)
#include "kernels/math/logarithm.h"
#endif

// As softmax_term. A result that will be rounded to 16 bits needs only a minimax quartic for 2^r,
// which is within 3e-6.
KERNEL_INLINE VFloat row_exp(const RowTiling *tiling, VFloat x) {
    if (!ELEMENT_IS_HALF(tiling->operands[ROW_Y].run.element))
        return softmax_term(x);
    x = vector_max(vector_of(SOFTMAX_LOWEST), x);
    VFloat biased = x * 0x1.715476p0F + SOFTMAX_BIAS;
    VFloat r = x * 0x1.715476p0F - (biased - SOFTMAX_BIAS);
    VFloat scale = (VFloat)((VBits)biased << 23);
    VFloat slope = ((r * 0.009582856F + 0.05590644F) * r + 0.24024099F) * r + 0.6931242F;
    return slope * (r * scale) + scale;
}

// Returns the sum of the terms of x - largest. Each held x becomes its term, or for a log-softmax
// that term's exponent.
KERNEL_INLINE Pair row_exponentiate(const RowTiling *tiling, Strip row, Pair *held, Pair largest) {
    Pair total = pair_of(vector_of(0)), excess = total;
    for (int64_t i = 0; i < sweep_segment_count(row.sweep); i++) {
        Pair sum = pair_of(vector_of(0));
        for (Pair *end = held + strip_segment(row, i).steps; held < end; held++) {
            Pair exponent = {held->first - largest.first, held->second - largest.second};
            Pair term = {row_exp(tiling, exponent.first), row_exp(tiling, exponent.second)};
            *held = ROW_KIND_IS(tiling, ROW_SOFTMAX) ? term : exponent;
            sum = pair_add(sum, term);
        }
        sweep_accumulate(row.sweep, &total, &excess, sum);
    }
    return sweep_fold_sum(row.sweep, total);
}

KERNEL_INLINE Pair row_softmax_factor(const RowTiling *tiling, Strip row, Pair *held,
                                      Pair largest) {
    if (!SWEEP_HAS(row.sweep, SWEEP_ACROSS)) {
        VFloat all = vector_max(largest.first, largest.second);
        VECTOR_FOLD(all, vector_max);
        largest = pair_of(all);
    }
    Pair sum = row_exponentiate(tiling, row, held, largest);
#if ROW_MAY_BE(ROW_LOG_SOFTMAX)
    if (ROW_KIND_IS(tiling, ROW_LOG_SOFTMAX))
        return (Pair){-vector_log(sum.first / SOFTMAX_GAIN),
                      -vector_log(sum.second / SOFTMAX_GAIN)};
#endif
    return (Pair){1.0F / sum.first, 1.0F / sum.second};
}
