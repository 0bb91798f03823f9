// For an item of few tiles, storing the filter's points would take as long as multiplying them. So
// each is multiplied as soon as it is known, and a row of points has its sums in registers.
#pragma once

#include "kernels/winograd/products.h"

#ifndef WINOGRAD_HAS_FEW // the fallback
#define WINOGRAD_HAS_FEW 0
#endif

// One row of points, for one vector of outputs.
KERNEL_INLINE void winograd_multiply_few(const WinogradTiling *tiling, const WinogradSweep *sweep,
                                         int64_t vector, int64_t row, int is_inner) {
    enum { TILES = CONVOLUTION_TILE_PIXELS };
    int64_t slice = tiling->direct.slice, first = row * WINOGRAD_PATCH;
    int64_t share = (vector * WINOGRAD_PATCH + row) * slice;
    const char *weights = sweep->chunk.vectors[vector];
    const float *patches = sweep->patches + first * tiling->point_stride;
    uintptr_t next = sweep->next;

    VFloat sums[WINOGRAD_PATCH][TILES];
    UNROLL
    for (int j = 0; j < WINOGRAD_PATCH; j++) {
        UNROLL
        for (int i = 0; i < TILES; i++)
            sums[j][i] = (VFloat){0};
    }

    WINOGRAD_LOOP
    for (int64_t channel = 0, end = convolution_hide(slice); channel < end; channel++) {
        winograd_fetch(tiling, next, share + channel,
                       slice * CONVOLUTION_TILE_WIDTH * WINOGRAD_PATCH);
        VFloat points[WINOGRAD_PATCH];
        winograd_filter_row(tiling, weights, channel, row, is_inner, points);
        UNROLL
        for (int j = 0; j < WINOGRAD_PATCH; j++) {
            UNROLL
            for (int i = 0; i < TILES; i++)
                sums[j][i] += points[j] * patches[j * tiling->point_stride + i * slice + channel];
        }
    }

    float *totals = sweep->totals + first * tiling->direct.sums_stride + vector * LANES;
    UNROLL
    for (int j = 0; j < WINOGRAD_PATCH; j++) {
        UNROLL
        for (int64_t i = 0; i < TILES; i++) {
            VFloat *total =
                (VFloat *)(totals + j * tiling->direct.sums_stride + i * CONVOLUTION_TILE_OUTPUTS);
            *total += sums[j][i];
        }
    }
}

KERNEL_OUTLINE void winograd_sweep_few(const WinogradTiling *tiling, const WinogradSweep *sweep) {
    for (int64_t point = 0; sweep->first && point < WINOGRAD_POINTS; point++)
        convolution_clear(sweep->totals + point * tiling->direct.sums_stride,
                          (int64_t)CONVOLUTION_TILE_PIXELS * CONVOLUTION_TILE_OUTPUTS);

    int64_t turns = convolution_hide((int64_t)CONVOLUTION_TILE_WIDTH * WINOGRAD_PATCH);
    for (int64_t turn = 0; turn < turns; turn++) {
        int64_t vector = turn / WINOGRAD_PATCH, row = turn % WINOGRAD_PATCH;
        if (row == 0 || row == WINOGRAD_PATCH - 1)
            winograd_multiply_few(tiling, sweep, vector, row, 0);
        else
            winograd_multiply_few(tiling, sweep, vector, row, 1);
    }
}
