// The loops, loads and stores of a Sweep, which the row and reduce families share.
#pragma once

#include "kernels/simd/pair.h"
#include "kernels/sweep/plan.h"

// The macro SWEEP_LACKS has the features that some part of the kernel does without.
#ifdef SWEEP_FEATURES
#define SWEEP_HAS(sweep, feature) \
    ((SWEEP_FEATURES & (feature)) && (~SWEEP_LACKS & (feature) || (sweep)->features & (feature)))
#else
#define SWEEP_HAS(sweep, feature) (((sweep)->features & (feature)) != 0)
#endif

// One step's width of an item.
typedef struct {
    const Sweep *sweep;
    void *const *args;
    int64_t position, column;
} Strip;

typedef struct {
    int64_t point; // of the nest
    int64_t first_step, steps;
    int64_t whole_steps; // any after these are partial
} Segment;

// Where an operand's elements are, within one segment of a strip.
typedef struct {
    const Sweep *sweep;
    const SweepOperand *operand;
    char *start;
    int64_t whole_steps;
} Stream;

// The first strip of an item.
KERNEL_INLINE Strip sweep_strip(const Sweep *sweep, void *const args[], int64_t item) {
    if (!SWEEP_HAS(sweep, SWEEP_ACROSS))
        return (Strip){sweep, args, item, 0};
    return (Strip){sweep, args, item / sweep->tiles, item % sweep->tiles * sweep->tile_width};
}

KERNEL_INLINE int64_t sweep_segment_count(const Sweep *sweep) {
    return SWEEP_HAS(sweep, SWEEP_SEGMENTS) ? sweep->runs * sweep->run_segments : 1;
}

KERNEL_INLINE Segment strip_segment(Strip strip, int64_t index) {
    const Sweep *sweep = strip.sweep;
    Segment segment = {strip.position, 0, sweep->run_steps, 0};
    if (SWEEP_HAS(sweep, SWEEP_SEGMENTS)) {
        segment.point = strip.position * sweep->runs + index / sweep->run_segments;
        segment.first_step = index % sweep->run_segments * sweep->segment_steps;
        segment.steps = lesser(sweep->segment_steps, sweep->run_steps - segment.first_step);
    }
    if (SWEEP_HAS(sweep, SWEEP_ACROSS))
        segment.whole_steps = strip.column + sweep->lanes <= sweep->width ? INT64_MAX : 0;
    else
        segment.whole_steps = sweep->run_steps - 1 - segment.first_step;
    return segment;
}

KERNEL_INLINE Stream strip_stream(Strip strip, Segment segment, const SweepOperand *operand) {
    int64_t offset =
        segment.first_step * operand->step_stride + strip.column * operand->lane_stride;
    char *run = strip.args[operand->run.argument];
    if (SWEEP_HAS(strip.sweep, SWEEP_NESTED))
        run = operand_at(&operand->run, &strip.sweep->nest, strip.args, segment.point);
    else
        offset += operand->run.offset + segment.point * operand->run.stride[0];
    return (Stream){strip.sweep, operand, run + offset * operand->run.element_size,
                    segment.whole_steps};
}

KERNEL_INLINE char *stream_at(Stream stream, int64_t step) {
    return stream.start + step * stream.operand->step_stride * stream.operand->run.element_size;
}

// These are macros so that a kernel with no such steps never inlines the code for them.
#define STREAM_IS_PARTIAL(stream, step) \
    (SWEEP_HAS((stream).sweep, SWEEP_TAIL) && (step) >= (stream).whole_steps)
#define STREAM_IS_STRIDED(stream) \
    (SWEEP_HAS((stream).sweep, SWEEP_STRIDED) && (stream).operand->lane_stride != 1)

KERNEL_INLINE int64_t stream_count(Stream stream, int64_t step) {
    return STREAM_IS_PARTIAL(stream, step) ? stream.sweep->tail : stream.sweep->lanes;
}

// Not inlined: it is slow in any case, and a kernel may need it for each of its operands.
KERNEL_OUTLINE void sweep_move(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                               int64_t count, int64_t size) {
    for (; count > 0; count--, to += to_stride * size, from += from_stride * size) {
        if (size == 2)
            __builtin_memcpy(to, from, 2);
        else if (size == 4)
            __builtin_memcpy(to, from, 4);
        else if (size == 8)
            __builtin_memcpy(to, from, 8);
        else
            *to = *from;
        __asm__ volatile(""); // or gcc may vectorise this, at length
    }
}

