// Sums, extremes and arg-maxima over any axes. When the lanes lie across a kept axis, all the
// strips of a tile advance together, a segment at a time, so that memory is read in long runs.
#pragma once

#include "kernels/reduce/common.h"
#include "kernels/reduce/slow.h"
#include "kernels/simd/lanes.h"

#define REDUCE_HOLDS_FLOATS(element) \
    (ELEMENT_IS(element, ELEMENT_FLOAT) || ELEMENT_IS_HALF(element))

typedef uint8_t ReduceBytes __attribute__((vector_size(VECTOR_BYTES)));

typedef struct {
    Pair value;
    Pair extra; // the excess of a compensated sum, or the step at which each maximum was met
} ReduceState;

_Static_assert(sizeof(ReduceState) == REDUCE_STATE_VECTORS * sizeof(VFloat), "scratch is sized so");

// The bytes from `distance` on, and then those before it.
KERNEL_INLINE VFloat reduce_rotate(VFloat x, int64_t distance) {
    VFloat twice[2] = {x, x};
    return floats_load(ELEMENT_FLOAT, (const char *)twice + distance);
}

// The terms of one segment, which must be taken in order.
typedef struct {
    Strip strip;
    Segment segment;
    Stream x;
    Pair *batch; // room for SWEEP_BATCH
} ReduceTerms;

#if REDUCE_STAGES
SWEEP_RUN void reduce_fill_batch(const ReduceTiling *tiling, ReduceTerms terms, int64_t first) {
    int64_t count = lesser(SWEEP_BATCH, terms.segment.steps - first);
    if (REDUCE_RUNS(tiling, SWEEP_PROLOGUE)) {
        SweepBatch batch = {terms.strip, terms.segment, first, count};
        sweep_run(&tiling->fusion, SWEEP_PROLOGUE, batch, terms.batch);
    } else {
        SWEEP_EACH_STEP (i, count)
            terms.batch[i] = stream_load(terms.x, first + i);
    }
    if (REDUCE_RUNS(tiling, REDUCE_TERM))
        sweep_map(&tiling->term, terms.batch, count);
}
#endif

KERNEL_INLINE Pair reduce_load_terms(const ReduceTiling *tiling, ReduceTerms terms, int64_t step) {
#if REDUCE_STAGES
    if (REDUCE_RUNS(tiling, SWEEP_PROLOGUE | REDUCE_TERM)) {
        if (step % SWEEP_BATCH == 0)
            reduce_fill_batch(tiling, terms, step);
        return terms.batch[step % SWEEP_BATCH];
    }
#endif
    (void)tiling;
    return stream_load(terms.x, step);
}

KERNEL_INLINE Pair reduce_sum_terms(const ReduceTiling *tiling, Strip strip, Segment segment) {
    Pair sum = pair_of(vector_of(0)), batch[SWEEP_BATCH];
    ReduceTerms terms = {strip, segment, strip_stream(strip, segment, &tiling->x), batch};
    // The lanes that a partial step lacks are loaded as 0, but may not have stayed so.
    int pads = REDUCE_RUNS(tiling, SWEEP_PROLOGUE) || REDUCE_FORM_HAS(tiling, REDUCE_POWERS);
#if !(REDUCE_STAGES & SWEEP_PROLOGUE) && !(REDUCE_FORM & REDUCE_POWERS)
#pragma GCC unroll 4
#endif
    for (int64_t step = 0; step < segment.steps; step++) {
        Pair value = reduce_load_terms(tiling, terms, step);
        if (pads && STREAM_IS_PARTIAL(terms.x, step))
            value = sweep_pad(strip.sweep, value, vector_of(0));
        sum = pair_add(sum, value);
    }
    return sum;
}

KERNEL_INLINE VFloat reduce_plain_add(const Operand *type, VFloat a, VFloat b) {
    if (ELEMENT_IS(type->element, ELEMENT_DOUBLE))
        return (VFloat)((VDouble)a + (VDouble)b);
    if (ELEMENT_IS(type->element, ELEMENT_BOOL))
        return (VFloat)((VBits)a | (VBits)b);
    switch (type->element_size) {
    case 1: return (VFloat)((ReduceBytes)a + (ReduceBytes)b);
    case 2: return (VFloat)((VShorts)a + (VShorts)b);
    case 4: return (VFloat)((VBits)a + (VBits)b);
    default: return (VFloat)((VLongBits)a + (VLongBits)b);
    }
}

