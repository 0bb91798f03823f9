// Finds a tile's patch of x, and transforms it.
#pragma once

#include "kernels/convolution/filter.h"
#include "kernels/winograd/transforms.h"

typedef struct {
    int64_t image, row, column; // of its first result
} WinogradTile;

KERNEL_INLINE WinogradTile winograd_tile(const WinogradTiling *tiling, int64_t index) {
    return (WinogradTile){.image = index / tiling->across / tiling->down,
                          .row = index / tiling->across % tiling->down * WINOGRAD_TILE,
                          .column = index % tiling->across * WINOGRAD_TILE};
}

typedef struct {
    const char *pixels[WINOGRAD_PATCH][WINOGRAD_PATCH]; // the group's first channel in each
} WinogradPatch;

// Pixels in the padding are `zeros`.
KERNEL_OUTLINE void winograd_find_patch(const WinogradTiling *tiling, void *const args[],
                                        int64_t index, int64_t group, const float *zeros,
                                        WinogradPatch *patch) {
    const ConvolutionGeometry *geometry = &tiling->direct.geometry;
    WinogradTile tile = winograd_tile(tiling, index);
    const char *image = convolution_image(geometry, args, tile.image) +
                        group * tiling->direct.group_inputs * geometry->x.element_size;
    for (int64_t i = 0; i < WINOGRAD_PATCH; i++) {
        int64_t row = tile.row + i - geometry->rows.pad;
        int has_row = row >= 0 && row < geometry->rows.input;
        UNROLL
        for (int64_t j = 0; j < WINOGRAD_PATCH; j++) {
            int64_t column = tile.column + j - geometry->columns.pad;
            int64_t offset = row * convolution_stride(&geometry->x, CONVOLUTION_ROW) +
                             column * convolution_stride(&geometry->x, CONVOLUTION_COLUMN);
            int is_inside = has_row && column >= 0 && column < geometry->columns.input;
            patch->pixels[i][j] = is_inside ? image + offset : (const char *)zeros;
        }
    }
}

// One vector of channels.
KERNEL_INLINE void winograd_transform_vector(const WinogradTiling *tiling,
                                             const WinogradPatch *patch, int64_t channel,
                                             float *to) {
    const Operand *x = &tiling->direct.geometry.x;
    // Of the same channels in the next patch.
    int64_t ahead =
        channel * x->element_size + WINOGRAD_TILE * convolution_stride(x, CONVOLUTION_COLUMN);
    VFloat across[WINOGRAD_PATCH][WINOGRAD_PATCH], line[WINOGRAD_PATCH], points[WINOGRAD_PATCH];
    WINOGRAD_LOOP
    for (int i = 0; i < WINOGRAD_PATCH; i++) {
        UNROLL
        for (int j = 0; j < WINOGRAD_PATCH; j++)
            line[j] = floats_load(x->element, patch->pixels[i][j] + channel * x->element_size);
        UNROLL
        for (int j = WINOGRAD_PATCH - WINOGRAD_TILE; j < WINOGRAD_PATCH; j++)
            micro_prefetch((uintptr_t)patch->pixels[i][j] + (uintptr_t)ahead);
        winograd_from_pixels(line, across[i]);
    }

    WINOGRAD_LOOP
    for (int64_t j = 0; j < WINOGRAD_PATCH; j++) {
        UNROLL
        for (int i = 0; i < WINOGRAD_PATCH; i++)
            line[i] = across[i][j];
        winograd_from_pixels(line, points);
        UNROLL
        for (int64_t i = 0; i < WINOGRAD_PATCH; i++)
            floats_store(ELEMENT_FLOAT, to + (i * WINOGRAD_PATCH + j) * tiling->point_stride,
                         points[i]);
    }
}

// A slice's last vector may overlap the one before it.
KERNEL_OUTLINE void winograd_transform_patch(const WinogradTiling *tiling,
                                             const WinogradPatch *patch, float *to) {
    int64_t slice = tiling->direct.slice;
    for (int64_t first = 0; first < tiling->direct.group_inputs; first += slice) {
        for (int64_t i = 0, end = convolution_hide(slice); i < end; i += LANES) {
            int64_t channel = lesser(i, slice - LANES);
            winograd_transform_vector(tiling, patch, first + channel, to + channel);
        }
        to += WINOGRAD_POINTS * tiling->point_stride;
    }
}
