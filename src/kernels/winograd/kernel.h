// Winograd's convolution: see tiling.h.
#pragma once

#include "kernels/winograd/few.h"
#include "kernels/winograd/results.h"

typedef struct {
    int64_t group;
    int64_t tile, output;   // the first of each; the output is within the group
    int64_t tiles, outputs; // how many
} WinogradItem;

// Outputs vary fastest, since their items read the same pixels.
KERNEL_INLINE WinogradItem winograd_item(const WinogradTiling *tiling, int64_t index) {
    const ConvolutionGeometry *geometry = &tiling->direct.geometry;
    int64_t width = tiling->direct.group_outputs, groups = geometry->outputs / width;
    int64_t deep = divide_up(width, geometry->item_outputs);
    WinogradItem item = {.group = index / deep % groups,
                         .tile = index / deep / groups * tiling->item_tiles,
                         .output = index % deep * geometry->item_outputs};
    item.tiles = convolution_piece(tiling->tiles, item.tile, tiling->item_tiles);
    item.outputs = convolution_piece(width, item.output, geometry->item_outputs);
    return item;
}

// The micro-kernel's rows may pass the last tile, which they then repeat.
KERNEL_INLINE void winograd_transform_item(const WinogradTiling *tiling, void *const args[],
                                           const WinogradItem *item, float *scratch) {
    WinogradTurns turns = winograd_turns(item->tiles);
    for (int64_t i = 0; i < turns.turns * (CONVOLUTION_TILE_PIXELS - 1) + turns.tall; i++) {
        WinogradPatch patch;
        winograd_find_patch(tiling, args, item->tile + lesser(i, item->tiles - 1), item->group,
                            scratch + tiling->zeros_start, &patch);
        winograd_transform_patch(tiling, &patch, scratch + i * tiling->direct.slice);
    }
}

// The last is followed by the first, for the next tiles.
KERNEL_INLINE ConvolutionChunk winograd_next_chunk(const ConvolutionTiling *direct,
                                                   ConvolutionChunk chunk) {
    if (chunk.channel + direct->slice < direct->group_inputs)
        return (ConvolutionChunk){chunk.group, chunk.channel + direct->slice, chunk.output};
    if (chunk.output + CONVOLUTION_TILE_OUTPUTS < direct->group_outputs)
        return (ConvolutionChunk){chunk.group, 0, chunk.output + CONVOLUTION_TILE_OUTPUTS};
    return (ConvolutionChunk){(chunk.group + 1) %
                              (direct->geometry.outputs / direct->group_outputs)};
}

// Sums all the channels, for the micro-kernel's width of outputs from the `output`th on.
KERNEL_INLINE void winograd_sum(const WinogradTiling *tiling, void *const args[],
                                const WinogradItem *item, float *scratch, int64_t output) {
    const ConvolutionTiling *direct = &tiling->direct;
    WinogradSweep sweep;
    sweep.turns = winograd_turns(item->tiles);
    sweep.patches = scratch;
    sweep.row = (VFloat *)(scratch + tiling->row_start);
    sweep.totals = scratch + direct->sums_start;

    for (int64_t channel = 0; channel < direct->group_inputs; channel += direct->slice) {
        ConvolutionChunk chunk = {item->group, channel, output};
        ConvolutionChunk next = winograd_next_chunk(direct, chunk);
        winograd_open_chunk(tiling, args, chunk, scratch, &sweep.chunk);
        sweep.next = (uintptr_t)args[direct->geometry.filter.argument] +
                     (uintptr_t)convolution_chunk_offset(direct, next);
        sweep.first = channel == 0;
        if (WINOGRAD_HAS_FEW)
            winograd_sweep_few(tiling, &sweep);
        else
            winograd_sweep(tiling, &sweep);
        sweep.patches += WINOGRAD_POINTS * tiling->point_stride;
    }
}

KERNEL_INLINE int winograd_kernel(const WinogradTiling *tiling, void *const args[], void *scratch,
                                  int64_t block) {
    const ConvolutionGeometry *geometry = &tiling->direct.geometry;
    float *words = scratch;
    const float *sums = words + tiling->direct.sums_start;
    convolution_clear(words + tiling->zeros_start, tiling->direct.group_inputs);

    int64_t first = block * geometry->items_per_block;
    for (int64_t i = 0; i < geometry->items_per_block && first + i < geometry->items; i++) {
        WinogradItem item = winograd_item(tiling, first + i);
        winograd_transform_item(tiling, args, &item, words);

        for (int64_t done = 0; done < item.outputs; done += CONVOLUTION_TILE_OUTPUTS) {
            ConvolutionChunk place = {item.group, 0, item.output + done};
            int64_t outputs = convolution_piece(item.outputs, done, CONVOLUTION_TILE_OUTPUTS);
            winograd_sum(tiling, args, &item, words, place.output);
            for (int64_t tile = 0; tile < item.tiles; tile++)
                winograd_finish(tiling, args, words, sums + tile * CONVOLUTION_TILE_OUTPUTS,
                                item.tile + tile, place, outputs);
        }
    }
    return 0;
}