KERNEL_INLINE Pair reduce_plain_add_pairs(const Operand *type, Pair a, Pair b) {
    return (Pair){reduce_plain_add(type, a.first, b.first),
                  reduce_plain_add(type, a.second, b.second)};
}

KERNEL_INLINE void reduce_plain_segment(Stream x, Segment segment, ReduceState *state) {
    Pair sum = pair_of(vector_of(0));
    for (int64_t step = 0; step < segment.steps; step++)
        sum = reduce_plain_add_pairs(&x.operand->run, sum, stream_load(x, step));
    state->value = reduce_plain_add_pairs(&x.operand->run, state->value, sum);
}

KERNEL_INLINE Pair reduce_plain_fold(const Operand *type, Pair sum) {
    VFloat all = reduce_plain_add(type, sum.first, sum.second);
    for (int64_t distance = VECTOR_BYTES / 2; distance >= type->element_size; distance /= 2)
        all = reduce_plain_add(type, all, reduce_rotate(all, distance));
    return pair_of(all);
}

KERNEL_INLINE VFloat reduce_lowest(int64_t element) {
    if (ELEMENT_IS(element, ELEMENT_INT32))
        return (VFloat)((VInt){0} + INT32_MIN);
    if (ELEMENT_IS(element, ELEMENT_INT64))
        return (VFloat)((VLong){0} + INT64_MIN);
    if (ELEMENT_IS(element, ELEMENT_DOUBLE))
        return (VFloat)((VDouble){0} - __builtin_inf());
    return vector_of(-__builtin_inff());
}

// Where a > b, with NaN above all else.
KERNEL_INLINE VInt reduce_exceeds(int64_t element, VFloat a, VFloat b) {
    if (ELEMENT_IS(element, ELEMENT_INT32))
        return (VInt)a > (VInt)b;
    if (ELEMENT_IS(element, ELEMENT_INT64))
        return (VInt)((VLong)a > (VLong)b);
    // NOLINTBEGIN(misc-redundant-expression)
    if (ELEMENT_IS(element, ELEMENT_DOUBLE))
        return ~(VInt)((VDouble)a <= (VDouble)b) & (VInt)((VDouble)b == (VDouble)b);
    return ~(a <= b) & (b == b);
    // NOLINTEND(misc-redundant-expression)
}

#define REDUCE_LARGER(Type, a, b) vector_select((VInt)((Type)(a) > (Type)(b)), a, b)

// Integers are compared as unsigned. A NaN wins, and stays a NaN whatever is ORed into it.
KERNEL_INLINE VFloat reduce_larger(const Operand *type, VFloat x, VFloat best) {
    if (REDUCE_HOLDS_FLOATS(type->element))
        return (VFloat)((VInt)vector_max(x, best) | ((VInt)x & IS_NAN(x)));
    if (ELEMENT_IS(type->element, ELEMENT_DOUBLE))
        return vector_select(reduce_exceeds(ELEMENT_DOUBLE, x, best), x, best);
    switch (type->element_size) {
    case 1: return REDUCE_LARGER(ReduceBytes, x, best);
    case 2: return REDUCE_LARGER(VShorts, x, best);
    case 4: return REDUCE_LARGER(VBits, x, best);
    default: return REDUCE_LARGER(VLongBits, x, best);
    }
}

KERNEL_INLINE Pair reduce_flip(const ReduceTiling *tiling, Pair x) {
    return (Pair){(VFloat)((VLong)x.first ^ tiling->flip),
                  (VFloat)((VLong)x.second ^ tiling->flip)};
}

#define REDUCE_IS_REAL(element) \
    (REDUCE_HOLDS_FLOATS(element) || ELEMENT_IS(element, ELEMENT_DOUBLE))

// Puts what reduce_larger never prefers in the lanes that a partial step lacks.
KERNEL_INLINE Pair reduce_pad_least(const Sweep *sweep, const Operand *type, Pair x) {
    if (REDUCE_IS_REAL(type->element))
        return sweep_pad(sweep, x, reduce_lowest(type->element));
    return pair_load_bytes((const char *)&x, sweep->tail * type->element_size);
}

KERNEL_INLINE Pair reduce_maximum_segment(const ReduceTiling *tiling, Strip strip, Segment segment,
                                          Pair best) {
    Stream x = strip_stream(strip, segment, &tiling->x);
    Pair batch[SWEEP_BATCH];
    ReduceTerms terms = {strip, segment, x, batch};
    const Operand *type = &tiling->x.run;
    for (int64_t step = 0; step < segment.steps; step++) {
        Pair value = reduce_flip(tiling, reduce_load_terms(tiling, terms, step));
        if (STREAM_IS_PARTIAL(x, step))
            value = reduce_pad_least(x.sweep, type, value);
        best = (Pair){reduce_larger(type, value.first, best.first),
                      reduce_larger(type, value.second, best.second)};
    }
    return best;
}

