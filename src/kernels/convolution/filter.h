// Finds the chunks of a filter, and makes panels of floats from those that are not such already.
#pragma once

#include "kernels/convolution/stage.h"
#include "kernels/convolution/tiling.h"
#include "kernels/product/micro.h"

#ifndef CONVOLUTION_TILE_PIXELS // the fallback
#define CONVOLUTION_TILE_PIXELS 6
#define CONVOLUTION_TILE_WIDTH 2
#endif

enum { CONVOLUTION_TILE_OUTPUTS = CONVOLUTION_TILE_WIDTH * LANES };

typedef struct {
    int64_t group;
    int64_t channel, output; // the first of each, within the group
} ConvolutionChunk;

KERNEL_INLINE int64_t convolution_taps(const ConvolutionTiling *tiling) {
    return tiling->geometry.rows.taps * tiling->geometry.columns.taps;
}

KERNEL_INLINE int convolution_is_packed(const ConvolutionTiling *tiling) {
    return !CONVOLUTION_HAS(CONVOLUTION_PLAIN_FILTER) || tiling->is_packed;
}

// In bytes, from the start of the filter's storage.
KERNEL_INLINE int64_t convolution_chunk_offset(const ConvolutionTiling *tiling,
                                               ConvolutionChunk chunk) {
    const Operand *filter = &tiling->geometry.filter;
    const int64_t *stride = filter->stride;
    int64_t offset = filter->offset;
    if (convolution_is_packed(tiling))
        offset += chunk.group * stride[CONVOLUTION_GROUP] +
                  chunk.channel / tiling->slice * stride[CONVOLUTION_SLICE] +
                  chunk.output / PRODUCT_PANEL * stride[CONVOLUTION_PANEL] +
                  chunk.output % PRODUCT_PANEL;
    else
        offset += (chunk.group * tiling->group_outputs + chunk.output) * stride[0] +
                  chunk.channel * stride[CONVOLUTION_CHANNEL];
    return offset * filter->element_size;
}

// Vectors past the group's last output repeat the first, into sums that nobody reads.
KERNEL_INLINE void convolution_point_at_panels(const ConvolutionTiling *tiling, const char *filter,
                                               ConvolutionChunk chunk, MicroOperands *operands) {
    UNROLL
    for (int64_t i = 0; i < CONVOLUTION_TILE_WIDTH; i++) {
        ConvolutionChunk vector = chunk;
        if (chunk.output + i * LANES < tiling->group_outputs)
            vector.output += i * LANES;
        operands->vectors[i] = filter + convolution_chunk_offset(tiling, vector);
    }
}

KERNEL_INLINE void convolution_widen_chunk(const ConvolutionTiling *tiling, const char *filter,
                                           ConvolutionChunk chunk, VFloat *to) {
    const Operand *operand = &tiling->geometry.filter;
    MicroOperands narrow;
    convolution_point_at_panels(tiling, filter, chunk, &narrow);
    for (int64_t step = 0; step < convolution_taps(tiling) * tiling->slice; step++) {
        UNROLL
        for (int i = 0; i < CONVOLUTION_TILE_WIDTH; i++)
            *to++ = floats_load(operand->element,
                                narrow.vectors[i] + step * PRODUCT_PANEL * operand->element_size);
    }
}

// Packs `length` contiguous weights of each output up to the `last`: `taps` of each channel in
// turn.
KERNEL_INLINE void convolution_transpose_run(const ConvolutionTiling *tiling, float *to,
                                             const char *from, int64_t length, int64_t taps,
                                             int64_t last) {
    const Operand *filter = &tiling->geometry.filter;
    for (int64_t i = 0; i < length; i += LANES) {
        int64_t first = lesser(i, length - LANES), tap = first % taps, channel = first / taps;
        float *steps[LANES];
        UNROLL
        for (int n = 0; n < LANES; n++) {
            steps[n] = to + (tap * tiling->slice + channel) * CONVOLUTION_TILE_OUTPUTS;
            channel += tap + 1 == taps;
            tap = tap + 1 == taps ? 0 : tap + 1;
        }

        for (int64_t output = 0; output < CONVOLUTION_TILE_OUTPUTS; output += LANES) {
            VFloat square[LANES];
            quads_load_square(filter->element, from + first * filter->element_size,
                              convolution_stride(filter, 0), output, last, square);
            UNROLL
            for (int n = 0; n < LANES; n++)
                floats_store(ELEMENT_FLOAT, steps[n] + output, square[n]);
        }
    }
}

