// The rotary sums family: four compensated sums in registers, for a vector of columns at a time.
#pragma once

#include "kernels/rotary_sums/tiling.h"
#include "kernels/simd/lanes.h"
#include "kernels/simd/pair.h"

KERNEL_INLINE VFloat rotary_sums_load(const RotarySumsTiling *tiling, void *const starts[], int n,
                                      int64_t term, int64_t count) {
    return floats_gather(tiling->steps[n].element,
                         operand_at(&tiling->steps[n], &tiling->summed, starts, term),
                         tiling->column_strides[n], count);
}

// Sum `n` again in double, for when it overflowed on the way.
KERNEL_OUTLINE __attribute__((cold)) VFloat
rotary_sums_wide(const RotarySumsTiling *tiling, void *const starts[], int n, int64_t count) {
    WideDouble sum = {0};
    for (int64_t term = 0; term < tiling->terms; term++) {
        VFloat dy = rotary_sums_load(tiling, starts, ROTARY_DY + n % 2, term, count);
        VFloat x = rotary_sums_load(tiling, starts, ROTARY_X + (n + n / 2) % 2, term, count);
        sum += CONVERT(dy, WideDouble) * CONVERT(n == 2 ? -x : x, WideDouble);
    }
    return CONVERT(sum, VFloat);
}

KERNEL_INLINE void rotary_sums_columns(const RotarySumsTiling *tiling, void *const starts[],
                                       int64_t count) {
    VFloat sums[4] = {0}, excesses[4] = {0}, in[ROTARY_INPUTS];
    for (int64_t term = 0; term < tiling->terms; term++) {
        UNROLL
        for (int n = 0; n < ROTARY_INPUTS; n++)
            in[n] = rotary_sums_load(tiling, starts, n, term, count);
        const VFloat *dy = in + ROTARY_DY, *x = in + ROTARY_X;
        vector_accumulate(&sums[0], &excesses[0], dy[0] * x[0]);
        vector_accumulate(&sums[1], &excesses[1], dy[1] * x[1]);
        vector_accumulate(&sums[2], &excesses[2], dy[0] * -x[1]);
        vector_accumulate(&sums[3], &excesses[3], dy[1] * x[0]);
    }

    UNROLL
    for (int n = 0; n < 4; n++) {
        if (lanes_any(IS_NAN(sums[n] * 0)))
            sums[n] = rotary_sums_wide(tiling, starts, n, count);
    }
    UNROLL
    for (int n = ROTARY_INPUTS; n < ROTARY_OPERANDS; n++)
        floats_scatter(tiling->operands[n].element, starts[n], tiling->column_strides[n], count,
                       sums[n - ROTARY_INPUTS]);
}

KERNEL_INLINE int rotary_sums_kernel(const RotarySumsTiling *tiling, void *const args[],
                                     void *scratch, int64_t block) {
    (void)scratch;
    int64_t first = block * tiling->block_rows;
    for (int64_t row = first; row < lesser(first + tiling->block_rows, tiling->rows); row++) {
        for (int64_t column = 0; column < tiling->columns; column += LANES) {
            void *starts[ROTARY_OPERANDS] = {0};
            // With no terms, the inputs are empty and may have no address.
            UNROLL
            for (int n = 0; n < ROTARY_OPERANDS; n++)
                if (n >= ROTARY_INPUTS || tiling->terms > 0)
                    starts[n] =
                        operand_at(&tiling->operands[n], &tiling->kept, args, row) +
                        column * tiling->column_strides[n] * tiling->operands[n].element_size;
            int64_t left = tiling->columns % LANES ? tiling->columns - column : LANES;
            rotary_sums_columns(tiling, starts, lesser(left, LANES));
        }
    }
    return 0;
}
