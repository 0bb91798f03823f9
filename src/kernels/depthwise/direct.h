// The direct method, which only static kernels have: it reads x and the filter where they are, and
// runs the epilogue on each tile as that is finished. It sums in the order of the staged method.
#pragma once

#include "kernels/convolution/stage.h"
#include "kernels/depthwise/tiling.h"
#include "kernels/product/micro.h"

enum { DEPTHWISE_SPAN = (DEPTHWISE_TILE - 1) * DEPTHWISE_STRIDE + DEPTHWISE_TAPS }; // pixels of x

// What some pixels of one row of the result read.
typedef struct {
    int64_t top, left;   // in x, of the first tap, which may lie in the padding
    int64_t first, end;  // the rows of the filter that meet x
    int64_t pixels;      // of the result
    EpiloguePlace place; // of the first pixel's channel 0
} DepthwiseTile;

// Only the ends of a span ever lie in the padding, and the compiler sees which.
KERNEL_INLINE int depthwise_is_padding(const ConvolutionAxis *axis, int64_t left, int i) {
    int64_t last_left = (axis->output - 1) / DEPTHWISE_TILE * DEPTHWISE_TILE * axis->stride;
    last_left -= axis->pad;
    if (i < axis->pad && left + i < 0)
        return 1;
    return last_left + i >= axis->input && left + i >= axis->input;
}

// Adds one row of the filter. `offset` is that of the span in the image, in bytes.
KERNEL_INLINE void depthwise_add_row(const ConvolutionGeometry *geometry, const DepthwiseTile *tile,
                                     VFloat *sums, const char *image, int64_t offset,
                                     const char *filter) {
    VFloat weights[DEPTHWISE_TAPS];
    UNROLL
    for (int tap = 0; tap < DEPTHWISE_TAPS; tap++)
        weights[tap] =
            floats_load(geometry->filter.element,
                        filter + tap * convolution_stride(&geometry->filter, CONVOLUTION_COLUMN));

    int64_t across = convolution_stride(&geometry->x, CONVOLUTION_COLUMN);
    UNROLL
    for (int i = 0; i < DEPTHWISE_SPAN; i++) {
        // A branch around the sums would cost more than it saves, unless the compiler decides it.
        VFloat pixel = {0};
        if (!depthwise_is_padding(&geometry->columns, tile->left, i))
            pixel = floats_load(geometry->x.element, image + (offset + i * across));
        else if (geometry->columns.output <= DEPTHWISE_TILE)
            continue;
        UNROLL
        for (int tap = 0; tap < DEPTHWISE_TAPS; tap++) {
            int n = (i - tap) / DEPTHWISE_STRIDE;
            if (i >= tap && (i - tap) % DEPTHWISE_STRIDE == 0 && n < DEPTHWISE_TILE)
                sums[n] = micro_multiply_add(ELEMENT_FLOAT, sums[n], pixel, weights[tap]);
        }
    }
}

// Asks for the pixels that the tile below adds. They may lie past x, so addresses are integers.
KERNEL_INLINE void depthwise_prefetch(const ConvolutionGeometry *geometry, uintptr_t corner) {
    const ConvolutionAxis *rows = &geometry->rows;
    int64_t down = convolution_stride(&geometry->x, CONVOLUTION_ROW);
    int64_t across = convolution_stride(&geometry->x, CONVOLUTION_COLUMN);
    for (int64_t row = rows->taps; row < rows->taps + rows->stride; row++) {
        UNROLL
        for (int i = 0; i < DEPTHWISE_TILE * DEPTHWISE_STRIDE; i++)
            micro_prefetch(corner + (uintptr_t)(row * down + (i + 1) * across));
    }
}

// Computes one vector of the tile's channels.
KERNEL_INLINE void depthwise_tile(const ConvolutionGeometry *geometry, const DepthwiseTile *tile,
                                  const char *image, const char *filter, int64_t channel) {
    int64_t down = convolution_stride(&geometry->x, CONVOLUTION_ROW);
    int64_t corner = tile->top * down + channel * geometry->x.element_size +
                     tile->left * convolution_stride(&geometry->x, CONVOLUTION_COLUMN);
    filter += channel * geometry->filter.element_size;
    if (DEPTHWISE_PREFETCH)
        depthwise_prefetch(geometry, (uintptr_t)image + (uintptr_t)corner);

    VFloat sums[DEPTHWISE_TILE];
    UNROLL
    for (int n = 0; n < DEPTHWISE_TILE; n++)
        sums[n] = (VFloat){0};
    for (int64_t row = tile->first; row < tile->end; row++)
        depthwise_add_row(geometry, tile, sums, image, corner + row * down,
                          filter + row * convolution_stride(&geometry->filter, CONVOLUTION_ROW));

    VFloat finished[DEPTHWISE_TILE];
    UNROLL
    for (int n = 0; n < DEPTHWISE_TILE; n++)
        finished[n] = sums[n];
#if DEPTHWISE_UNROLLS
    UNROLL
#endif
    for (int n = 0; n < DEPTHWISE_TILE; n++) {
        if (n >= tile->pixels)
            break;
        EpiloguePlace place;
        epilogue_move(&geometry->epilogue, &tile->place, n, channel, &place);
        epilogue_run(&geometry->epilogue, &place, (const float *)&finished[n], LANES);
    }
}

KERNEL_INLINE void depthwise_item(const DepthwiseTiling *tiling, void *const args[],
                                  const ConvolutionItem *item, float *scratch) {
    (void)scratch;
    const ConvolutionGeometry *geometry = &tiling->geometry;
    const ConvolutionAxis *rows = &geometry->rows, *columns = &geometry->columns;
    const char *image = convolution_image(geometry, args, item->image);
    const char *filter = (const char *)args[geometry->filter.argument] +
                         geometry->filter.offset * geometry->filter.element_size;

    for (int64_t row = item->row; row < item->row + item->rows; row++) {
        DepthwiseTile tile = {.top = row * rows->stride - rows->pad};
        tile.first = greater(0, -tile.top);
        tile.end = lesser(rows->taps, rows->input - tile.top);
        EpiloguePlace line;
        epilogue_locate(&geometry->epilogue, &geometry->lines, args,
                        item->image * rows->output + row, &line);

        for (int64_t i = 0; i < item->columns; i += DEPTHWISE_TILE) {
            int64_t column = columns->output <= DEPTHWISE_TILE ? 0 : item->column + i;
            tile.left = column * columns->stride - columns->pad;
            tile.pixels = convolution_piece(columns->output, column, DEPTHWISE_TILE);
            epilogue_move(&geometry->epilogue, &line, column, 0, &tile.place);

            // The last vector overlaps the one before it.
            for (int64_t j = 0; j < item->outputs; j += LANES)
                depthwise_tile(geometry, &tile, image, filter,
                               geometry->outputs % LANES == 0
                                   ? item->output + j
                                   : lesser(item->output + j, geometry->outputs - LANES));
        }
    }
}