// The address of a step's elements side by side, which may be in `packed`. Those that a partial
// step lacks are 0.
KERNEL_INLINE const char *stream_pack(Stream stream, int64_t step, Pair *packed) {
    const char *from = stream_at(stream, step);
    int64_t size = stream.operand->run.element_size;
    if (STREAM_IS_STRIDED(stream)) {
        *packed = pair_of(vector_of(0));
        sweep_move((char *)packed, 1, from, stream.operand->lane_stride, stream_count(stream, step),
                   size);
    } else if (STREAM_IS_PARTIAL(stream, step)) {
        *packed = pair_load_bytes(from, stream.sweep->tail * size);
    } else {
        return from;
    }
    return (const char *)packed;
}

KERNEL_INLINE Pair stream_load(Stream stream, int64_t step) {
    Pair packed;
    const char *from = SWEEP_HAS(stream.sweep, SWEEP_STRIDED | SWEEP_TAIL)
                           ? stream_pack(stream, step, &packed)
                           : stream_at(stream, step);
    return SWEEP_HAS(stream.sweep, SWEEP_INTERLEAVED)
               ? pair_load_interleaved(from)
               : pair_load(stream.operand->run.element, from);
}

// For a float operand that is the same in every lane. A NaN loses its payload, for the sake of
// interleaved_store.
KERNEL_INLINE Pair stream_load_uniform(Stream stream, int64_t step) {
    float value = *(const float *)stream_at(stream, step);
    return pair_of(vector_of(__builtin_isnan(value) ? __builtin_nanf("") : value));
}

// Stores a strided or partial step from its elements.
KERNEL_INLINE void stream_unpack(Stream stream, int64_t step, const void *packed) {
    int64_t size = stream.operand->run.element_size;
    if (STREAM_IS_STRIDED(stream))
        sweep_move(stream_at(stream, step), stream.operand->lane_stride, packed, 1,
                   stream_count(stream, step), size);
    else
        __builtin_memcpy(stream_at(stream, step), packed, (uint64_t)(stream.sweep->tail * size));
}

KERNEL_INLINE void stream_store(Stream stream, int64_t step, Pair x) {
    Pair packed;
    int direct = !STREAM_IS_STRIDED(stream) && !STREAM_IS_PARTIAL(stream, step);
    char *to = direct ? stream_at(stream, step) : (char *)&packed;
    if (SWEEP_HAS(stream.sweep, SWEEP_INTERLEAVED))
        interleaved_store(to, (VBits)x.first, (VBits)x.second);
    else
        pair_store(stream.operand->run.element, to, x);
    if (SWEEP_HAS(stream.sweep, SWEEP_STRIDED | SWEEP_TAIL) && __builtin_expect(!direct, 0))
        stream_unpack(stream, step, &packed);
}

// For each 32 bits of a step, the number of the element that they hold. For elements held in 4 or
// 8 bytes.
KERNEL_INLINE Pair sweep_element_numbers(const Sweep *sweep) {
    VInt lane = vector_lane_numbers();
    if (SWEEP_HAS(sweep, SWEEP_INTERLEAVED))
        return (Pair){(VFloat)(2 * lane), (VFloat)(2 * lane + 1)};
    int wide = sweep->lanes == LANES;
    return (Pair){(VFloat)(lane >> wide), (VFloat)((lane + LANES) >> wide)};
}

// Puts `padding` in the lanes that a partial step lacks.
KERNEL_INLINE Pair sweep_pad(const Sweep *sweep, Pair x, VFloat padding) {
    Pair numbers = sweep_element_numbers(sweep);
    int32_t tail = (int32_t)sweep->tail;
    return (Pair){vector_select((VInt)numbers.first < tail, x.first, padding),
                  vector_select((VInt)numbers.second < tail, x.second, padding)};
}

// Adds one segment's sum to those before it.
KERNEL_INLINE void sweep_accumulate(const Sweep *sweep, Pair *sum, Pair *excess, Pair term) {
    if (SWEEP_HAS(sweep, SWEEP_SEGMENTS)) {
        vector_accumulate(&sum->first, &excess->first, term.first);
        vector_accumulate(&sum->second, &excess->second, term.second);
    } else {
        *sum = term;
    }
}

// Gives each lane the sum of its whole sweep.
KERNEL_INLINE Pair sweep_fold_sum(const Sweep *sweep, Pair sum) {
    if (SWEEP_HAS(sweep, SWEEP_ACROSS))
        return sum;
    VFloat all = sum.first + sum.second;
    VECTOR_FOLD(all, vector_add);
    return pair_of(all);
}

// Stores a result that has one element for each sweep. Lanes that lie along it must be folded.
KERNEL_INLINE void strip_store_result(Strip strip, const SweepOperand *operand, Pair x) {
    Stream stream = strip_stream(strip, strip_segment(strip, 0), operand);
    if (SWEEP_HAS(strip.sweep, SWEEP_ACROSS)) {
        stream_store(stream, 0, x);
    } else {
        Pair packed;
        pair_store(operand->run.element, (char *)&packed, x);
        __builtin_memcpy(stream.start, &packed, (uint64_t)operand->run.element_size);
    }
}
