// Sums and arg-maxima over any axes. When the lanes lie across a kept axis, all the strips of a
// tile advance together, a segment at a time, so that memory is read in long runs.
#pragma once

#include "lanes.h"
#include "reduce_tiling.h"
#include "sweep.h"

#ifdef REDUCE_KIND
#define REDUCE_KIND_IS(tiling, which) (REDUCE_KIND == (which))
#else
#define REDUCE_KIND_IS(tiling, which) ((tiling)->kind == (which))
#endif

typedef uint8_t ReduceBytes __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t ReduceShorts __attribute__((vector_size(VECTOR_BYTES)));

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

KERNEL_INLINE void reduce_sum_segment(Stream x, Segment segment, ReduceState *state) {
    Pair sum = pair_of(vector_of(0));
#pragma GCC unroll 4
    for (int64_t step = 0; step < segment.steps; step++)
        sum = pair_add(sum, stream_load(x, step));
    sweep_accumulate(x.sweep, &state->value, &state->extra, sum);
}

KERNEL_INLINE VFloat reduce_plain_add(const Operand *type, VFloat a, VFloat b) {
    if (ELEMENT_IS(type->element, ELEMENT_DOUBLE))
        return (VFloat)((VDouble)a + (VDouble)b);
    if (ELEMENT_IS(type->element, ELEMENT_BOOL))
        return (VFloat)((VBits)a | (VBits)b);
    switch (type->element_size) {
    case 1: return (VFloat)((ReduceBytes)a + (ReduceBytes)b);
    case 2: return (VFloat)((ReduceShorts)a + (ReduceShorts)b);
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

KERNEL_INLINE void reduce_finish(const ReduceTiling *tiling, Strip strip, ReduceState state) {
    if (REDUCE_KIND_IS(tiling, REDUCE_SUM))
        state.value = sweep_fold_sum(strip.sweep, state.value);
    if (REDUCE_KIND_IS(tiling, REDUCE_PLAIN_SUM) && !SWEEP_HAS(strip.sweep, SWEEP_ACROSS))
        state.value = reduce_plain_fold(&tiling->x.run, state.value);
    if (REDUCE_KIND_IS(tiling, REDUCE_ARGMAX) && !SWEEP_HAS(strip.sweep, SWEEP_ACROSS))
        state = reduce_argmax_fold(strip.sweep, tiling->x.run.element, state);
    if (REDUCE_KIND_IS(tiling, REDUCE_ARGMAX))
        reduce_store_indices(tiling, strip, state.extra);
    strip_store_result(strip, &tiling->y, state.value);
}

KERNEL_INLINE ReduceState reduce_start(const ReduceTiling *tiling) {
    VFloat zero = vector_of(0);
    VFloat value =
        REDUCE_KIND_IS(tiling, REDUCE_ARGMAX) ? reduce_lowest(tiling->x.run.element) : zero;
    return (ReduceState){pair_of(value), pair_of(zero)};
}

// Takes one segment into a strip's state, which `saved` holds from one segment to the next.
KERNEL_INLINE void reduce_segment(const ReduceTiling *tiling, Strip strip, int64_t index,
                                  ReduceState *saved) {
    Segment segment = strip_segment(strip, index);
    Stream x = strip_stream(strip, segment, &tiling->x);
    ReduceState state = index == 0 ? reduce_start(tiling) : *saved;
    if (REDUCE_KIND_IS(tiling, REDUCE_SUM))
        reduce_sum_segment(x, segment, &state);
    else if (REDUCE_KIND_IS(tiling, REDUCE_PLAIN_SUM))
        reduce_plain_segment(x, segment, &state);
    else
        reduce_argmax_segment(x, segment, &state);
    if (index + 1 < sweep_segment_count(strip.sweep))
        *saved = state;
    else
        reduce_finish(tiling, strip, state);
}

KERNEL_INLINE int reduce_kernel(const ReduceTiling *tiling, void *const args[], void *scratch,
                                int64_t block) {
    const Sweep *sweep = &tiling->sweep;
    int64_t first = block * sweep->items_per_block;
    int64_t end = lesser(first + sweep->items_per_block, sweep->items);
    for (int64_t item = first; item < end; item++) {
        for (int64_t index = 0; index < sweep_segment_count(sweep); index++) {
            Strip strip = sweep_strip(sweep, args, item);
            int64_t last = lesser(strip.column + sweep->tile_width, sweep->width);
            for (ReduceState *saved = scratch; strip.column < last; strip.column += sweep->lanes)
                reduce_segment(tiling, strip, index, saved++);
        }
    }
    return 0;
}
