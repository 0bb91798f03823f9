// Softmax, normalisation and dynamic quantisation. One loop reads a row and writes an earlier one,
// so that loads, stores and arithmetic all overlap. An element is written
// only after its last reading, so outputs may lie on top of inputs.
#pragma once

#include "kernels/row/common.h"
#if ROW_MAY_BE(ROW_QUANTISE)
#include "kernels/row/quantise.h"
#endif
#if ROW_MAY_BE(ROW_SOFTMAX) || ROW_MAY_BE(ROW_LOG_SOFTMAX)
#include "kernels/row/softmax.h"
#endif
#if ROW_MAY_BE(ROW_RMS_NORM)
#include "kernels/sweep/line.h"
#endif
#if ROW_SLOW
#include "kernels/row/slow.h"
#endif
#if ROW_MAY_BE(ROW_LAYER_NORM)
#include "kernels/row/centre.h"
#endif

#if ROW_STAGES
#include "kernels/sweep/run.h"
#endif

#define ROW_STREAM_IF(needed, tiling, row, segment, operand)             \
    ((needed) ? strip_stream(row, segment, &(tiling)->operands[operand]) \
              : (Stream){(row).sweep, &(tiling)->operands[operand], 0, 0})
#define ROW_STREAM(tiling, row, segment, operand) \
    ROW_STREAM_IF(ROW_HAS(tiling, operand), tiling, row, segment, operand)

// Whether the weight multiplies x as it is read, or the result as it is written.
#define ROW_WEIGHS_FIRST(tiling) (ROW_HAS(tiling, ROW_WEIGHT) && ROW_KIND_IS(tiling, ROW_QUANTISE))
#define ROW_WEIGHS_LAST(tiling) (ROW_HAS(tiling, ROW_WEIGHT) && !ROW_KIND_IS(tiling, ROW_QUANTISE))
#define ROW_SEEKS_LARGEST(tiling) (ROW_IS_SOFTMAX(tiling) || ROW_KIND_IS(tiling, ROW_QUANTISE))

// Where a prologue or an epilogue is to run. It has the original tiling: see row_block.
typedef struct {
    const RowTiling *tiling;
    Strip row;
    Segment segment;
} RowStage;

#if ROW_STAGES
KERNEL_INLINE Pair row_run(RowStage stage, int which, int64_t step, Pair value) {
    stage.row.sweep = &stage.tiling->sweep;
    sweep_run(&stage.tiling->fusion, which, (SweepBatch){stage.row, stage.segment, step, 1},
              &value);
    return value;
}
#else
#define row_run(stage, which, step, value) (value)
#endif

// The streams of one segment, for the row that is read and for the row that is written.
typedef struct {
    Stream x, addend, sum, gradient, weight;
    RowStage prologue;
} RowReader;

typedef struct {
    Stream x, gradient, weight, bias, y;
    RowStage epilogue;
} RowWriter;

KERNEL_INLINE RowReader row_reader(const RowTiling *tiling, const RowTiling *original, Strip row,
                                   Segment segment) {
    int weighs = ROW_WEIGHS_FIRST(tiling) || ROW_HAS(tiling, ROW_GRADIENT);
    return (RowReader){
        ROW_STREAM_IF(1, tiling, row, segment, ROW_X),
        ROW_STREAM(tiling, row, segment, ROW_ADDEND),
        ROW_STREAM(tiling, row, segment, ROW_SUM),
        ROW_STREAM(tiling, row, segment, ROW_GRADIENT),
        ROW_STREAM_IF(ROW_HAS(tiling, ROW_WEIGHT) && weighs, tiling, row, segment, ROW_WEIGHT),
        {original, row, segment}};
}

KERNEL_INLINE RowWriter row_writer(const RowTiling *tiling, const RowTiling *original, Strip row,
                                   Segment segment) {
    return (RowWriter){
        ROW_STREAM_IF(!ROW_IS_HELD(tiling), tiling, row, segment, ROW_X),
        ROW_STREAM(tiling, row, segment, ROW_GRADIENT),
        ROW_STREAM_IF(ROW_WEIGHS_LAST(tiling) && !ROW_HOLDS_ANY(tiling, ROW_HOLDS_WEIGHT), tiling,
                      row, segment, ROW_WEIGHT),
        ROW_STREAM(tiling, row, segment, ROW_BIAS),
        ROW_STREAM(tiling, row, segment, ROW_Y),
        {original, row, segment}};
}

