// Turns a tile's sums into its results, and stores those.
#pragma once

#include "kernels/simd/lanes.h"
#include "kernels/winograd/patches.h"
#include "kernels/winograd/products.h"

typedef struct {
    VFloat pixels[WINOGRAD_TILE][WINOGRAD_TILE][CONVOLUTION_TILE_WIDTH];
} WinogradResults;

// Returns whether they are all finite, and not nearly too large.
KERNEL_INLINE int winograd_transform_sums(const WinogradTiling *tiling, const float *sums,
                                          WinogradResults *results) {
    VFloat total = {0};
    WINOGRAD_LOOP
    for (int64_t vector = 0; vector < CONVOLUTION_TILE_WIDTH; vector++) {
        VFloat across[WINOGRAD_PATCH][WINOGRAD_TILE], line[WINOGRAD_PATCH], y[WINOGRAD_TILE];
        WINOGRAD_LOOP
        for (int64_t i = 0; i < WINOGRAD_PATCH; i++) {
            const float *row = sums + i * WINOGRAD_PATCH * tiling->direct.sums_stride;
            UNROLL
            for (int64_t j = 0; j < WINOGRAD_PATCH; j++)
                line[j] = floats_load(ELEMENT_FLOAT,
                                      row + j * tiling->direct.sums_stride + vector * LANES);
            winograd_to_pixels(line, across[i]);
        }

        WINOGRAD_LOOP
        for (int j = 0; j < WINOGRAD_TILE; j++) {
            UNROLL
            for (int i = 0; i < WINOGRAD_PATCH; i++)
                line[i] = across[i][j];
            winograd_to_pixels(line, y);
            UNROLL
            for (int i = 0; i < WINOGRAD_TILE; i++)
                results->pixels[i][j][vector] = y[i];
            total += (y[0] + y[1]) + (y[2] + y[3]);
        }
    }
    return !lanes_any(IS_NAN(total * 0));
}

// The transforms spread an infinity or a NaN over the tile, and overflow early. Such a tile is
// summed again directly.
KERNEL_OUTLINE void winograd_sum_directly(const WinogradTiling *tiling, void *const args[],
                                          float *scratch, int64_t index, ConvolutionChunk place,
                                          WinogradResults *results) {
    const Operand *x = &tiling->direct.geometry.x;
    int64_t slice = tiling->direct.slice;
    WinogradPatch patch;
    winograd_find_patch(tiling, args, index, place.group, scratch + tiling->zeros_start, &patch);
    *results = (WinogradResults){0};

    for (int64_t first = 0; first < tiling->direct.group_inputs; first += slice) {
        MicroOperands chunk;
        winograd_open_chunk(tiling, args, (ConvolutionChunk){place.group, first, place.output},
                            scratch, &chunk);
        for (int64_t step = 0; step < WINOGRAD_TAPS * slice * WINOGRAD_TAPS; step++) {
            int64_t tap = step / slice, channel = step % slice;
            WINOGRAD_LOOP
            for (int64_t pixel = 0; pixel < (int64_t)WINOGRAD_TILE * WINOGRAD_TILE; pixel++) {
                int64_t row = pixel / WINOGRAD_TILE, column = pixel % WINOGRAD_TILE;
                const char *from =
                    patch.pixels[row + tap / WINOGRAD_TAPS][column + tap % WINOGRAD_TAPS];
                float value =
                    convolution_scalar(x->element, from + (first + channel) * x->element_size);
                for (int i = 0; i < CONVOLUTION_TILE_WIDTH; i++)
                    results->pixels[row][column][i] +=
                        value * winograd_weights(tiling, chunk.vectors[i], tap, channel);
            }
        }
    }
}

KERNEL_INLINE void winograd_fetch_results(const WinogradTiling *tiling, void *const args[],
                                          int64_t index, int64_t output) {
    WinogradTile tile = winograd_tile(tiling, index);
    ConvolutionItem part = {.image = tile.image,
                            .column = tile.column,
                            .output = output,
                            .columns = WINOGRAD_TILE,
                            .outputs = CONVOLUTION_TILE_OUTPUTS};
    WINOGRAD_LOOP
    for (part.row = tile.row; part.row < tile.row + WINOGRAD_TILE; part.row++)
        convolution_fetch_row(&tiling->direct.geometry, args, &part);
}

// Finishes so many `outputs` of tile `index`, from those of `place` on.
KERNEL_INLINE void winograd_finish(const WinogradTiling *tiling, void *const args[], float *scratch,
                                   const float *sums, int64_t index, ConvolutionChunk place,
                                   int64_t outputs) {
    const ConvolutionGeometry *geometry = &tiling->direct.geometry;
    int64_t output = place.group * tiling->direct.group_outputs + place.output;
    winograd_fetch_results(tiling, args, index + 1, output);
    WinogradResults results;
    if (!winograd_transform_sums(tiling, sums, &results))
        winograd_sum_directly(tiling, args, scratch, index, place, &results);

    WinogradTile tile = winograd_tile(tiling, index);
    ConvolutionItem item = {
        .image = tile.image,
        .row = tile.row,
        .column = tile.column,
        .output = output,
        .rows = convolution_piece(geometry->rows.output, tile.row, WINOGRAD_TILE),
        .columns = convolution_piece(geometry->columns.output, tile.column, WINOGRAD_TILE),
        .outputs = outputs};
    WINOGRAD_LOOP
    for (int64_t row = 0; row < item.rows; row++)
        convolution_store_row(geometry, args, &item, row, (const float *)results.pixels[row],
                              CONVOLUTION_TILE_OUTPUTS);
}
