// The staged method, which takes any layout. An item goes down its rows, and stages each row of x
// as it is first needed, in a ring that stays in the first-level cache.
#pragma once

#include "kernels/convolution/stage.h"
#include "kernels/depthwise/tiling.h"
#include "kernels/product/micro.h"

#ifndef DEPTHWISE_TILE // the fallback
#define DEPTHWISE_TILE 7
#endif

#ifdef DEPTHWISE_TAPS

// Adds one row of the filter, which fits in registers, so each pixel is loaded once.
KERNEL_INLINE void depthwise_accumulate(const DepthwiseTiling *tiling, VFloat *sums, const float *x,
                                        const float *filter) {
    VFloat weights[DEPTHWISE_TAPS];
    UNROLL
    for (int tap = 0; tap < DEPTHWISE_TAPS; tap++)
        weights[tap] = floats_load(ELEMENT_FLOAT, filter + tap * tiling->width);

    UNROLL
    for (int i = 0; i < (DEPTHWISE_TILE - 1) * DEPTHWISE_STRIDE + DEPTHWISE_TAPS; i++) {
        VFloat pixel = floats_load(ELEMENT_FLOAT, x + i * tiling->width);
        UNROLL
        for (int tap = 0; tap < DEPTHWISE_TAPS; tap++) {
            int n = (i - tap) / DEPTHWISE_STRIDE;
            if (i >= tap && (i - tap) % DEPTHWISE_STRIDE == 0 && n < DEPTHWISE_TILE)
                sums[n] = micro_multiply_add(ELEMENT_FLOAT, sums[n], pixel, weights[tap]);
        }
    }
}

#else

// Adds one row of the filter.
KERNEL_INLINE void depthwise_accumulate(const DepthwiseTiling *tiling, VFloat *sums, const float *x,
                                        const float *filter) {
    const ConvolutionAxis *axis = &tiling->geometry.columns;
    for (int64_t tap = 0; tap < axis->taps; tap++) {
        VFloat weight = floats_load(ELEMENT_FLOAT, filter + tap * tiling->width);
        UNROLL
        for (int n = 0; n < DEPTHWISE_TILE; n++) {
            const float *pixel = x + (n * axis->stride + tap * axis->tap_step) * tiling->width;
            sums[n] = micro_multiply_add(ELEMENT_FLOAT, sums[n], floats_load(ELEMENT_FLOAT, pixel),
                                         weight);
        }
    }
}

#endif

// The rows of the filter that meet x, rather than its padding, at one row of the result.
typedef struct {
    int64_t first, end;
    const float *staged[DEPTHWISE_MOST_ROWS]; // the row of x for each
    int64_t held[DEPTHWISE_MOST_ROWS];        // which row of x each slot of the ring has, or -1
} DepthwiseRows;

KERNEL_INLINE void depthwise_sum_row(const DepthwiseTiling *tiling, const ConvolutionItem *item,
                                     const DepthwiseRows *rows, float *scratch) {
    const ConvolutionAxis *axis = &tiling->geometry.columns;
    int64_t width = tiling->width, first = rows->first, end = rows->end;
    for (int64_t column = 0; column < item->columns; column += DEPTHWISE_TILE) {
        for (int64_t channel = 0; channel < item->outputs; channel += LANES) {
            VFloat sums[DEPTHWISE_TILE];
            UNROLL
            for (int n = 0; n < DEPTHWISE_TILE; n++)
                sums[n] = (VFloat){0};

            const float *filter = scratch + tiling->filter_start + channel;
            for (int64_t row = first; row < end; row++)
                depthwise_accumulate(tiling, sums,
                                     rows->staged[row] + column * axis->stride * width + channel,
                                     filter + row * axis->taps * width);

            float *to = scratch + tiling->sums_start + column * width + channel;
            UNROLL
            for (int n = 0; n < DEPTHWISE_TILE; n++)
                floats_store(ELEMENT_FLOAT, to + n * width, sums[n]);
        }
    }
}

KERNEL_INLINE void depthwise_stage_filter(const DepthwiseTiling *tiling, void *const args[],
                                          const ConvolutionItem *item, float *to) {
    const ConvolutionGeometry *geometry = &tiling->geometry;
    const Operand *filter = &geometry->filter;
    int64_t stride = convolution_stride(filter, 0), columns = geometry->columns.taps;
    const char *first = (const char *)args[filter->argument] +
                        filter->offset * filter->element_size + item->output * stride;

    for (int64_t tap = 0; tap < geometry->rows.taps * columns; tap++, to += tiling->width) {
        const char *from = first + tap / columns * convolution_stride(filter, CONVOLUTION_ROW) +
                           tap % columns * convolution_stride(filter, CONVOLUTION_COLUMN);
        convolution_clear(to + item->outputs, tiling->width - item->outputs);
        if (filter->stride[0] == 1)
            convolution_copy(filter, to, from, item->outputs);
        else
            for (int64_t i = 0; i < item->outputs; i++)
                to[i] = convolution_scalar(filter->element, from + i * stride);
    }
}

// Stages the rows of x that a row of the result needs, unless the ring has them.
KERNEL_INLINE void depthwise_stage_rows(const DepthwiseTiling *tiling, ConvolutionSource source,
                                        int64_t result_row, DepthwiseRows *rows, float *ring) {
    const ConvolutionAxis *axis = &tiling->geometry.rows;
    int64_t top = result_row * axis->stride - axis->pad;
    rows->first = divide_up(greater(0, -top), axis->dilation);
    rows->end = lesser(axis->taps, divide_up(greater(0, axis->input - top), axis->dilation));

    for (int64_t tap = rows->first; tap < rows->end; tap++) {
        int64_t row = top + tap * axis->dilation, slot = row / axis->dilation % axis->taps;
        rows->staged[tap] = ring + slot * tiling->slot_size;
        if (rows->held[slot] != row)
            convolution_stage_row(&tiling->geometry, source, row, ring + slot * tiling->slot_size);
        rows->held[slot] = row;
    }
}

KERNEL_INLINE void depthwise_item(const DepthwiseTiling *tiling, void *const args[],
                                  const ConvolutionItem *item, float *scratch) {
    const ConvolutionGeometry *geometry = &tiling->geometry;
    ConvolutionSource source = {.image = convolution_image(geometry, args, item->image),
                                .channel = item->output,
                                .channels = item->outputs,
                                .width = tiling->width,
                                .column = item->column};
    depthwise_stage_filter(tiling, args, item, scratch + tiling->filter_start);

    // The last tile may pass the staged pixels.
    DepthwiseRows rows;
    int64_t staged = geometry->columns.staged * tiling->width;
    for (int64_t slot = 0; slot < geometry->rows.taps; slot++) {
        rows.held[slot] = -1;
        if (item->columns % DEPTHWISE_TILE != 0)
            convolution_clear(scratch + slot * tiling->slot_size + staged,
                              tiling->slot_size - staged);
    }

    for (int64_t row = 0; row < item->rows; row++) {
        depthwise_stage_rows(tiling, source, item->row + row, &rows, scratch);
        depthwise_sum_row(tiling, item, &rows, scratch);
        convolution_store_row(geometry, args, item, row, scratch + tiling->sums_start,
                              tiling->width);
    }
}
