// Dense and grouped convolutions: see tiling.h.
#pragma once

#include "kernels/convolution/filter.h"

#ifndef CONVOLUTION_STREAMS // the fallback
#define CONVOLUTION_STREAMS 1
#endif

// A chunk, and the pixels that it is multiplied by.
typedef struct {
    MicroOperands chunk; // only its vectors are set
    const float *scratch;
    int64_t pixels;
    uintptr_t next; // the address of the chunk that follows
    float *totals;
    int first; // whether the totals are not yet set
    void *const *args;
    const ConvolutionItem *item;
    int64_t output; // the chunk's first, if this sweep finishes its sums; otherwise -1
} ConvolutionSweep;

// The `turn`th tile fetches a few pieces of the next chunk. A plain filter has one for each output.
// A packed chunk is solid, so it is cut into as many as the tiles can fetch.
KERNEL_INLINE void convolution_aim(const ConvolutionTiling *tiling, uintptr_t next, int64_t turn,
                                   MicroOperands *operands) {
    const ConvolutionGeometry *geometry = &tiling->geometry;
    int64_t size = geometry->filter.element_size, pieces = CONVOLUTION_TILE_OUTPUTS;
    int64_t stride = convolution_stride(&geometry->filter, 0);
    operands->pace = size;
    if (convolution_is_packed(tiling)) {
        int64_t pixels = geometry->rows.item * geometry->columns.item;
        pieces = divide_up(pixels, CONVOLUTION_TILE_PIXELS) * greater(CONVOLUTION_STREAMS, 1);
        operands->pace = divide_up(CONVOLUTION_TILE_OUTPUTS * size, pieces);
        stride = convolution_taps(tiling) * tiling->slice * operands->pace;
    }

    UNROLL
    for (int i = 0; i < CONVOLUTION_STREAMS; i++) {
        int64_t piece = lesser(turn * CONVOLUTION_STREAMS + i, pieces - 1);
        operands->ahead[i] = next + (uintptr_t)(piece * stride);
    }
}

// Pixels past the end of the row are taken to follow it, as they do if the item has whole rows.
KERNEL_INLINE void convolution_fetch_results(const ConvolutionTiling *tiling,
                                             const ConvolutionSweep *sweep, int64_t first) {
    const ConvolutionItem *item = sweep->item;
    const ConvolutionAxis *axis = &tiling->geometry.columns;
    uint32_t columns = (uint32_t)convolution_piece(axis->output, item->column, axis->item);
    ConvolutionItem part = {.image = item->image,
                            .row = item->row + (uint32_t)first / columns,
                            .column = item->column + (uint32_t)first % columns,
                            .output = sweep->output,
                            .columns = CONVOLUTION_TILE_PIXELS,
                            .outputs = CONVOLUTION_TILE_OUTPUTS};
    convolution_fetch_row(&tiling->geometry, sweep->args, &part);
}

// The tile of `pixels` from the `first` on, which is the `turn`th of its sweep.
KERNEL_INLINE void convolution_tile(const ConvolutionTiling *tiling, const ConvolutionSweep *sweep,
                                    int pixels, int64_t first, int64_t turn) {
    const ConvolutionAxis *rows = &tiling->geometry.rows, *columns = &tiling->geometry.columns;
    MicroTile tile = {pixels, CONVOLUTION_TILE_WIDTH, ELEMENT_FLOAT, CONVOLUTION_STREAMS};
    const int32_t *places = (const int32_t *)(sweep->scratch + tiling->places_start) + first;
    int64_t runs = columns->tap_step == 1 ? 1 : columns->taps; // in a row of the filter
    int64_t steps = columns->taps / runs * tiling->slice;

    if (sweep->output >= 0)
        convolution_fetch_results(tiling, sweep, first);

    MicroOperands operands;
    operands.step_stride = convolution_step_stride(tiling);
    UNROLL
    for (int i = 0; i < tile.width; i++)
        operands.vectors[i] = sweep->chunk.vectors[i];
    convolution_aim(tiling, sweep->next, turn, &operands);

    MicroSums sums;
    micro_clear(tile, sums);
    for (int64_t run = 0; run < rows->taps * runs; run++) {
        int64_t tap =
            run / runs * rows->tap_step * columns->staged + run % runs * columns->tap_step;
        UNROLL
        for (int i = 0; i < pixels; i++)
            operands.rows[i] = sweep->scratch + tap * tiling->slice + places[i];
        micro_accumulate(tile, sums, &operands, convolution_hide(steps));

        UNROLL
        for (int i = 0; i < tile.width; i++)
            operands.vectors[i] += steps * operands.step_stride;
        UNROLL
        for (int i = 0; i < tile.streams; i++)
            operands.ahead[i] += (uintptr_t)(steps * operands.pace);
    }
    micro_flush(tile, sums,
                micro_totals(sweep->totals + first * tiling->sums_stride, tiling->sums_stride,
                             sweep->first));
}

