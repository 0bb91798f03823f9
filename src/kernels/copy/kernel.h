// Copies one strided view to another: moves, slices, transposes, joins, broadcasts and fills.
#pragma once

#include "kernels/copy/tiling.h"
#include "kernels/simd/bytes.h"
#include "kernels/simd/lanes.h"
#include "kernels/simd/transpose.h"

#ifndef COPY_WAYS
#define COPY_WAYS 31
#define COPY_UNITS 15
#endif
#define COPY_WAY_IS(tiling, kind) ((COPY_WAYS & (kind)) && (tiling)->way == (kind))
#define COPY_UNIT_IS(unit, size) ((COPY_UNITS & (size)) && (unit) == (size))

typedef struct {
    char *to;
    const char *from;
    int64_t rows, columns;
} CopyTile;

KERNEL_INLINE void copy_runs(const CopyTiling *tiling, CopyTile tile) {
    for (int64_t row = 0; row < tile.rows; row++)
        bytes_copy(tile.to + row * tiling->to.row_stride, tile.from + row * tiling->from.row_stride,
                   tile.columns);
}

KERNEL_INLINE void copy_zeros(const CopyTiling *tiling, CopyTile tile) {
    for (int64_t row = 0; row < tile.rows; row++)
        __builtin_memset(tile.to + row * tiling->to.row_stride, 0, (uint64_t)tile.columns);
}

KERNEL_INLINE void copy_scatter(const CopyTiling *tiling, CopyTile tile, int64_t unit) {
    int64_t to_stride = tiling->to.column_stride, from_stride = tiling->from.column_stride;
    for (int64_t row = 0; row < tile.rows; row++) {
        char *to = tile.to + row * tiling->to.row_stride;
        const char *from = tile.from + row * tiling->from.row_stride;
        for (int64_t column = 0; column < tile.columns; column++)
            __builtin_memcpy(to + column * to_stride, from + column * from_stride, (uint64_t)unit);
    }
}

KERNEL_INLINE void copy_fill(const CopyTiling *tiling, CopyTile tile, int64_t unit) {
    int64_t size = tile.columns * unit;
    for (int64_t row = 0; row < tile.rows; row++) {
        uint64_t word = 0;
        __builtin_memcpy(&word, tile.from + row * tiling->from.row_stride, (uint64_t)unit);
        VLongBits pattern = (VLongBits){0} + word * (UINT64_MAX / (UINT64_MAX >> (64 - 8 * unit)));
        char *to = tile.to + row * tiling->to.row_stride;
        if (size < VECTOR_BYTES) {
            __builtin_memcpy(to, &pattern, (uint64_t)size);
            continue;
        }
        for (int64_t at = 0; at < size - VECTOR_BYTES; at += VECTOR_BYTES)
            __builtin_memcpy(to + at, &pattern, VECTOR_BYTES);
        __builtin_memcpy(to + size - VECTOR_BYTES, &pattern, VECTOR_BYTES);
    }
}

// The last square of a row or a column steps back to fit, and so overlaps its neighbour.
KERNEL_INLINE void copy_transpose(const CopyTiling *tiling, CopyTile tile, char *scratch,
                                  int64_t unit) {
    int64_t side = TRANSPOSE_LINE / unit, staged = tiling->staging_stride;
    int64_t to_stride = staged ? staged : tiling->to.row_stride;
    int64_t from_stride = tiling->from.column_stride;
    char *to = staged ? scratch : tile.to;
    // The inner loop follows the source's lines if the tile is staged, and otherwise the output's.
    int64_t outer = staged ? tile.columns : tile.rows, inner = staged ? tile.rows : tile.columns;
    for (int64_t i = 0; i < outer; i += side) {
        for (int64_t j = 0; j < inner; j += side) {
            int64_t row = lesser(staged ? j : i, tile.rows - side);
            int64_t column = lesser(staged ? i : j, tile.columns - side);
            transpose_square(to + row * to_stride + column * unit, to_stride,
                             tile.from + column * from_stride + row * unit, from_stride, unit);
        }
    }
    for (int64_t row = 0; staged && row < tile.rows; row++)
        bytes_copy(tile.to + row * tiling->to.row_stride, scratch + row * staged,
                   tile.columns * unit);
}

// `unit` is a constant here, even in the fallback.
KERNEL_INLINE void copy_units(const CopyTiling *tiling, CopyTile tile, char *scratch,
                              int64_t unit) {
    if (COPY_WAY_IS(tiling, COPY_TRANSPOSE) &&
        lesser(tile.rows, tile.columns) * unit >= TRANSPOSE_LINE)
        copy_transpose(tiling, tile, scratch, unit);
    else if (COPY_WAY_IS(tiling, COPY_FILL))
        copy_fill(tiling, tile, unit);
    else if (COPY_WAYS & (COPY_TRANSPOSE | COPY_SCATTER))
        copy_scatter(tiling, tile, unit);
}

KERNEL_INLINE CopyTile copy_tile(const CopyTiling *tiling, void *const args[], int64_t index) {
    int64_t across = divide_up(tiling->columns, tiling->tile_columns);
    int64_t down = divide_up(tiling->rows, tiling->tile_rows);
    int64_t column = index % across * tiling->tile_columns;
    int64_t row = index / across % down * tiling->tile_rows, plane = index / across / down;
    return (CopyTile){operand_at(&tiling->to.plane, &tiling->planes, args, plane) +
                          row * tiling->to.row_stride + column * tiling->to.column_stride,
                      operand_at(&tiling->from.plane, &tiling->planes, args, plane) +
                          row * tiling->from.row_stride + column * tiling->from.column_stride,
                      lesser(tiling->tile_rows, tiling->rows - row),
                      lesser(tiling->tile_columns, tiling->columns - column)};
}

KERNEL_INLINE int copy_kernel(const CopyTiling *tiling, void *const args[], void *scratch,
                              int64_t block) {
    int64_t first = block * tiling->tiles_per_block;
    int64_t end = lesser(first + tiling->tiles_per_block, tiling->tiles);
    for (int64_t index = first; index < end; index++) {
        CopyTile tile = copy_tile(tiling, args, index);
        if (COPY_WAY_IS(tiling, COPY_RUNS))
            copy_runs(tiling, tile);
        else if (COPY_WAY_IS(tiling, COPY_ZEROS))
            copy_zeros(tiling, tile);
        else if (COPY_UNIT_IS(tiling->unit, 1))
            copy_units(tiling, tile, scratch, 1);
        else if (COPY_UNIT_IS(tiling->unit, 2))
            copy_units(tiling, tile, scratch, 2);
        else if (COPY_UNIT_IS(tiling->unit, 4))
            copy_units(tiling, tile, scratch, 4);
        else if (COPY_UNIT_IS(tiling->unit, 8))
            copy_units(tiling, tile, scratch, 8);
    }
    return 0;
}
