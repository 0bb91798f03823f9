// Which elements of an axis a window takes, by PyTorch's arithmetic, and how it combines them.
#pragma once

#include "kernels/simd/floats.h"
#include "kernels/window/tiling.h"

#ifndef WINDOW_COMBINES
#define WINDOW_COMBINES 15
#define WINDOW_PLACES 15
#define WINDOW_WAYS 3
#endif
#define WINDOW_COMBINE_IS(combine, kinds) ((WINDOW_COMBINES & (kinds)) && ((combine) & (kinds)))
#define WINDOW_PLACE_IS(tiling, kind) ((WINDOW_PLACES & (kind)) && (tiling)->place == (kind))

// For a loop over a window's size, which is then a small constant as a rule.
#if defined(KERNEL_IS_STATIC) && !defined(__clang__)
#define WINDOW_UNROLL _Pragma("GCC unroll 3")
#else
#define WINDOW_UNROLL
#endif

// The taps are at `start + i * dilation`, for i from `first` up to `end`. All are inside x.
typedef struct {
    int64_t start; // never falls from one window to the next
    int64_t first, end;
    float factor; // a mean's divisor, or the weight of a blend's second tap
} Taps;

KERNEL_INLINE Taps taps_sliding(const WindowAxis *axis, int64_t at) {
    int64_t start = at * axis->stride - axis->pad_before, first = 0, end = axis->size;
    if (start < 0)
        first = lesser(end, divide_up(-start, axis->dilation));
    if (start + (end - 1) * axis->dilation >= axis->input)
        end = greater(first, divide_up(axis->input - start, axis->dilation));

    int64_t padded = lesser(axis->size, axis->input + axis->pad_after - start);
    return (Taps){start, first, end, (float)(axis->counts_padding ? padded : end - first)};
}

KERNEL_INLINE Taps taps_adaptive(const WindowAxis *axis, int64_t at) {
    int64_t start = at * axis->input / axis->output;
    int64_t count = divide_up((at + 1) * axis->input, axis->output) - start;
    return (Taps){start, 0, count, (float)count};
}

// Positions are rounded to float once, from double, so that no compiler's contraction moves them.
KERNEL_INLINE double taps_position(const WindowAxis *axis, int64_t at) {
    return tiling_real(axis->step) * ((double)at + (axis->is_centred ? 0.5 : 0));
}

KERNEL_INLINE Taps taps_nearest(const WindowAxis *axis, int64_t at) {
    return (Taps){lesser((int64_t)(float)taps_position(axis, at), axis->input - 1), 0, 1, 1};
}

KERNEL_INLINE Taps taps_linear(const WindowAxis *axis, int64_t at) {
    float position = (float)(taps_position(axis, at) - (axis->is_centred ? 0.5 : 0));
    if (position < 0)
        position = 0;
    int64_t start = (int64_t)position;
    if (start >= axis->input - 1)
        return (Taps){axis->input - 1, 0, 1, 0};
    return (Taps){start, 0, axis->size, position - (float)start};
}

KERNEL_INLINE Taps taps_of(const WindowTiling *tiling, const WindowAxis *axis, int64_t at) {
    if (WINDOW_PLACE_IS(tiling, WINDOW_ADAPTIVE))
        return taps_adaptive(axis, at);
    if (WINDOW_PLACE_IS(tiling, WINDOW_NEAREST))
        return taps_nearest(axis, at);
    if (WINDOW_PLACE_IS(tiling, WINDOW_LINEAR))
        return taps_linear(axis, at);
    return taps_sliding(axis, at);
}

// What an empty window holds.
KERNEL_INLINE VFloat taps_nothing(int64_t combine) {
    return vector_of(WINDOW_COMBINE_IS(combine, WINDOW_MEAN | WINDOW_BLEND) ? 0
                                                                            : -__builtin_inff());
}

// Takes in `x`, which is tap number `tap` of an axis.
KERNEL_INLINE VFloat taps_combine(int64_t combine, VFloat total, VFloat x, int64_t tap,
                                  VFloat factor) {
    if (WINDOW_COMBINE_IS(combine, WINDOW_MEAN))
        return total + x;
    if (WINDOW_COMBINE_IS(combine, WINDOW_BLEND))
        return total + x * (tap ? factor : 1 - factor);
    // A NaN becomes all ones, which vector_max then keeps.
    return (VFloat)((VInt)vector_max(x, total) | IS_NAN(x));
}

KERNEL_INLINE VFloat taps_finish(const WindowTiling *tiling, int64_t combine, VFloat total,
                                 VFloat divisor) {
    if (!WINDOW_COMBINE_IS(combine, WINDOW_MEAN))
        return total;
    return total / (tiling->divisor ? vector_of((float)tiling->divisor) : divisor);
}

KERNEL_INLINE char *window_at(const WindowOperand *operand, void *const args[], int64_t image,
                              int64_t channel, int64_t row, int64_t column) {
    return (char *)args[operand->argument] + operand->offset + image * operand->image_stride +
           channel * operand->channel_stride + row * operand->row_stride +
           column * operand->column_stride;
}

#define WINDOW_LANE(lane, from) ((lane) < count ? *(const float *)((from) + (lane)*stride) : 0)

// floats_gather goes through memory, and its load then waits for the stores to retire.
KERNEL_INLINE VFloat window_load(const WindowOperand *x, const char *from, int64_t stride,
                                 int64_t count) {
#ifdef KERNEL_IS_STATIC
    if (ELEMENT_IS(x->element, ELEMENT_FLOAT) && (stride != sizeof(float) || count < LANES))
        return (VFloat){EACH_LANE(WINDOW_LANE, from)};
#endif
    return floats_gather(x->element, from, stride / floats_size(x->element), count);
}

KERNEL_INLINE void window_store(const WindowOperand *y, char *to, int64_t stride, int64_t count,
                                VFloat values) {
    floats_scatter(y->element, to, stride / floats_size(y->element), count, values);
}