KERNEL_INLINE Pair row_load(const RowTiling *tiling, const RowReader *reader, int64_t step) {
    Pair value = pair_of(vector_of(0));
    if (ROW_RUNS(tiling, SWEEP_PROLOGUE)) {
        value = row_run(reader->prologue, SWEEP_PROLOGUE, step, value);
        if (!ROW_IS_SOFTMAX(tiling) && STREAM_IS_PARTIAL(reader->x, step))
            value = sweep_pad(&tiling->sweep, value, vector_of(0));
    } else {
        value = stream_load(reader->x, step);
    }
    if (ROW_HAS(tiling, ROW_ADDEND))
        value = pair_add(value, stream_load(reader->addend, step));
    if (ROW_HAS(tiling, ROW_SUM))
        stream_store(reader->sum, step, value);
    if (ROW_WEIGHS_FIRST(tiling))
        value = pair_multiply(value, stream_load(reader->weight, step));
    if (ROW_IS_SOFTMAX(tiling) && STREAM_IS_PARTIAL(reader->x, step) &&
        !SWEEP_HAS(&tiling->sweep, SWEEP_ACROSS))
        value = sweep_pad(&tiling->sweep, value, vector_of(-__builtin_inff()));
    return value;
}

// Takes a step into the row's tally, which is a maximum or a sum.
KERNEL_INLINE Pair row_read_step(const RowTiling *tiling, const RowReader *reader, int64_t step,
                                 Pair *held, Pair tally) {
#if ROW_MAY_BE(ROW_QUANTISE)
    if (ROW_KIND_IS(tiling, ROW_QUANTISE) && ROW_COMPARES_HALVES(tiling))
        return (Pair){row_larger_halves(reader->x, step, tally.first), tally.second};
#endif
    Pair value = row_load(tiling, reader, step);
    if (ROW_IS_HELD(tiling))
        held[step] = value;
#if ROW_MAY_BE(ROW_QUANTISE)
    if (ROW_KIND_IS(tiling, ROW_QUANTISE))
        return (Pair){row_larger_magnitude(vector_abs(value.first), tally.first),
                      row_larger_magnitude(vector_abs(value.second), tally.second)};
#endif
    if (ROW_IS_SOFTMAX(tiling))
        return (Pair){vector_max(value.first, tally.first), vector_max(value.second, tally.second)};
    if (ROW_KIND_IS(tiling, ROW_RMS_NORM))
        value = pair_multiply(value, value);
    if (ROW_KIND_IS(tiling, ROW_RMS_GRADIENT))
        value = pair_multiply(value, pair_multiply(stream_load(reader->gradient, step),
                                                   stream_load(reader->weight, step)));
    return pair_add(tally, value);
}

KERNEL_INLINE void row_write_step(const RowTiling *tiling, const RowWriter *writer, int64_t step,
                                  const Pair *held, const Pair *weights, Pair factor, Pair slope) {
    Pair x = ROW_IS_HELD(tiling) ? held[step] : stream_load(writer->x, step);
    Pair value = ROW_HAS(tiling, ROW_GRADIENT) ? stream_load(writer->gradient, step) : x;
    if (ROW_HAS(tiling, ROW_GRADIENT)) // first, since this product is known to be finite
        value = pair_multiply(value, stream_load(writer->weight, step));
    value = ROW_KIND_IS(tiling, ROW_LOG_SOFTMAX) ? pair_add(value, factor)
                                                 : pair_multiply(value, factor);
    if (ROW_WEIGHS_LAST(tiling) && !ROW_HAS(tiling, ROW_GRADIENT))
        value = pair_multiply(value, ROW_HOLDS_ANY(tiling, ROW_HOLDS_WEIGHT)
                                         ? weights[step]
                                         : stream_load(writer->weight, step));
    if (ROW_HAS(tiling, ROW_BIAS))
        value = pair_add(value, stream_load(writer->bias, step));
    if (ROW_HAS(tiling, ROW_GRADIENT))
        value = pair_add(value, pair_multiply(x, slope));
#if ROW_MAY_BE(ROW_QUANTISE)
    if (ROW_KIND_IS(tiling, ROW_QUANTISE))
        row_store_quantised(tiling, writer->y, step, value);
#endif
    if (ROW_RUNS(tiling, SWEEP_EPILOGUE))
        (void)row_run(writer->epilogue, SWEEP_EPILOGUE, step, value);
    else if (!ROW_KIND_IS(tiling, ROW_QUANTISE))
        stream_store(writer->y, step, value);
}

// A block's first passes only read, and its last ones only write.
typedef struct {
    Strip incoming, outgoing;
    int reads, writes;
} RowPass;

