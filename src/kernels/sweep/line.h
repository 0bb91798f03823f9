// One sweep, an element at a time and in double. This is the slow path, for the rare data whose
// intermediates leave the range of float. It is written to be small, since every kernel compiles
// it.
#pragma once

#include "kernels/sweep/sweep.h"

// Inlined, a static kernel's tiling folds away, which is quicker to compile than a call.
#ifdef SWEEP_FEATURES
#define LINE_COLD KERNEL_INLINE
#else
#define LINE_COLD KERNEL_OUTLINE __attribute__((cold))
#endif

typedef union {
    uint32_t bits;
    float real;
} LineBits;

// As vector_to_bfloat16.
KERNEL_INLINE uint16_t line_to_bfloat16(float x) {
    uint32_t bits = (LineBits){.real = x}.bits;
    return __builtin_isnan(x) ? 0x7fc0 : (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

typedef struct {
    Strip strip;    // its column is the line's own
    int64_t length; // in elements
} Line;

// Where a Pair holds the step's element `index`.
KERNEL_INLINE int64_t line_lane(const Sweep *sweep, int64_t index) {
    return SWEEP_HAS(sweep, SWEEP_INTERLEAVED) ? index % 2 * LANES + index / 2 : index;
}

// The first element of the run that holds element `*index`, which becomes its place in that run.
KERNEL_INLINE char *line_run(const Line *line, const SweepOperand *operand, int64_t *index) {
    const Sweep *sweep = line->strip.sweep;
    Segment run = {line->strip.position, 0, 0, 0};
    if (SWEEP_HAS(sweep, SWEEP_SEGMENTS) && line->length > 0) {
        run.point = run.point * sweep->runs + *index / (line->length / sweep->runs);
        *index %= line->length / sweep->runs;
    }
    return strip_stream(line->strip, run, operand).start;
}

KERNEL_INLINE char *line_at(const Line *line, const SweepOperand *operand, int64_t index) {
    int across = SWEEP_HAS(line->strip.sweep, SWEEP_ACROSS);
    char *run = line_run(line, operand, &index);
    return run + index * (across ? operand->step_stride : operand->lane_stride) *
                     operand->run.element_size;
}

LINE_COLD double line_load(const Line *line, const SweepOperand *operand, int64_t index) {
    const char *from = line_at(line, operand, index);
    if (ELEMENT_IS(operand->run.element, ELEMENT_DOUBLE))
        return *(const double *)from;
    if (ELEMENT_IS(operand->run.element, ELEMENT_FLOAT16))
        return vector_from_float16((VHalf){*(const uint16_t *)from})[0];
    if (ELEMENT_IS(operand->run.element, ELEMENT_BFLOAT16))
        return (LineBits){(uint32_t)(*(const uint16_t *)from) << 16}.real;
    return *(const float *)from;
}

LINE_COLD void line_store(const Line *line, const SweepOperand *operand, int64_t index,
                          double value) {
    char *to = line_at(line, operand, index);
    if (ELEMENT_IS(operand->run.element, ELEMENT_FLOAT16))
        *(uint16_t *)to = vector_to_float16((VFloat){(float)value})[0];
    else if (ELEMENT_IS(operand->run.element, ELEMENT_BFLOAT16))
        *(uint16_t *)to = line_to_bfloat16((float)value);
    else
        *(float *)to = (float)value;
}
