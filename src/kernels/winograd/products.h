// Multiplies the points of an item's patches by those of a chunk of the filter.
#pragma once

#include "kernels/convolution/filter.h"
#include "kernels/winograd/transforms.h"

// How the micro-kernel covers an item's tiles: the turns after the `tall` ones have one row fewer.
typedef struct {
    int64_t turns, tall;
} WinogradTurns;

typedef struct {
    MicroOperands chunk; // only its vectors are set
    WinogradTurns turns;
    const float *patches; // the slice's points
    VFloat *row;          // room for a row of the chunk's points
    uintptr_t next;       // the address of the chunk that follows
    float *totals;
    int first; // whether the totals are not yet set
} WinogradSweep;

KERNEL_INLINE WinogradTurns winograd_turns(int64_t tiles) {
    int64_t turns = divide_up(tiles, CONVOLUTION_TILE_PIXELS);
    if (!CONVOLUTION_HAS(CONVOLUTION_SHORT_TILES))
        return (WinogradTurns){turns, turns};
    return (WinogradTurns){turns, greater(0, tiles - turns * (CONVOLUTION_TILE_PIXELS - 1))};
}

KERNEL_OUTLINE void winograd_open_chunk(const WinogradTiling *tiling, void *const args[],
                                        ConvolutionChunk chunk, float *scratch,
                                        MicroOperands *operands) {
    const ConvolutionTiling *direct = &tiling->direct;
    convolution_open_chunk(direct, args[direct->geometry.filter.argument], chunk,
                           scratch + direct->chunk_start, operands);
}

// `weights` is one of an open chunk's vectors.
KERNEL_INLINE VFloat winograd_weights(const WinogradTiling *tiling, const char *weights,
                                      int64_t tap, int64_t channel) {
    int64_t step = tap * tiling->direct.slice + channel;
    return floats_load(ELEMENT_FLOAT, weights + step * convolution_step_stride(&tiling->direct));
}

// A row of one channel's points. The first and the last are those of one row of taps.
KERNEL_INLINE void winograd_filter_row(const WinogradTiling *tiling, const char *weights,
                                       int64_t channel, int64_t row, int is_inner,
                                       VFloat points[WINOGRAD_PATCH]) {
    enum { TAPS = WINOGRAD_TAPS };
    int64_t top = !is_inner && row > 0 ? 2 * TAPS : 0;
    VFloat taps[TAPS];
    UNROLL
    for (int j = 0; j < TAPS; j++) {
        taps[j] = winograd_weights(tiling, weights, top + j, channel);
        if (is_inner)
            taps[j] = winograd_inner_point(
                row, taps[j], winograd_weights(tiling, weights, TAPS + j, channel),
                winograd_weights(tiling, weights, 2 * TAPS + j, channel));
    }
    winograd_from_taps(taps, points);
}

KERNEL_INLINE void winograd_transform_filter(const WinogradTiling *tiling,
                                             const WinogradSweep *sweep, int64_t row,
                                             int is_inner) {
    enum { WIDTH = CONVOLUTION_TILE_WIDTH };
    const char *weights[WIDTH];
    UNROLL
    for (int i = 0; i < WIDTH; i++)
        weights[i] = sweep->chunk.vectors[i];

    VFloat *to = sweep->row;
    WINOGRAD_LOOP
    for (int64_t channel = 0; channel < tiling->direct.slice; channel++) {
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            VFloat points[WINOGRAD_PATCH];
            winograd_filter_row(tiling, weights[i], channel, row, is_inner, points);
            UNROLL
            for (int j = 0; j < WINOGRAD_PATCH; j++)
                to[j * WIDTH + i] = points[j];
        }
        to += (int64_t)WINOGRAD_PATCH * WIDTH;
    }
}

// Fetches one of so many `shares` of the next chunk, which is a run of weights for each output.
KERNEL_INLINE void winograd_fetch(const WinogradTiling *tiling, uintptr_t next, int64_t share,
                                  int64_t shares) {
    const ConvolutionTiling *direct = &tiling->direct;
    const Operand *filter = &direct->geometry.filter;
    uint64_t run = (uint64_t)(convolution_taps(direct) * direct->slice * filter->element_size);
    uint64_t gap =
        convolution_is_packed(direct) ? 0 : (uint64_t)convolution_stride(filter, 0) - run;
    int64_t size = divide_up((int64_t)run * CONVOLUTION_TILE_OUTPUTS, shares);
    for (int64_t i = 0; i < size; i += PRODUCT_CACHE_LINE) {
        uint64_t byte = (uint64_t)(share * size + i);
        convolution_fetch(next + byte + byte / run * gap);
    }
}

// One point of so many `rows` of tiles, from the `first` on.
KERNEL_INLINE void winograd_multiply(const WinogradTiling *tiling, const WinogradSweep *sweep,
                                     int64_t point, int rows, int64_t first) {
    MicroTile tile = {rows, CONVOLUTION_TILE_WIDTH, ELEMENT_FLOAT};
    int64_t slice = tiling->direct.slice;
    MicroOperands operands;
    micro_set_rows(tile, &operands, sweep->patches + point * tiling->point_stride + first * slice,
                   slice, 0);
    micro_set_panel(tile, &operands, sweep->row + point % WINOGRAD_PATCH * tile.width);
    operands.step_stride *= WINOGRAD_PATCH;

    MicroSums sums;
    micro_clear(tile, sums);
    micro_accumulate(tile, sums, &operands, convolution_hide(slice));
    float *totals =
        sweep->totals + point * tiling->direct.sums_stride + first * CONVOLUTION_TILE_OUTPUTS;
    micro_flush(tile, sums, micro_totals(totals, CONVOLUTION_TILE_OUTPUTS, sweep->first));
}

KERNEL_OUTLINE void winograd_sweep(const WinogradTiling *tiling, const WinogradSweep *sweep) {
    enum { TALL = CONVOLUTION_TILE_PIXELS };
    int64_t turns = sweep->turns.turns, tall = sweep->turns.tall;
    int64_t most_turns = winograd_turns(tiling->item_tiles).turns;

    for (int64_t point = 0; point < WINOGRAD_POINTS; point++) {
        int64_t row = point / WINOGRAD_PATCH;
        if (point == 0 || point == WINOGRAD_POINTS - WINOGRAD_PATCH)
            winograd_transform_filter(tiling, sweep, row, 0);
        else if (point % WINOGRAD_PATCH == 0)
            winograd_transform_filter(tiling, sweep, row, 1);

        for (int64_t turn = 0; turn < turns; turn++) {
            winograd_fetch(tiling, sweep->next, point * turns + turn, WINOGRAD_POINTS * most_turns);
            if (turn < tall || !CONVOLUTION_HAS(CONVOLUTION_SHORT_TILES))
                winograd_multiply(tiling, sweep, point, TALL, turn * TALL);
            else
                winograd_multiply(tiling, sweep, point, TALL - 1, turn * (TALL - 1) + tall);
        }
    }
}