KERNEL_INLINE VFloat reduce_maximum_fold(const Operand *type, Pair best) {
    VFloat all = reduce_larger(type, best.first, best.second);
    if (REDUCE_HOLDS_FLOATS(type->element)) {
#define REDUCE_COMBINE(a, b) reduce_larger(type, a, b)
        VECTOR_FOLD(all, REDUCE_COMBINE);
        return all;
    }
    for (int64_t distance = VECTOR_BYTES / 2; distance >= type->element_size; distance /= 2)
        all = reduce_larger(type, all, reduce_rotate(all, distance));
    return all;
}

// The first segment that holds a sweep's maximum. Tracking positions costs twice as much as this,
// and is then needed in that segment alone.
KERNEL_INLINE int64_t reduce_find_peak(const ReduceTiling *tiling, Strip strip) {
    const Operand *type = &tiling->x.run;
    VFloat lowest = reduce_lowest(type->element), best = lowest;
    int64_t peak = 0;
    for (int64_t index = 0; index < sweep_segment_count(strip.sweep); index++) {
        Segment segment = strip_segment(strip, index);
        VFloat largest = reduce_maximum_fold(
            type, reduce_maximum_segment(tiling, strip, segment, pair_of(lowest)));
        if (reduce_exceeds(type->element, largest, best)[0]) {
            best = largest;
            peak = index;
        }
    }
    return peak;
}

KERNEL_INLINE void reduce_keep_larger(int64_t element, VFloat *best, VFloat *best_step, VFloat x,
                                      VInt step) {
    VInt larger = reduce_exceeds(element, x, *best);
    *best = vector_select(larger, x, *best);
    *best_step = vector_select(larger, (VFloat)step, *best_step);
}

KERNEL_INLINE void reduce_argmax_segment(Stream x, Segment segment, ReduceState *state) {
    int64_t element = x.operand->run.element;
    Pair best = state->value, best_step = state->extra;
    VInt number = (VInt){0} + (int32_t)segment.first_step;
    for (int64_t step = 0; step < segment.steps; step++, number += 1) {
        Pair value = stream_load(x, step);
        if (STREAM_IS_PARTIAL(x, step))
            value = sweep_pad(x.sweep, value, reduce_lowest(element));
        reduce_keep_larger(element, &best.first, &best_step.first, value.first, number);
        reduce_keep_larger(element, &best.second, &best_step.second, value.second, number);
    }
    *state = (ReduceState){best, best_step};
}

// Leaves the first maximum of all the lanes, and its index, in the first lane.
KERNEL_INLINE ReduceState reduce_argmax_fold(const Sweep *sweep, int64_t element,
                                             ReduceState state) {
    Pair numbers = sweep_element_numbers(sweep);
    int32_t lanes = (int32_t)sweep->lanes;
    VFloat best = state.value.first, other = state.value.second;
    VInt index = (VInt)state.extra.first * lanes + (VInt)numbers.first;
    VInt other_index = (VInt)state.extra.second * lanes + (VInt)numbers.second;
    for (int64_t distance = VECTOR_BYTES / 2; distance * lanes >= VECTOR_BYTES; distance /= 2) {
        VInt wins = reduce_exceeds(element, other, best) |
                    (~reduce_exceeds(element, best, other) & (other_index < index));
        best = vector_select(wins, other, best);
        index = (VInt)vector_select(wins, (VFloat)other_index, (VFloat)index);
        other = reduce_rotate(best, distance);
        other_index = (VInt)reduce_rotate((VFloat)index, distance);
    }
    return (ReduceState){pair_of(best), pair_of((VFloat)index)};
}

KERNEL_INLINE void reduce_store_indices(const ReduceTiling *tiling, Strip strip, Pair indices) {
    Stream stream = strip_stream(strip, strip_segment(strip, 0), &tiling->index);
    int64_t count = SWEEP_HAS(strip.sweep, SWEEP_ACROSS) ? stream_count(stream, 0) : 1;
    int32_t words[2 * LANES];
    pair_store(ELEMENT_INT32, (char *)words, indices);
    for (int64_t i = 0; i < count; i++) {
        int32_t index = words[strip.sweep->lanes == LANES ? 2 * i : i];
        if (ELEMENT_IS(tiling->index.run.element, ELEMENT_INT64))
            ((int64_t *)stream.start)[i * tiling->index.lane_stride] = index;
        else
            ((int32_t *)stream.start)[i * tiling->index.lane_stride] = index;
    }
}