// The last tiles have one pixel fewer, so that none is left with a few. This is out of line, so
// that the tiles have every register to themselves.
KERNEL_OUTLINE void convolution_sweep(const ConvolutionTiling *tiling,
                                      const ConvolutionSweep *sweep) {
    enum { TALL = CONVOLUTION_TILE_PIXELS };
    int64_t turns = divide_up(sweep->pixels, TALL);
    int64_t tall = CONVOLUTION_HAS(CONVOLUTION_SHORT_TILES)
                       ? greater(0, sweep->pixels - turns * (TALL - 1))
                       : turns;

    for (int64_t turn = 0; turn < tall; turn++)
        convolution_tile(tiling, sweep, TALL, turn * TALL, turn);
    for (int64_t turn = tall; CONVOLUTION_HAS(CONVOLUTION_SHORT_TILES) && turn < turns; turn++)
        convolution_tile(tiling, sweep, TALL - 1, turn * (TALL - 1) + tall, turn);
}

// A tile may span rows, and may pass the last pixel, where it repeats the first.
KERNEL_INLINE void convolution_place_pixels(const ConvolutionTiling *tiling,
                                            const ConvolutionItem *item, int32_t *places) {
    const ConvolutionAxis *rows = &tiling->geometry.rows, *columns = &tiling->geometry.columns;
    for (int64_t i = 0; i < item->rows; i++)
        for (int64_t j = 0; j < item->columns; j++)
            *places++ = (int32_t)((i * rows->stride * columns->staged + j * columns->stride) *
                                  tiling->slice);
    for (int i = 0; i < CONVOLUTION_TILE_PIXELS; i++)
        places[i] = 0;
}

KERNEL_INLINE void convolution_stage(const ConvolutionTiling *tiling, void *const args[],
                                     const ConvolutionItem *item, ConvolutionChunk chunk,
                                     float *to) {
    const ConvolutionGeometry *geometry = &tiling->geometry;
    const ConvolutionAxis *rows = &geometry->rows;
    ConvolutionSource source = {
        .image = convolution_image(geometry, args, item->image),
        .channel = chunk.group * tiling->group_inputs + chunk.channel,
        .channels = convolution_piece(tiling->group_inputs, chunk.channel, tiling->slice),
        .width = tiling->slice,
        .column = item->column};

    for (int64_t i = 0; i < rows->staged; i++) {
        int64_t row = i;
        if (rows->tap_step < rows->dilation)
            row = i / rows->tap_step * rows->dilation + i % rows->tap_step;
        convolution_stage_row(geometry, source, item->row * rows->stride - rows->pad + row,
                              to + i * geometry->columns.staged * tiling->slice);
    }
}

// Sums a group's outputs from `start` up to `end`. Its last tile may spill into the totals of the
// next group, which sets them afresh.
KERNEL_INLINE void convolution_group(const ConvolutionTiling *tiling, void *const args[],
                                     const ConvolutionItem *item, float *scratch, int64_t group,
                                     int64_t start, int64_t end) {
    const char *filter = args[tiling->geometry.filter.argument];
    ConvolutionSweep sweep;
    sweep.scratch = scratch;
    sweep.args = args;
    sweep.item = item;
    sweep.pixels = item->rows * item->columns;

    for (int64_t channel = 0; channel < tiling->group_inputs; channel += tiling->slice) {
        convolution_stage(tiling, args, item, (ConvolutionChunk){group, channel}, scratch);
        for (int64_t output = start; output < end; output += CONVOLUTION_TILE_OUTPUTS) {
            ConvolutionChunk next = {group, channel, output + CONVOLUTION_TILE_OUTPUTS};
            if (next.output >= end && channel + tiling->slice < tiling->group_inputs)
                next = (ConvolutionChunk){group, channel + tiling->slice, start};
            else if (next.output >= tiling->group_outputs)
                next = (ConvolutionChunk){group + 1};
            else if (next.output >= end)
                next.channel = 0;

            convolution_open_chunk(tiling, filter, (ConvolutionChunk){group, channel, output},
                                   scratch + tiling->chunk_start, &sweep.chunk);
            sweep.next = (uintptr_t)filter + (uintptr_t)convolution_chunk_offset(tiling, next);
            sweep.totals = scratch + tiling->sums_start +
                           (group * tiling->group_outputs + output - item->output);
            sweep.first = channel == 0;
            int is_last = channel + tiling->slice >= tiling->group_inputs;
            sweep.output = is_last ? group * tiling->group_outputs + output : -1;
            convolution_sweep(tiling, &sweep);
        }
    }
}

KERNEL_INLINE int convolution_kernel(const ConvolutionTiling *tiling, void *const args[],
                                     void *scratch, int64_t block) {
    const ConvolutionGeometry *geometry = &tiling->geometry;
    float *words = scratch;
    int64_t first = block * geometry->items_per_block, width = tiling->group_outputs;
    for (int64_t i = 0; i < geometry->items_per_block && first + i < geometry->items; i++) {
        ConvolutionItem item = convolution_item(geometry, first + i);
        convolution_place_pixels(tiling, &item, (int32_t *)(words + tiling->places_start));

        int64_t end = item.output + item.outputs;
        for (int64_t group = item.output / width; group * width < end; group++)
            convolution_group(tiling, args, &item, words, group,
                              greater(0, item.output - group * width),
                              lesser(width, end - group * width));

        for (int64_t row = 0; row < item.rows; row++)
            convolution_store_row(geometry, args, &item, row,
                                  words + tiling->sums_start +
                                      row * item.columns * tiling->sums_stride,
                                  tiling->sums_stride);
    }
    return 0;
}
