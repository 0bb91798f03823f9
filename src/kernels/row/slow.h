// The slow path of the row family: a whole row in double, with its statistics.
#pragma once

#include "kernels/row/common.h"
#include "kernels/sweep/line.h"

#define ROW_LOAD(operand, index) line_load(line, &tiling->operands[operand], index)
#define ROW_STORE(operand, index, value) line_store(line, &tiling->operands[operand], index, value)
#define ROW_WEIGHED(value, index) \
    (ROW_HAS(tiling, ROW_WEIGHT) ? ROW_LOAD(ROW_WEIGHT, index) * (value) : (value))

#if ROW_MAY_BE(ROW_RMS_NORM) || ROW_MAY_BE(ROW_LAYER_NORM)
KERNEL_INLINE float *row_held_element(const RowTiling *tiling, RowSlot *slot, int64_t index) {
    const Sweep *sweep = &tiling->sweep;
    uint64_t place = (uint64_t)index;
    if (sweep->runs > 1) {
        int64_t run_length = tiling->length / sweep->runs;
        place = (uint64_t)(index / run_length * sweep->run_steps * 2 * LANES + index % run_length);
    }
    return (float *)(slot->held + place / (2UL * LANES)) +
           line_lane(sweep, (int64_t)(place % (2UL * LANES)));
}

// Results may have overwritten the inputs of a sum or a prologue, so those come from scratch.
KERNEL_INLINE double row_slow_value(const RowTiling *tiling, const Line *line, RowSlot *slot,
                                    int64_t index) {
    if (ROW_KIND_IS(tiling, ROW_LAYER_NORM) && !ROW_RUNS(tiling, SWEEP_PROLOGUE))
        return ROW_LOAD(ROW_X, index);
    float held = *row_held_element(tiling, slot, index);
    if (ROW_HAS(tiling, ROW_ADDEND) && !__builtin_isfinite(held))
        return ROW_LOAD(ROW_X, index) + ROW_LOAD(ROW_ADDEND, index);
    return held;
}

// Normalises the held row, which then fits in float, and is written like any other.
KERNEL_INLINE void row_slow_norm(const RowTiling *tiling, const Line *line, RowSlot *slot) {
    double mean = 0, squares = 0, length = (double)line->length;
    if (ROW_KIND_IS(tiling, ROW_LAYER_NORM)) {
        for (int64_t i = 0; i < line->length; i++)
            mean += row_slow_value(tiling, line, slot, i);
        mean /= length;
    }
    for (int64_t i = 0; i < line->length; i++) {
        double deviation = row_slow_value(tiling, line, slot, i) - mean;
        squares += deviation * deviation;
    }
    double rstd = 1 / __builtin_sqrt(squares / length + tiling_real(tiling->epsilon));

    for (int64_t i = 0; i < line->length; i++)
        *row_held_element(tiling, slot, i) =
            (float)((row_slow_value(tiling, line, slot, i) - mean) * rstd);
    if (ROW_KIND_IS(tiling, ROW_LAYER_NORM) && ROW_RUNS(tiling, SWEEP_PROLOGUE))
        mean += slot->slope.first[0];
    if (ROW_HAS(tiling, ROW_MEAN))
        ROW_STORE(ROW_MEAN, 0, mean);
    if (ROW_HAS(tiling, ROW_STATISTIC))
        ROW_STORE(ROW_STATISTIC, 0, rstd);
}
#endif

#if ROW_MAY_BE(ROW_RMS_GRADIENT)
KERNEL_INLINE void row_slow_gradient(const RowTiling *tiling, const Line *line) {
    double sum = 0, rstd = ROW_LOAD(ROW_STATISTIC, 0);
    for (int64_t i = 0; i < line->length; i++)
        sum += ROW_WEIGHED(ROW_LOAD(ROW_GRADIENT, i), i) * ROW_LOAD(ROW_X, i);

    double slope = sum / (double)line->length * rstd * rstd * rstd;
    for (int64_t i = 0; i < line->length; i++)
        ROW_STORE(ROW_Y, i,
                  ROW_WEIGHED(ROW_LOAD(ROW_GRADIENT, i), i) * rstd - ROW_LOAD(ROW_X, i) * slope);
}
#endif

#if ROW_MAY_BE(ROW_QUANTISE)
// The largest magnitude that was found is exact, unless it is of products.
KERNEL_INLINE void row_slow_quantise(const RowTiling *tiling, const Line *line, float found) {
    double largest = ROW_HAS(tiling, ROW_WEIGHT) ? 0 : found;
    for (int64_t i = 0; ROW_HAS(tiling, ROW_WEIGHT) && i < line->length; i++) {
        double size = __builtin_fabs(ROW_WEIGHED(ROW_LOAD(ROW_X, i), i));
        if (size > largest || __builtin_isnan(size))
            largest = size;
    }
    double scale = largest / (tiling->nibbles ? 7 : 127);

    int nibbles = ELEMENT_USED(ELEMENT_INT4) && tiling->nibbles;
    for (int64_t i = 0; i < line->length; i++) {
        double y = ROW_WEIGHED(ROW_LOAD(ROW_X, i), i) / scale;
        int whole = __builtin_isnan(y) ? 0 : (int)(y + 0x1.8p52 - 0x1.8p52);
        uint8_t *to = (uint8_t *)line_at(line, &tiling->operands[ROW_Y], i >> nibbles);
        *to = (uint8_t)(nibbles && i % 2 ? (*to & 0xf) + whole * 16 : whole);
    }
    ROW_STORE(ROW_STATISTIC, 0, scale);
}
#endif

LINE_COLD void row_slow(const RowTiling *tiling, void *const args[], int64_t position,
                        RowSlot *slot) {
    const Line line = {{&tiling->sweep, args, position, 0}, tiling->length};
#if ROW_MAY_BE(ROW_QUANTISE)
    if (ROW_KIND_IS(tiling, ROW_QUANTISE))
        row_slow_quantise(tiling, &line, slot->factor.first[0]);
#endif
#if ROW_MAY_BE(ROW_RMS_GRADIENT)
    if (ROW_KIND_IS(tiling, ROW_RMS_GRADIENT))
        row_slow_gradient(tiling, &line);
#endif
#if ROW_MAY_BE(ROW_RMS_NORM) || ROW_MAY_BE(ROW_LAYER_NORM)
    if (ROW_IS_NORM(tiling))
        row_slow_norm(tiling, &line, slot);
#endif
}
