// Softmax, RMS normalisation and dynamic quantisation. Each reads its row once, into scratch as
// floats, so outputs may lie on top of inputs.
#pragma once

#include "exponential.h"
#include "lanes.h"
#include "row_tiling.h"
#include "sweep.h"

#ifdef ROW_KIND
#define ROW_KIND_IS(tiling, which) (ROW_KIND == (which))
#define ROW_HAS(tiling, operand) ((ROW_OPERANDS >> (operand)) & 1)
#else
#define ROW_KIND_IS(tiling, which) ((tiling)->kind == (which))
#define ROW_HAS(tiling, operand) ((tiling)->operands[operand].run.argument >= 0)
#endif

#define ROW_STREAM(tiling, row, segment, operand)                                        \
    (ROW_HAS(tiling, operand) ? strip_stream(row, segment, &(tiling)->operands[operand]) \
                              : (Stream){(row).sweep, &(tiling)->operands[operand], 0, 0})

// Reads the row, and returns its maximum.
KERNEL_INLINE Pair row_read_largest(const RowTiling *tiling, Strip row, Pair *held) {
    VFloat lowest = vector_of(-__builtin_inff());
    Pair largest = pair_of(lowest);
    for (int64_t i = 0; i < sweep_segment_count(row.sweep); i++) {
        Segment segment = strip_segment(row, i);
        Stream x = strip_stream(row, segment, &tiling->operands[ROW_X]);
        for (int64_t step = 0; step < segment.steps; step++) {
            Pair value = stream_load(x, step);
            if (STREAM_IS_PARTIAL(x, step) && !SWEEP_HAS(row.sweep, SWEEP_ACROSS))
                value = sweep_pad(row.sweep, value, lowest);
            largest = (Pair){vector_max(value.first, largest.first),
                             vector_max(value.second, largest.second)};
            *held++ = value;
        }
    }
    if (SWEEP_HAS(row.sweep, SWEEP_ACROSS))
        return largest;
    return pair_of(vector_of(vector_largest(vector_max(largest.first, largest.second))));
}

// e^x for x <= 0. A result that will be rounded to 16 bits needs only a minimax quartic for 2^r,
// which is within 3e-6.
KERNEL_INLINE VFloat row_exp(const RowTiling *tiling, VFloat x) {
    if (!ELEMENT_IS_HALF(tiling->operands[ROW_Y].run.element))
        return vector_exp_negative(x);
    x = vector_max(vector_of(-88.0F), x);
    VFloat biased = x * 0x1.715476p0F + (ROUNDING_BIAS + 127);
    VFloat r = x * 0x1.715476p0F - (biased - (ROUNDING_BIAS + 127));
    VFloat power = (((r * 0.009582856F + 0.05590644F) * r + 0.24024099F) * r + 0.6931242F) * r + 1;
    return power * (VFloat)((VBits)biased << 23);
}

// Replaces each held x by e^(x - largest), and returns their sum.
KERNEL_INLINE Pair row_exponentiate(const RowTiling *tiling, Strip row, Pair *held, Pair largest) {
    Pair total = pair_of(vector_of(0)), excess = total;
    for (int64_t i = 0; i < sweep_segment_count(row.sweep); i++) {
        Pair sum = pair_of(vector_of(0));
        for (Pair *end = held + strip_segment(row, i).steps; held < end; held++) {
            *held = (Pair){row_exp(tiling, held->first - largest.first),
                           row_exp(tiling, held->second - largest.second)};
            sum = pair_add(sum, *held);
        }
        sweep_accumulate(row.sweep, &total, &excess, sum);
    }
    return sweep_fold_sum(row.sweep, total);
}