// Writes the row that is in the slot while the next takes its place, and returns that one's tally.
KERNEL_INLINE Pair row_pass(const RowTiling *tiling, const RowTiling *original, RowPass pass,
                            RowSlot *slot, const Pair *weights) {
    Pair total = pair_of(vector_of(ROW_IS_SOFTMAX(tiling) ? -__builtin_inff() : 0));
    Pair excess = total, factor = slot->factor, slope = slot->slope, *held = slot->held;
    for (int64_t i = 0; i < sweep_segment_count(&tiling->sweep); i++) {
        Segment segment = strip_segment(pass.incoming, i);
        RowReader reader = row_reader(tiling, original, pass.incoming, segment);
        RowWriter writer =
            row_writer(tiling, original, pass.outgoing, strip_segment(pass.outgoing, i));
        Pair tally = ROW_SEEKS_LARGEST(tiling) ? total : pair_of(vector_of(0));
        for (int64_t step = 0; step < segment.steps; step++) {
            if (__builtin_expect(pass.writes, 1))
                row_write_step(tiling, &writer, step, held, weights, factor, slope);
            if (__builtin_expect(pass.reads, 1))
                tally = row_read_step(tiling, &reader, step, held, tally);
        }
        held += ROW_IS_HELD(tiling) ? segment.steps : 0;
        weights += ROW_HOLDS_ANY(tiling, ROW_HOLDS_WEIGHT) ? segment.steps : 0;
        if (ROW_SEEKS_LARGEST(tiling))
            total = tally;
        else
            sweep_accumulate(&tiling->sweep, &total, &excess, tally);
    }
    return total;
}

#if ROW_MAY_BE(ROW_RMS_NORM)
// For a row whose squares overflow. Its rstd still fits, so it is written like any other.
KERNEL_INLINE float row_wide_rstd(const RowTiling *tiling, Strip row, const Pair *held) {
    const Line line = {row, tiling->length};
    int64_t count =
        ROW_IS_HELD(tiling) ? row.sweep->runs * row.sweep->run_steps * 2 * LANES : line.length;
    double squares = 0;
    for (int64_t i = 0; i < count; i++) {
        double x = ROW_IS_HELD(tiling) ? ((const float *)held)[i]
                                       : line_load(&line, &tiling->operands[ROW_X], i);
        squares += x * x;
    }
    return (float)(1 /
                   __builtin_sqrt(squares / (double)line.length + tiling_real(tiling->epsilon)));
}
#endif

// The conclusions store the statistics of a row that has been read, and ready its slot for writing.
// Each returns 0 instead if float cannot be trusted with this row.

KERNEL_INLINE int row_conclude_norm(const RowTiling *tiling, const RowTiling *original, Strip row,
                                    RowSlot *slot, Pair tally) {
    VFloat variance = row_variance(tiling, tally);
#if ROW_MAY_BE(ROW_LAYER_NORM)
    if (ROW_KIND_IS(tiling, ROW_LAYER_NORM))
        variance = row_centre(tiling, row, slot, tally);
#endif
    if (ROW_MAY_BE_SLOW(tiling) && !row_is_between(variance, SWEEP_LEAST_SUM, __builtin_inff()))
        return 0;

    VFloat rstd = 1.0F / vector_sqrt(variance);
#if ROW_MAY_BE(ROW_RMS_NORM)
    if (__builtin_expect(variance[0] > __FLT_MAX__, 0))
        rstd = vector_of(row_wide_rstd(
            original, (Strip){&original->sweep, row.args, row.position, 0}, slot->held));
#endif
    slot->factor = pair_of(rstd);
    if (ROW_HAS(tiling, ROW_STATISTIC))
        strip_store_result(row, &tiling->operands[ROW_STATISTIC], slot->factor);
    return 1;
}

// dx = dy * gamma * rstd - x * rstd^3 * mean(dy * gamma * x)
KERNEL_INLINE int row_conclude_gradient(const RowTiling *tiling, Strip row, RowSlot *slot,
                                        Pair tally) {
    Stream statistic = strip_stream(row, strip_segment(row, 0), &tiling->operands[ROW_STATISTIC]);
    VFloat rstd = stream_load_uniform(statistic, 0).first;
    VFloat mean = sweep_fold_sum(row.sweep, tally).first * (1 / (float)tiling->length);
    slot->factor = pair_of(rstd);
    slot->slope = pair_of(-mean * rstd * rstd * rstd);

    // These bounds keep the slope normal.
    if (!row_is_between(rstd, 0x1p-20F, 0x1p20F))
        return 0;
    return row_is_between(vector_abs(mean), 0x1p-64F, 0x1p64F) || mean[0] == 0;
}