KERNEL_INLINE ReduceState reduce_fold(const ReduceTiling *tiling, ReduceState state) {
    if (REDUCE_KIND_IS(tiling, REDUCE_SUM))
        state.value = sweep_fold_sum(&tiling->sweep, state.value);
    else if (REDUCE_KIND_IS(tiling, REDUCE_PLAIN_SUM))
        state.value = reduce_plain_fold(&tiling->x.run, state.value);
    else if (REDUCE_KIND_IS(tiling, REDUCE_MAXIMUM))
        state.value = pair_of(reduce_maximum_fold(&tiling->x.run, state.value));
    else
        state = reduce_argmax_fold(&tiling->sweep, tiling->x.run.element, state);
    return state;
}

// These are 0 only where all the elements are.
KERNEL_INLINE Pair reduce_magnitudes(const ReduceTiling *tiling, Strip strip) {
    Pair sum = pair_of(vector_of(0));
    for (int64_t index = 0; index < sweep_segment_count(strip.sweep); index++) {
        Segment segment = strip_segment(strip, index);
        Stream x = strip_stream(strip, segment, &tiling->x);
        for (int64_t step = 0; step < segment.steps; step++) {
            Pair value = stream_load(x, step);
            sum = pair_add(sum, (Pair){vector_abs(value.first), vector_abs(value.second)});
        }
    }
    return sum;
}

// Whether some sum of powers is too small to trust. Zeros are common, and so are told apart.
KERNEL_INLINE int reduce_underflowed(const ReduceTiling *tiling, Strip strip, Pair sum) {
    VInt first = sum.first < SWEEP_LEAST_SUM, second = sum.second < SWEEP_LEAST_SUM;
    if (__builtin_expect(!lanes_any(first | second), 1))
        return 0;
    if (REDUCE_RUNS(tiling, SWEEP_PROLOGUE))
        return 1;
    Pair sizes = reduce_magnitudes(tiling, strip);
    return lanes_any((first & (sizes.first != 0)) | (second & (sizes.second != 0)));
}

// Whether the kernel takes a sum that can leave the range on its way to a result that fits.
KERNEL_INLINE int reduce_may_stray(const ReduceTiling *tiling) {
    if (REDUCE_KIND_IS(tiling, REDUCE_PLAIN_SUM))
        return ELEMENT_IS(tiling->x.run.element, ELEMENT_DOUBLE);
    return REDUCE_KIND_IS(tiling, REDUCE_SUM) && !REDUCE_FORM_HAS(tiling, REDUCE_COUNTS);
}

// Whether any of a strip's sums has left the range.
KERNEL_INLINE int reduce_strayed(const ReduceTiling *tiling, Strip strip, Pair sum) {
    const Sweep *sweep = strip.sweep;
    if (REDUCE_KIND_IS(tiling, REDUCE_PLAIN_SUM))
        return lanes_any((VInt)IS_NAN((VDouble)sum.first * 0 + (VDouble)sum.second * 0));
    if (REDUCE_FORM_HAS(tiling, REDUCE_SQUARES | REDUCE_POWERS)) {
        if (SWEEP_HAS(sweep, SWEEP_ACROSS) && strip.column + sweep->lanes > sweep->width)
            sum = sweep_pad(sweep, sum, vector_of(1));
        if (reduce_underflowed(tiling, strip, sum))
            return 1;
    }
    if (!SWEEP_HAS(sweep, SWEEP_ACROSS))
        return !__builtin_isfinite(sum.first[0]);
    VFloat doubt = sum.first * 0 + sum.second * 0;
    return lanes_any(IS_NAN(doubt));
}

KERNEL_INLINE Pair reduce_end_sum(const ReduceTiling *tiling, Strip strip, Pair sum) {
    Pair result = sum;
#if REDUCE_STAGES & REDUCE_ENDING
    if (REDUCE_RUNS(tiling, REDUCE_ENDING)) {
        Pair ended = sum;
        sweep_map(&tiling->ending, &ended, 1);
        result = ended;
    }
#endif
    if (REDUCE_KIND_IS(tiling, REDUCE_PLAIN_SUM) && REDUCE_FORM_HAS(tiling, REDUCE_MEAN))
        result = (Pair){(VFloat)((VDouble)sum.first / (double)tiling->length),
                        (VFloat)((VDouble)sum.second / (double)tiling->length)};
    if (reduce_may_stray(tiling) && __builtin_expect(reduce_strayed(tiling, strip, sum), 0))
        return reduce_slow(tiling, strip, result);
    return result;
}