// Whether each output's weights are contiguous, in the order channel, row, column.
KERNEL_INLINE int convolution_taps_are_inner(const ConvolutionGeometry *geometry) {
    const int64_t *stride = geometry->filter.stride;
    int64_t rows = geometry->rows.taps, columns = geometry->columns.taps;
    return stride[CONVOLUTION_CHANNEL] == rows * columns &&
           (rows == 1 || stride[CONVOLUTION_ROW] == columns) &&
           (columns == 1 || stride[CONVOLUTION_COLUMN] == 1);
}

KERNEL_INLINE void convolution_pack_chunk(const ConvolutionTiling *tiling, const char *filter,
                                          ConvolutionChunk chunk, float *to) {
    const ConvolutionGeometry *geometry = &tiling->geometry;
    const Operand *operand = &geometry->filter;
    const char *from = filter + convolution_chunk_offset(tiling, chunk);
    int64_t taps = convolution_taps(tiling), tap_size = tiling->slice * CONVOLUTION_TILE_OUTPUTS;
    int64_t channels = convolution_piece(tiling->group_inputs, chunk.channel, tiling->slice);
    int64_t last =
        convolution_piece(tiling->group_outputs, chunk.output, CONVOLUTION_TILE_OUTPUTS) - 1;
    if (channels < tiling->slice)
        convolution_clear(to, taps * tap_size);
    if (convolution_taps_are_inner(geometry) && channels * taps >= LANES) {
        convolution_transpose_run(tiling, to, from, channels * taps, taps, last);
        return;
    }

    for (int64_t tap = 0; tap < taps; tap++, to += tap_size) {
        const char *weights =
            from + tap / geometry->columns.taps * convolution_stride(operand, CONVOLUTION_ROW) +
            tap % geometry->columns.taps * convolution_stride(operand, CONVOLUTION_COLUMN);
        if (operand->stride[CONVOLUTION_CHANNEL] == 1 && channels >= LANES) {
            convolution_transpose_run(tiling, to, weights, channels, 1, last);
            continue;
        }
        for (int64_t i = 0; i < channels; i++)
            for (int64_t j = 0; j < CONVOLUTION_TILE_OUTPUTS; j++)
                to[i * CONVOLUTION_TILE_OUTPUTS + j] = convolution_scalar(
                    operand->element, weights + lesser(j, last) * convolution_stride(operand, 0) +
                                          i * convolution_stride(operand, CONVOLUTION_CHANNEL));
    }
}

KERNEL_INLINE int convolution_reads_in_place(const ConvolutionTiling *tiling) {
    return convolution_is_packed(tiling) && !ELEMENT_IS_HALF(tiling->geometry.filter.element);
}

// Of an open chunk, in bytes.
KERNEL_INLINE int64_t convolution_step_stride(const ConvolutionTiling *tiling) {
    if (convolution_reads_in_place(tiling))
        return PRODUCT_PANEL * sizeof(float);
    return CONVOLUTION_TILE_OUTPUTS * sizeof(float);
}

// Given a constant number of steps within another loop, gcc keeps the sums in memory. So it is
// told only whether unrolling leaves a rest.
KERNEL_INLINE int64_t convolution_hide(int64_t steps) {
    uint32_t turns = (uint32_t)(steps / MICRO_UNROLL);
    __asm__("" : "+r"(turns));
    return (int64_t)turns * MICRO_UNROLL + steps % MICRO_UNROLL;
}

// Sets the operands' vectors, after copying the chunk to `room` if need be.
KERNEL_INLINE void convolution_open_chunk(const ConvolutionTiling *tiling, const char *filter,
                                          ConvolutionChunk chunk, float *room,
                                          MicroOperands *operands) {
    if (convolution_reads_in_place(tiling)) {
        convolution_point_at_panels(tiling, filter, chunk, operands);
        operands->step_stride = PRODUCT_PANEL * sizeof(float);
        return;
    }

    if (convolution_is_packed(tiling))
        convolution_widen_chunk(tiling, filter, chunk, (VFloat *)room);
    else
        convolution_pack_chunk(tiling, filter, chunk, room);
    micro_set_panel((MicroTile){.width = CONVOLUTION_TILE_WIDTH}, operands, (const VFloat *)room);
}
