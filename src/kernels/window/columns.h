// Windows with a column in each lane, which suits NCHW. A window's rows are combined first, into
// one row in scratch, and each lane then picks its taps from that.
#pragma once

#include "kernels/window/taps.h"

typedef struct {
    float *row;
    VInt *starts, *counts; // a lane's taps are those of the first `count` that lie inside x
    VFloat *factors;
} Columns;

KERNEL_INLINE Columns columns_prepare(const WindowTiling *tiling, void *scratch) {
    int64_t width = tiling->columns.output, vectors = divide_up(width, LANES);
    int64_t capacity = window_row_capacity(tiling, LANES);
    VInt *tables = (VInt *)((float *)scratch + capacity);
    Columns columns = {scratch, tables + WINDOW_STARTS * vectors, tables + WINDOW_COUNTS * vectors,
                       (VFloat *)tables + WINDOW_FACTORS * vectors};
    for (int64_t at = tiling->columns.input; at < capacity; at++)
        columns.row[at] = 0;

    for (int64_t at = 0; at < vectors * LANES; at++) {
        Taps taps = taps_of(tiling, &tiling->columns, lesser(at, width - 1));
        ((int32_t *)columns.starts)[at] = (int32_t)taps.start;
        ((int32_t *)columns.counts)[at] = (int32_t)taps.end;
        ((float *)columns.factors)[at] = taps.factor;
    }
    return columns;
}

// `plane` is the start of a channel of x. The last vector steps back to fit.
KERNEL_INLINE void columns_fold_rows(const WindowTiling *tiling, const char *plane, Taps rows,
                                     float *row, int64_t combine) {
    const WindowOperand *x = &tiling->x;
    int64_t width = tiling->columns.input, lanes = lesser(width, LANES);
    for (int64_t column = 0; column < width; column += LANES) {
        int64_t fitted = lesser(column, width - lanes);
        VFloat total = taps_nothing(combine);
        WINDOW_UNROLL
        for (int64_t i = 0; i < tiling->rows.size; i++) {
            if (i < rows.first || i >= rows.end)
                continue;
            const char *from = plane + (rows.start + i * tiling->rows.dilation) * x->row_stride +
                               fitted * x->column_stride;
            total = taps_combine(combine, total, window_load(x, from, x->column_stride, lanes), i,
                                 vector_of(rows.factor));
        }
        floats_store(ELEMENT_FLOAT, row + fitted, total);
    }
}

#if defined(__AVX2__)
KERNEL_INLINE VFloat columns_permute(const float *from, VInt lanes) {
    VFloat x = floats_load(ELEMENT_FLOAT, from);
    __asm__("vpermps %2, %1, %0" : "=v"(x) : "v"(lanes), REGISTER_OR_MEMORY(x));
    return x;
}
#endif

#define COLUMNS_PICK(lane, places) row[(places)[lane]]

// `places` never fall from one lane to the next, and go from `least` to `most`.
KERNEL_INLINE VFloat columns_pick(const float *row, VInt places, int32_t least, int32_t most) {
#if defined(__AVX2__)
    VInt near = places - least;
    if (most - least < LANES)
        return columns_permute(row + least, near);
    if (most - least < 2 * LANES)
        return vector_select(near < LANES, columns_permute(row + least, near),
                             columns_permute(row + least + LANES, near));
#endif
    (void)least, (void)most;
    return (VFloat){EACH_LANE(COLUMNS_PICK, places)};
}

KERNEL_INLINE VFloat columns_combine(const WindowTiling *tiling, Columns columns, int64_t vector,
                                     int64_t combine) {
    const WindowAxis *axis = &tiling->columns;
    const int32_t last = (int32_t)axis->input - 1;
    const int32_t *starts = (const int32_t *)&columns.starts[vector];
    VFloat total = taps_nothing(combine);
    WINDOW_UNROLL
    for (int32_t j = 0; j < axis->size; j++) {
        int32_t shift = j * (int32_t)axis->dilation;
        int32_t least = starts[0] + shift, most = starts[LANES - 1] + shift;
        VInt places = columns.starts[vector] + shift, is_tap = j < columns.counts[vector];
        if (least < 0 || most > last) {
            is_tap &= places >= 0;
            places &= places >= 0;
            places -= (places - last) & (places > last);
            least = places[0];
            most = places[LANES - 1];
        }
        VFloat tap = vector_select(is_tap, columns_pick(columns.row, places, least, most),
                                   taps_nothing(combine));
        total = taps_combine(combine, total, tap, j, columns.factors[vector]);
    }
    return total;
}

KERNEL_INLINE void columns_run(const WindowTiling *tiling, void *const args[], Columns columns,
                               int64_t first, int64_t end, int64_t combine) {
    const WindowOperand *y = &tiling->y;
    int64_t height = tiling->rows.output, width = tiling->columns.output;
    for (int64_t item = first; item < end; item++) {
        int64_t image = item / height / tiling->channels,
                channel = item / height % tiling->channels;
        Taps rows = taps_of(tiling, &tiling->rows, item % height);
        columns_fold_rows(tiling, window_at(&tiling->x, args, image, channel, 0, 0), rows,
                          columns.row, combine);

        char *to = window_at(y, args, image, channel, item % height, 0);
        for (int64_t vector = 0; vector * LANES < width; vector++) {
            VFloat total =
                taps_finish(tiling, combine, columns_combine(tiling, columns, vector, combine),
                            rows.factor * columns.factors[vector]);
            if (vector < width / LANES)
                window_store(y, to, y->column_stride, LANES, total);
            else
                window_store(y, to, y->column_stride, width % LANES, total);
            to += LANES * y->column_stride;
        }
    }
}