// Reads the row, with its addend, and returns the sum of its squares.
KERNEL_INLINE Pair row_read_squares(const RowTiling *tiling, Strip row, Pair *held) {
    Pair total = pair_of(vector_of(0)), excess = total;
    for (int64_t i = 0; i < sweep_segment_count(row.sweep); i++) {
        Segment segment = strip_segment(row, i);
        Stream x = strip_stream(row, segment, &tiling->operands[ROW_X]);
        Stream addend = ROW_STREAM(tiling, row, segment, ROW_ADDEND);
        Stream sum = ROW_STREAM(tiling, row, segment, ROW_SUM);
        Pair squares = pair_of(vector_of(0));
        for (int64_t step = 0; step < segment.steps; step++) {
            Pair value = stream_load(x, step);
            if (ROW_HAS(tiling, ROW_ADDEND))
                value = pair_add(value, stream_load(addend, step));
            if (ROW_HAS(tiling, ROW_SUM))
                stream_store(sum, step, value);
            squares = pair_add(squares, pair_multiply(value, value));
            *held++ = value;
        }
        sweep_accumulate(row.sweep, &total, &excess, squares);
    }
    return sweep_fold_sum(row.sweep, total);
}

// y = held * factor * weight + bias
KERNEL_INLINE void row_write_scaled(const RowTiling *tiling, Strip row, const Pair *held,
                                    Pair factor) {
    for (int64_t i = 0; i < sweep_segment_count(row.sweep); i++) {
        Segment segment = strip_segment(row, i);
        Stream y = strip_stream(row, segment, &tiling->operands[ROW_Y]);
        Stream weight = ROW_STREAM(tiling, row, segment, ROW_WEIGHT);
        Stream bias = ROW_STREAM(tiling, row, segment, ROW_BIAS);
        for (int64_t step = 0; step < segment.steps; step++) {
            Pair value = pair_multiply(*held++, factor);
            if (ROW_HAS(tiling, ROW_WEIGHT))
                value = pair_multiply(value, stream_load(weight, step));
            if (ROW_HAS(tiling, ROW_BIAS))
                value = pair_add(value, stream_load(bias, step));
            stream_store(y, step, value);
        }
    }
}

// Compares the bits of two magnitudes, which puts NaN above all else.
KERNEL_INLINE VFloat row_larger_magnitude(VFloat a, VFloat b) {
#if defined(__AVX2__)
    __asm__("vpmaxsd %2, %1, %0" : "=v"(a) : "v"(a), "v"(b));
    return a;
#else
    return vector_select((VInt)a > (VInt)b, a, b);
#endif
}

// Reads the row, times its weight, and returns its largest magnitude.
KERNEL_INLINE VFloat row_read_magnitude(const RowTiling *tiling, Strip row, Pair *held) {
    VFloat largest = vector_of(0);
    for (int64_t i = 0; i < sweep_segment_count(row.sweep); i++) {
        Segment segment = strip_segment(row, i);
        Stream x = strip_stream(row, segment, &tiling->operands[ROW_X]);
        Stream weight = ROW_STREAM(tiling, row, segment, ROW_WEIGHT);
        for (int64_t step = 0; step < segment.steps; step++) {
            Pair value = stream_load(x, step);
            if (ROW_HAS(tiling, ROW_WEIGHT))
                value = pair_multiply(value, stream_load(weight, step));
            largest = row_larger_magnitude(
                largest, row_larger_magnitude(vector_abs(value.first), vector_abs(value.second)));
            *held++ = value;
        }
    }
    VECTOR_FOLD(largest, row_larger_magnitude);
    return largest;
}

// To nearest, ties to even, in the lowest byte. NaN, as from a row of zeros, gives 0.
KERNEL_INLINE VBits row_round_to_byte(VFloat x) {
    VInt number = x == x; // NOLINT(misc-redundant-expression)
    return (VBits)((VFloat)((VInt)x & number) + ROUNDING_BIAS) & 0xff;
}

#define ROW_EVERY_OTHER(lane, from) (2 * (lane) + (from))

