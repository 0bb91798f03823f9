// Copies rows of x into a stage (see geometry.h). Each function here may write up to a vector past
// its end, so a stage is filled from front to back, and has room to spare.
#pragma once

#include "kernels/convolution/item.h"
#include "kernels/convolution/quads.h"

#ifndef CONVOLUTION_FEATURES // the fallback
#define CONVOLUTION_FEATURES (-1)
#endif
#define CONVOLUTION_HAS(feature) ((CONVOLUTION_FEATURES & (feature)) != 0)

// Some channels of one image.
typedef struct {
    const char *image;
    int64_t channel, channels; // the first and their number, counting repeats
    int64_t width;             // floats in a staged pixel: the channels, and then zeros
    int64_t column;            // of the item
} ConvolutionSource;

KERNEL_INLINE const char *convolution_image(const ConvolutionGeometry *geometry, void *const args[],
                                            int64_t image) {
    const Operand *x = &geometry->x;
    return (const char *)args[x->argument] +
           (x->offset + image * x->stride[CONVOLUTION_IMAGE]) * x->element_size;
}

// In bytes.
KERNEL_INLINE int64_t convolution_stride(const Operand *operand, int axis) {
    return operand->stride[axis] * operand->element_size;
}

KERNEL_INLINE float convolution_scalar(int64_t element, const char *from) {
    if (!ELEMENT_IS_HALF(element)) {
        float x;
        __builtin_memcpy(&x, from, sizeof x);
        return x;
    }
    uint16_t bits;
    __builtin_memcpy(&bits, from, sizeof bits);
    VHalf half = {bits};
    return (ELEMENT_IS(element, ELEMENT_FLOAT16) ? vector_from_float16(half)
                                                 : vector_from_bfloat16(half))[0];
}

KERNEL_INLINE void convolution_clear(float *to, int64_t count) {
    for (int64_t i = 0; i < count; i += LANES)
        floats_store(ELEMENT_FLOAT, to + i, (VFloat){0});
}

KERNEL_INLINE void convolution_copy(const Operand *operand, float *to, const char *from,
                                    int64_t count) {
    int64_t whole = count & -LANES, size = operand->element_size;
    _Pragma("GCC unroll 4") for (int64_t i = 0; i < whole; i += LANES)
        floats_store(ELEMENT_FLOAT, to + i, floats_load(operand->element, from + i * size));
    for (int64_t i = whole; i < count; i++)
        to[i] = convolution_scalar(operand->element, from + i * size);
}

// For x whose rows are contiguous. The last vector and the last quad overlap those before them.
KERNEL_INLINE void convolution_stage_planes(const Operand *x, ConvolutionSource source, float *to,
                                            const char *from, int64_t pixels) {
    for (int64_t i = 0; i < source.channels; i += QUAD) {
        int64_t channel = greater(0, lesser(i, source.channels - QUAD));
        for (int64_t j = 0; j < pixels; j += LANES) {
            int64_t pixel = lesser(j, pixels - LANES);
            Quads quads = quads_load(x->element, from + pixel * x->element_size,
                                     convolution_stride(x, CONVOLUTION_CHANNEL), channel,
                                     source.channels - 1);
            UNROLL
            for (int n = 0; n < LANES; n++)
                quads_store(&quads, n, to + (pixel + n) * source.width + channel);
        }
    }
}

// `from` is the first pixel's channel 0.
KERNEL_INLINE void convolution_stage_pixels(const ConvolutionGeometry *geometry,
                                            ConvolutionSource source, float *to, const char *from,
                                            int64_t pixels) {
    const Operand *x = &geometry->x;
    int64_t across = convolution_stride(x, CONVOLUTION_COLUMN);
    int64_t deep = convolution_stride(x, CONVOLUTION_CHANNEL);
    int full = source.channels == source.width;
    if (!full)
        convolution_clear(to, pixels * source.width);

    if (CONVOLUTION_HAS(CONVOLUTION_STAGES_PIXELS) && geometry->multiplier == 1 &&
        deep == x->element_size) {
        from += source.channel * deep;
        if (full && across == source.width * deep)
            convolution_copy(x, to, from, pixels * source.width);
        else
            for (int64_t i = 0; i < pixels; i++)
                convolution_copy(x, to + i * source.width, from + i * across, source.channels);
    } else if (CONVOLUTION_HAS(CONVOLUTION_STAGES_PLANES) && geometry->multiplier == 1 &&
               across == x->element_size && pixels >= LANES && (full || source.channels >= QUAD)) {
        convolution_stage_planes(x, source, to, from + source.channel * deep, pixels);
    } else {
        for (int64_t j = 0; j < source.channels; j++) {
            const char *plane = from + (source.channel + j) / geometry->multiplier * deep;
            for (int64_t i = 0; i < pixels; i++)
                to[i * source.width + j] = convolution_scalar(x->element, plane + i * across);
        }
    }
}

// Stages what the item needs of one row of x, which may lie in the padding.
KERNEL_INLINE void convolution_stage_row(const ConvolutionGeometry *geometry,
                                         ConvolutionSource source, int64_t row, float *to) {
    const ConvolutionAxis *axis = &geometry->columns;
    if (row < 0 || row >= geometry->rows.input) {
        convolution_clear(to, axis->staged * source.width);
        return;
    }

    const char *line = source.image + row * convolution_stride(&geometry->x, CONVOLUTION_ROW);
    int64_t across = convolution_stride(&geometry->x, CONVOLUTION_COLUMN);
    int64_t spans = axis->tap_step < axis->dilation ? axis->taps : 1, length = axis->staged / spans;
    for (int64_t span = 0; span < spans; span++, to += length * source.width) {
        int64_t first = source.column * axis->stride + span * axis->dilation - axis->pad;
        int64_t start = lesser(length, greater(0, -first));
        int64_t end = greater(start, lesser(length, axis->input - first));

        convolution_clear(to, start * source.width);
        if (start < end)
            convolution_stage_pixels(geometry, source, to + start * source.width,
                                     line + (first + start) * across, end - start);
        convolution_clear(to + end * source.width, (length - end) * source.width);
    }
}
