// Running sums and products. Reals accumulate in double, as PyTorch's do, and integers wrap.
#pragma once

#include "kernels/scan/tiling.h"
#include "kernels/simd/lanes.h"
#include "kernels/simd/scalars.h"

typedef union {
    double real;
    uint64_t whole;
} ScanTotal;

KERNEL_INLINE ScanTotal scan_start(const ScanTiling *tiling) {
    if (ELEMENT_IS_REAL(tiling->x.plane.element))
        return (ScanTotal){.real = (double)tiling->multiplies};
    return (ScanTotal){.whole = (uint64_t)tiling->multiplies};
}

KERNEL_INLINE double scan_real(const ScanTiling *tiling, const char *from, char *to,
                               double before) {
    int64_t element = tiling->x.plane.element;
    double x = scalar_load_real(element, from),
           after = tiling->multiplies ? before * x : before + x;
    scalar_store_real(element, to, tiling->is_exclusive ? before : after);
    return after;
}

KERNEL_INLINE uint64_t scan_whole(const ScanTiling *tiling, const char *from, char *to,
                                  uint64_t before) {
    uint64_t x = (uint64_t)scalar_load_integer(tiling->x.plane.element, from);
    uint64_t after = tiling->multiplies ? before * x : before + x;
    scalar_store_integer(&tiling->y.plane, to, tiling->is_exclusive ? before : after);
    return after;
}

KERNEL_INLINE void scan_element(const ScanTiling *tiling, const char *from, char *to,
                                ScanTotal *total) {
    if (ELEMENT_IS_REAL(tiling->x.plane.element))
        total->real = scan_real(tiling, from, to, total->real);
    else
        total->whole = scan_whole(tiling, from, to, total->whole);
}

KERNEL_INLINE void scan_vector(const ScanTiling *tiling, const char *from, char *to,
                               ScanTotal *totals) {
    int64_t element = tiling->x.plane.element;
    WideDouble x = CONVERT(floats_load(element, from), WideDouble), before;
    __builtin_memcpy(&before, totals, sizeof before);
    WideDouble after = tiling->multiplies ? before * x : before + x;
    __builtin_memcpy(totals, &after, sizeof after);
    floats_store(element, to, CONVERT(tiling->is_exclusive ? before : after, VFloat));
}

KERNEL_INLINE void scan_line(const ScanTiling *tiling, const char *from, char *to) {
    double real = (double)tiling->multiplies;
    uint64_t whole = (uint64_t)tiling->multiplies;
    for (int64_t step = 0; step < tiling->steps; step++) {
        const char *x = from + step * tiling->x.step_stride;
        char *y = to + step * tiling->y.step_stride;
        if (ELEMENT_IS_REAL(tiling->x.plane.element))
            real = scan_real(tiling, x, y, real);
        else
            whole = scan_whole(tiling, x, y, whole);
    }
}

KERNEL_INLINE void scan_tile(const ScanTiling *tiling, const char *from, char *to, int64_t count,
                             ScanTotal *totals) {
    const ScanOperand *x = &tiling->x, *y = &tiling->y;
    int64_t size = x->plane.element_size;
    int has_vectors =
        ELEMENT_IS_FLOATS(x->plane.element) && x->column_stride == size && y->column_stride == size;
    for (int64_t at = 0; at < count; at++)
        totals[at] = scan_start(tiling);

    for (int64_t step = 0; step < tiling->steps; step++) {
        const char *row = from + step * x->step_stride;
        char *results = to + step * y->step_stride;
        int64_t at = 0;
        for (; has_vectors && at + LANES <= count; at += LANES)
            scan_vector(tiling, row + at * size, results + at * size, totals + at);
        for (; at < count; at++)
            scan_element(tiling, row + at * x->column_stride, results + at * y->column_stride,
                         totals + at);
    }
}

KERNEL_INLINE int scan_kernel(const ScanTiling *tiling, void *const args[], void *scratch,
                              int64_t block) {
    int64_t tiles = divide_up(tiling->columns, tiling->tile_columns);
    int64_t item = block * tiling->items_per_block;
    for (int64_t end = lesser(item + tiling->items_per_block, tiling->items); item < end; item++) {
        int64_t first = item % tiles * tiling->tile_columns;
        const char *from = operand_at(&tiling->x.plane, &tiling->planes, args, item / tiles) +
                           first * tiling->x.column_stride;
        char *to = operand_at(&tiling->y.plane, &tiling->planes, args, item / tiles) +
                   first * tiling->y.column_stride;
        if (tiling->columns == 1)
            scan_line(tiling, from, to);
        else
            scan_tile(tiling, from, to, lesser(tiling->tile_columns, tiling->columns - first),
                      scratch);
    }
    return 0;
}
