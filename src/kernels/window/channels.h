// Windows with a channel in each lane, which suits channels-last tensors.
#pragma once

#include "kernels/window/taps.h"

// A pixel of y, and its window.
typedef struct {
    int64_t image, row, column;
    Taps rows, columns;
} Pixel;

KERNEL_INLINE int64_t pixel_row(const WindowTiling *tiling, const Pixel *pixel, int64_t tap) {
    return pixel->rows.start + tap * tiling->rows.dilation;
}

KERNEL_INLINE int64_t pixel_column(const WindowTiling *tiling, const Pixel *pixel, int64_t tap) {
    return pixel->columns.start + tap * tiling->columns.dilation;
}

// Sums go row by row, which keeps a large window's error small. `vectors` is a constant, and if
// it is above 1, then the channels of x are contiguous.
KERNEL_INLINE void channels_combine(const WindowTiling *tiling, void *const args[],
                                    const Pixel *pixel, int64_t channel, int64_t combine,
                                    int vectors) {
    const WindowOperand *x = &tiling->x, *y = &tiling->y;
    int64_t lanes = vectors > 1 ? LANES : lesser(tiling->channels, LANES);
    int is_sum = WINDOW_COMBINE_IS(combine, WINDOW_MEAN | WINDOW_BLEND);
    VFloat total[WINDOW_STRIP], line[WINDOW_STRIP];
    UNROLL
    for (int v = 0; v < vectors; v++)
        total[v] = taps_nothing(combine);

    for (int64_t i = pixel->rows.first; i < pixel->rows.end; i++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            line[v] = is_sum ? vector_of(0) : total[v];
        WINDOW_UNROLL
        for (int64_t j = 0; j < tiling->columns.size; j++) {
            if (j < pixel->columns.first || j >= pixel->columns.end)
                continue;
            const char *from =
                window_at(x, args, pixel->image, channel, pixel_row(tiling, pixel, i),
                          pixel_column(tiling, pixel, j));
            UNROLL
            for (int v = 0; v < vectors; v++) {
                VFloat tap = vectors > 1
                                 ? floats_load(x->element, from + v * x->channel_stride * LANES)
                                 : window_load(x, from, x->channel_stride, lanes);
                line[v] = taps_combine(combine, line[v], tap, j, vector_of(pixel->columns.factor));
            }
        }
        UNROLL
        for (int v = 0; v < vectors; v++)
            total[v] =
                is_sum ? taps_combine(combine, total[v], line[v], i, vector_of(pixel->rows.factor))
                       : line[v];
    }

    char *to = window_at(y, args, pixel->image, channel, pixel->row, pixel->column);
    VFloat divisor = vector_of(pixel->rows.factor * pixel->columns.factor);
    UNROLL
    for (int v = 0; v < vectors; v++)
        window_store(y, to + v * y->channel_stride * LANES, y->channel_stride, lanes,
                     taps_finish(tiling, combine, total[v], divisor));
}

// As in PyTorch, the place in its plane of the first maximum, or of the last NaN.
KERNEL_INLINE void channels_argmax(const WindowTiling *tiling, void *const args[],
                                   const Pixel *pixel, int64_t channel) {
    const WindowOperand *x = &tiling->x, *y = &tiling->y, *argmax = &tiling->argmax;
    int64_t lanes = lesser(tiling->channels, LANES), width = tiling->columns.input;
    VFloat best = taps_nothing(WINDOW_ARGMAX);
    VInt places = (VInt){0} + (int32_t)(pixel_row(tiling, pixel, pixel->rows.first) * width +
                                        pixel_column(tiling, pixel, pixel->columns.first));

    for (int64_t i = pixel->rows.first; i < pixel->rows.end; i++) {
        for (int64_t j = pixel->columns.first; j < pixel->columns.end; j++) {
            int64_t row = pixel_row(tiling, pixel, i), column = pixel_column(tiling, pixel, j);
            VFloat tap = window_load(x, window_at(x, args, pixel->image, channel, row, column),
                                     x->channel_stride, lanes);
            VInt wins = (tap > best) | IS_NAN(tap);
            best = vector_select(wins, tap, best);
            places = (wins & (int32_t)(row * width + column)) | (~wins & places);
        }
    }

    window_store(y, window_at(y, args, pixel->image, channel, pixel->row, pixel->column),
                 y->channel_stride, lanes, best);
    char *to = window_at(argmax, args, pixel->image, channel, pixel->row, pixel->column);
    for (int64_t lane = 0; lane < lanes; lane++, to += argmax->channel_stride) {
        if (ELEMENT_IS(argmax->element, ELEMENT_INT64))
            *(int64_t *)to = places[lane];
        else
            *(int32_t *)to = places[lane];
    }
}

// The last vector of channels steps back to fit, and so overlaps its neighbour.
KERNEL_INLINE void channels_pixel(const WindowTiling *tiling, void *const args[],
                                  const Pixel *pixel, int64_t combine) {
    const int64_t channels = tiling->channels, strip = (int64_t)WINDOW_STRIP * LANES;
    int64_t channel = 0;
    if (!WINDOW_COMBINE_IS(combine, WINDOW_ARGMAX) &&
        tiling->x.channel_stride == floats_size(tiling->x.element))
        for (; channel + strip <= channels; channel += strip)
            channels_combine(tiling, args, pixel, channel, combine, WINDOW_STRIP);

    for (; channel < channels; channel += LANES) {
        int64_t fitted = greater(0, lesser(channel, channels - LANES));
        if (WINDOW_COMBINE_IS(combine, WINDOW_ARGMAX))
            channels_argmax(tiling, args, pixel, fitted);
        else
            channels_combine(tiling, args, pixel, fitted, combine, 1);
    }
}

KERNEL_INLINE void channels_run(const WindowTiling *tiling, void *const args[], int64_t item,
                                int64_t end, int64_t combine) {
    int64_t height = tiling->rows.output, width = tiling->columns.output;
    while (item < end) {
        Pixel pixel = {
            .image = item / width / height, .row = item / width % height, .column = item % width};
        pixel.rows = taps_of(tiling, &tiling->rows, pixel.row);
        for (; pixel.column < width && item < end; pixel.column++, item++) {
            pixel.columns = taps_of(tiling, &tiling->columns, pixel.column);
            channels_pixel(tiling, args, &pixel, combine);
        }
    }
}