KERNEL_INLINE void reduce_finish(const ReduceTiling *tiling, Strip strip, ReduceState state) {
    if (!SWEEP_HAS(strip.sweep, SWEEP_ACROSS))
        state = reduce_fold(tiling, state);
    if (REDUCE_KIND_IS(tiling, REDUCE_MAXIMUM))
        state.value = reduce_flip(tiling, state.value);
    else if (REDUCE_KIND_IS(tiling, REDUCE_ARGMAX))
        reduce_store_indices(tiling, strip, state.extra);
    else
        state.value = reduce_end_sum(tiling, strip, state.value);

#if REDUCE_STAGES & SWEEP_EPILOGUE
    if (REDUCE_RUNS(tiling, SWEEP_EPILOGUE)) {
        Pair result = state.value;
        SweepBatch batch = {strip, strip_segment(strip, 0), 0, 1};
        sweep_run(&tiling->fusion, SWEEP_EPILOGUE, batch, &result);
    }
#endif
    if (tiling->y.run.argument >= 0)
        strip_store_result(strip, &tiling->y, state.value);
}

KERNEL_INLINE ReduceState reduce_start(const ReduceTiling *tiling) {
    int64_t element = tiling->x.run.element;
    VFloat zero = vector_of(0), value = zero;
    if (REDUCE_KIND_IS(tiling, REDUCE_ARGMAX) ||
        (REDUCE_KIND_IS(tiling, REDUCE_MAXIMUM) && REDUCE_IS_REAL(element)))
        value = reduce_lowest(element);
    return (ReduceState){pair_of(value), pair_of(zero)};
}

KERNEL_INLINE void reduce_segment(const ReduceTiling *tiling, Strip strip, int64_t index,
                                  ReduceState *state) {
    Segment segment = strip_segment(strip, index);
    Stream x = strip_stream(strip, segment, &tiling->x);
    if (REDUCE_KIND_IS(tiling, REDUCE_SUM))
        sweep_accumulate(strip.sweep, &state->value, &state->extra,
                         reduce_sum_terms(tiling, strip, segment));
    else if (REDUCE_KIND_IS(tiling, REDUCE_PLAIN_SUM))
        reduce_plain_segment(x, segment, state);
    else if (REDUCE_KIND_IS(tiling, REDUCE_MAXIMUM))
        state->value = reduce_maximum_segment(tiling, strip, segment, state->value);
    else
        reduce_argmax_segment(x, segment, state);
}

// Takes the segments from `first` up to `end`. Scratch holds each strip's state between them.
KERNEL_INLINE void reduce_tile(const ReduceTiling *tiling, Strip start, int64_t first, int64_t end,
                               void *scratch) {
    const Sweep *sweep = start.sweep;
    int64_t last = lesser(start.column + sweep->tile_width, sweep->width);
    for (int64_t index = first; index < end; index++) {
        ReduceState *saved = scratch;
        for (Strip strip = start; strip.column < last; strip.column += sweep->lanes, saved++) {
            ReduceState state = index == first ? reduce_start(tiling) : *saved;
            reduce_segment(tiling, strip, index, &state);
            if (index + 1 < end)
                *saved = state;
            else
                reduce_finish(tiling, strip, state);
        }
    }
}

KERNEL_INLINE int reduce_kernel(const ReduceTiling *tiling, void *const args[], void *scratch,
                                int64_t block) {
    const Sweep *sweep = &tiling->sweep;
    int64_t item = block * sweep->items_per_block;
    for (int64_t end = lesser(item + sweep->items_per_block, sweep->items); item < end; item++) {
        Strip strip = sweep_strip(sweep, args, item);
        int64_t first = 0, count = sweep_segment_count(sweep);
        if (REDUCE_KIND_IS(tiling, REDUCE_ARGMAX) && SWEEP_HAS(sweep, SWEEP_SEGMENTS) &&
            !SWEEP_HAS(sweep, SWEEP_ACROSS) && REDUCE_IS_REAL(tiling->x.run.element)) {
            first = reduce_find_peak(tiling, strip);
            count = 1;
        }
        reduce_tile(tiling, strip, first, first + count, scratch);
    }
    return 0;
}