KERNEL_INLINE int row_conclude(const RowTiling *tiling, const RowTiling *original, Strip row,
                               RowSlot *slot) {
    Pair tally = slot->factor;
#if ROW_MAY_BE(ROW_SOFTMAX) || ROW_MAY_BE(ROW_LOG_SOFTMAX)
    if (ROW_IS_SOFTMAX(tiling)) {
        slot->factor = row_softmax_factor(tiling, row, slot->held, tally);
        return 1;
    }
#endif
#if ROW_MAY_BE(ROW_QUANTISE)
    if (ROW_KIND_IS(tiling, ROW_QUANTISE))
        return row_conclude_quantising(tiling, row, slot, tally);
#endif
    if (ROW_KIND_IS(tiling, ROW_RMS_GRADIENT))
        return row_conclude_gradient(tiling, row, slot, tally);
    return row_conclude_norm(tiling, original, row, slot, tally);
}

// The slow path leaves a norm's row in scratch. Any other it writes at once, and a factor of NaN
// says so.
KERNEL_INLINE void row_settle(const RowTiling *tiling, const RowTiling *original, Strip row,
                              RowSlot *slot) {
    if (__builtin_expect(row_conclude(tiling, original, row, slot), 1))
        return;
#if ROW_SLOW
    row_slow(original, row.args, row.position, slot);
    slot->factor = pair_of(vector_of(ROW_IS_NORM(tiling) ? 1 : __builtin_nanf("")));
#endif
}

KERNEL_INLINE int row_is_written(const RowTiling *tiling, const RowSlot *slot) {
    return ROW_MAY_BE_SLOW(tiling) && !ROW_IS_NORM(tiling) &&
           __builtin_isnan(slot->factor.first[0]);
}

KERNEL_INLINE RowSlot *row_slot(const RowTiling *tiling, void *scratch, int64_t index) {
    return (RowSlot *)((Pair *)scratch + index * tiling->slot_steps);
}

// Widens the weight, which all rows share, into the slot after the last.
KERNEL_INLINE void row_hold_weight(const RowTiling *tiling, Strip row, Pair *held) {
    for (int64_t i = 0; i < sweep_segment_count(row.sweep); i++) {
        Segment segment = strip_segment(row, i);
        Stream weight = strip_stream(row, segment, &tiling->operands[ROW_WEIGHT]);
        for (int64_t step = 0; step < segment.steps; step++)
            *held++ = stream_load(weight, step);
    }
}

// Rows are concluded a batch at a time, so that their folds, roots and divisions overlap. Until
// then a row's tally stands in for its factor. `tiling` may be a private copy of `original`, whose
// address must not escape.
KERNEL_INLINE int row_block(const RowTiling *tiling, const RowTiling *original, void *const args[],
                            void *scratch, int64_t block) {
    const Sweep *sweep = &tiling->sweep;
    int64_t first = block * sweep->items_per_block, batch = tiling->batch;
    int64_t end = lesser(first + sweep->items_per_block, sweep->items);
    Pair *weights = row_slot(tiling, scratch, batch)->held;
    if (ROW_HOLDS_ANY(tiling, ROW_HOLDS_WEIGHT))
        row_hold_weight(tiling, sweep_strip(sweep, args, first), weights);
    for (int64_t base = first; base < end + batch; base += batch) {
        int64_t count = batch == 1 ? 1 : lesser(batch, end + batch - base);
        for (int64_t i = 0, item = base; i < count; i++, item++) {
            RowSlot *slot = row_slot(tiling, scratch, i);
            int writes = base > first && !row_is_written(tiling, slot);
            RowPass pass = {sweep_strip(sweep, args, lesser(item, end - 1)),
                            sweep_strip(sweep, args, greater(item - batch, first)), item < end,
                            writes};
            slot->factor = row_pass(tiling, original, pass, slot, weights);
        }
        for (int64_t i = 0; i < batch && base + i < end; i++)
            row_settle(tiling, original, sweep_strip(sweep, args, base + i),
                       row_slot(tiling, scratch, i));
    }
    return 0;
}

KERNEL_INLINE int row_kernel(const RowTiling *tiling, void *const args[], void *scratch,
                             int64_t block) {
#ifndef ROW_KIND
    // The fallback gets a second loop for plain, whole, adjacent steps. Only in a private copy of
    // the tiling can the compiler see that those features stay clear.
    if (!SWEEP_HAS(&tiling->sweep, SWEEP_TAIL | SWEEP_STRIDED) && !tiling->stages) {
        RowTiling simple;
        __builtin_memcpy(&simple, tiling, __builtin_offsetof(RowTiling, fusion));
        simple.stages = 0;
        simple.sweep.features &= ~(SWEEP_TAIL | SWEEP_STRIDED);
        return row_block(&simple, tiling, args, scratch, block);
    }
#endif
    return row_block(tiling, tiling, args, scratch, block);
}