KERNEL_INLINE void row_store_quantised(const RowTiling *tiling, Stream y, int64_t step, Pair x) {
    if (!SWEEP_HAS(y.sweep, SWEEP_INTERLEAVED))
        x = (Pair){SHUFFLE(x.first, x.second, EACH_LANE(ROW_EVERY_OTHER, 0)),
                   SHUFFLE(x.first, x.second, EACH_LANE(ROW_EVERY_OTHER, 1))};
    VHalf bytes = vector_narrow(row_round_to_byte(x.first) | row_round_to_byte(x.second) << 8);
    if (ELEMENT_USED(ELEMENT_INT4) && tiling->nibbles) {
        VBytes nibbles = CONVERT((bytes & 0xf) | (bytes >> 4 & 0xf0), VBytes);
        __builtin_memcpy(stream_at(y, step), &nibbles, (uint64_t)stream_count(y, step) / 2);
    } else if (STREAM_IS_STRIDED(y) || STREAM_IS_PARTIAL(y, step)) {
        VHalf packed = bytes;
        stream_unpack(y, step, &packed);
    } else {
        __builtin_memcpy(stream_at(y, step), &bytes, sizeof bytes);
    }
}

KERNEL_INLINE void row_write_quantised(const RowTiling *tiling, Strip row, const Pair *held,
                                       Pair factor) {
    for (int64_t i = 0; i < sweep_segment_count(row.sweep); i++) {
        Segment segment = strip_segment(row, i);
        Stream y = strip_stream(row, segment, &tiling->operands[ROW_Y]);
        for (int64_t step = 0; step < segment.steps; step++)
            row_store_quantised(tiling, y, step, pair_multiply(*held++, factor));
    }
}

// Reads the row, stores its statistic, and returns what to multiply the held values by.
KERNEL_INLINE Pair row_read(const RowTiling *tiling, Strip row, Pair *held) {
    if (ROW_KIND_IS(tiling, ROW_SOFTMAX)) {
        Pair sum = row_exponentiate(tiling, row, held, row_read_largest(tiling, row, held));
        return (Pair){1.0F / sum.first, 1.0F / sum.second};
    }
    VFloat factor, statistic;
    if (ROW_KIND_IS(tiling, ROW_QUANTISE)) {
        factor = (tiling->nibbles ? 7.0F : 127.0F) / row_read_magnitude(tiling, row, held);
        statistic = 1.0F / factor;
    } else {
        VFloat mean = row_read_squares(tiling, row, held).first * (1.0F / (float)tiling->length);
        statistic = factor = 1.0F / vector_sqrt(mean + (float)tiling_real(tiling->epsilon));
    }
    if (ROW_HAS(tiling, ROW_STATISTIC))
        strip_store_result(row, &tiling->operands[ROW_STATISTIC], pair_of(statistic));
    return pair_of(factor);
}

KERNEL_INLINE void row_write(const RowTiling *tiling, Strip row, const Pair *held, Pair factor) {
    if (ROW_KIND_IS(tiling, ROW_QUANTISE))
        row_write_quantised(tiling, row, held, factor);
    else
        row_write_scaled(tiling, row, held, factor);
}

// Short rows are read a batch at a time, so that one's fold, root and division overlap the next
// one's loads. In scratch each row's factor comes before its values.
KERNEL_INLINE int row_kernel(const RowTiling *tiling, void *const args[], void *scratch,
                             int64_t block) {
    const Sweep *sweep = &tiling->sweep;
    int64_t first = block * sweep->items_per_block, slot = 1 + sweep->runs * sweep->run_steps;
    int64_t end = lesser(first + sweep->items_per_block, sweep->items);
    for (; first < end; first += tiling->batch) {
        int64_t count = tiling->batch == 1 ? 1 : lesser(tiling->batch, end - first);
        Pair *held = scratch;
        for (int64_t i = 0; i < count; i++, held += slot)
            *held = row_read(tiling, sweep_strip(sweep, args, first + i), held + 1);
        held = scratch;
        for (int64_t i = 0; i < count; i++, held += slot)
            row_write(tiling, sweep_strip(sweep, args, first + i), held + 1, *held);
    }
    return 0;
}
