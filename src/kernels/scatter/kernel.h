// Writes or accumulates slices into the places of a tensor that tensors of indices pick.
#pragma once

#include "kernels/gather/locate.h"
#include "kernels/scatter/tiling.h"
#include "kernels/simd/bytes.h"
#include "kernels/simd/scalars.h"

// An extreme is NaN if either side is.
KERNEL_INLINE double scatter_reals(int64_t reduction, double old, double update) {
    if (reduction == SCATTER_ADD)
        return old + update;
    if (reduction == SCATTER_MULTIPLY)
        return old * update;
    int wins = reduction == SCATTER_MAX ? update > old : update < old;
    return wins || IS_NAN(update) ? update : old;
}

KERNEL_INLINE uint64_t scatter_integers(int64_t reduction, int64_t element, int64_t old,
                                        int64_t update) {
    if (reduction == SCATTER_ADD)
        return (uint64_t)old + (uint64_t)update;
    if (reduction == SCATTER_MULTIPLY)
        return (uint64_t)old * (uint64_t)update;
    int is_larger = scalar_integer_order(element, update) > scalar_integer_order(element, old);
    return (uint64_t)(is_larger == (reduction == SCATTER_MAX) ? update : old);
}

KERNEL_INLINE VFloat scatter_vectors(int64_t reduction, VFloat old, VFloat update) {
    if (reduction == SCATTER_ADD)
        return old + update;
    if (reduction == SCATTER_MULTIPLY)
        return old * update;
    VFloat extreme = reduction == SCATTER_MAX ? vector_max(update, old) : vector_min(update, old);
    return vector_select(IS_NAN(update), update, extreme);
}

KERNEL_INLINE void scatter_element(const ScatterTiling *tiling, char *to, const char *from) {
    const Operand *table = &tiling->picks.table.line;
    int64_t element = table->element, reduction = tiling->reduction;
    if (reduction == SCATTER_REPLACE) {
        bytes_copy_few(to, from, table->element_size);
    } else if (ELEMENT_IS_REAL(element)) {
        double old = scalar_load_real(element, to), update = scalar_load_real(element, from);
        scalar_store_real(element, to, scatter_reals(reduction, old, update));
    } else {
        int64_t old = scalar_load_integer(element, to), update = scalar_load_integer(element, from);
        scalar_store_integer(table, to, scatter_integers(reduction, element, old, update));
    }
}

KERNEL_INLINE void scatter_run(const ScatterTiling *tiling, char *to, const char *from,
                               int64_t count) {
    int64_t element = tiling->picks.table.line.element;
    int64_t size = tiling->picks.table.line.element_size, at = 0;
    if (tiling->reduction == SCATTER_REPLACE) {
        bytes_copy(to, from, count * size);
        return;
    }

    for (; ELEMENT_IS_FLOATS(element) && at + LANES <= count; at += LANES) {
        VFloat old = floats_load(element, to + at * size);
        VFloat update = floats_load(element, from + at * size);
        floats_store(element, to + at * size, scatter_vectors(tiling->reduction, old, update));
    }
    for (; at < count; at++)
        scatter_element(tiling, to + at * size, from + at * size);
}

// For `count` columns from `first` on. Returns 1 at an index that is out of range.
KERNEL_INLINE int scatter_line(const ScatterTiling *tiling, const PickLine *line, int64_t first,
                               int64_t count) {
    const Picks *picks = &tiling->picks;
    int64_t end = first + (tiling->has_runs ? 1 : count);
    for (int64_t pick = 0; pick < picks->line_picks; pick++) {
        for (int64_t column = first; column < end; column++) {
            char *place;
            if (picks_locate(picks, line, pick, column, &place))
                return 1;
            const char *update = line->slices + picks_offset(&picks->slices, pick, column);
            if (tiling->has_runs)
                scatter_run(tiling, place, update, count);
            else
                scatter_element(tiling, place, update);
        }
    }
    return 0;
}

KERNEL_INLINE int scatter_kernel(const ScatterTiling *tiling, void *const args[], void *scratch,
                                 int64_t block) {
    (void)scratch;
    int64_t tiles = divide_up(tiling->columns, tiling->tile_columns);
    int64_t item = block * tiling->items_per_block;
    for (int64_t end = lesser(item + tiling->items_per_block, tiling->items); item < end; item++) {
        int64_t first = item % tiles * tiling->tile_columns;
        int64_t count = lesser(tiling->tile_columns, tiling->columns - first);
        for (int64_t i = 0; i < tiling->group_lines; i++) {
            PickLine line =
                picks_line(&tiling->picks, args, item / tiles * tiling->group_lines + i);
            if (scatter_line(tiling, &line, first, count))
                return 1;
        }
    }
    return 0;
}
