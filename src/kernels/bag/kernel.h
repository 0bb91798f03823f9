// Sums, means or maxima of the rows of a table, which stay in registers until they are complete.
#pragma once

#include "kernels/bag/tiling.h"
#include "kernels/index.h"
#include "kernels/simd/scalars.h"

enum {
    BAG_VECTORS = 8, // of columns, at most, in one pass over a bag
    BAG_AHEAD = 12,  // indices, whose rows are fetched early
};

// The indices of one bag.
typedef struct {
    int64_t number;
    int64_t first, end;
} Bag;

KERNEL_INLINE char *bag_at(const Operand *operand, void *const args[], int64_t row,
                           int64_t column) {
    int64_t offset = operand->offset + row * operand->stride[0] + column * operand->stride[1];
    return (char *)args[operand->argument] + offset * operand->element_size;
}

KERNEL_INLINE int64_t bag_index(const Operand *operand, void *const args[], int64_t place) {
    return index_load(operand->element, bag_at(operand, args, place, 0));
}

// The row for a later index, or any row if there is none.
KERNEL_INLINE const char *bag_row_ahead(const BagTiling *tiling, void *const args[],
                                        int64_t place) {
    int64_t row =
        bag_index(&tiling->indices, args, lesser(place + BAG_AHEAD, tiling->index_count - 1));
    return bag_at(&tiling->table, args, (uint64_t)row < (uint64_t)tiling->rows ? row : 0, 0);
}

// For `vectors` vectors of `lanes` columns each. Returns 1 at an index that is out of range.
KERNEL_INLINE int bag_columns(const BagTiling *tiling, void *const args[], Bag bag, int64_t column,
                              int64_t vectors, int64_t lanes) {
    const Operand *table = &tiling->table, *weights = &tiling->weights, *y = &tiling->y;
    VFloat totals[BAG_VECTORS] = {0};
    int64_t taken = 0, step = table->stride[1] * table->element_size;
    for (int64_t place = bag.first; place < bag.end; place++) {
        int64_t row = bag_index(&tiling->indices, args, place);
        if ((uint64_t)row >= (uint64_t)tiling->rows)
            return 1;
        if (row == tiling->padding)
            continue;

        // gcc drops a call to a function that only prefetches.
        const char *ahead = bag_row_ahead(tiling, args, place) + column * step;
        for (int64_t at = 0; table->stride[1] == 1 && at < vectors * lanes * step; at += 64)
            __builtin_prefetch(ahead + at);

        float weight = 1;
        if (weights->argument >= 0)
            weight = (float)scalar_load_real(weights->element, bag_at(weights, args, place, 0));
        const char *from = bag_at(table, args, row, column);
        UNROLL
        for (int64_t i = 0; i < vectors; i++) {
            VFloat x =
                floats_gather(table->element, from + i * LANES * step, table->stride[1], lanes);
            if (tiling->mode == BAG_MAX)
                totals[i] = taken > 0 ? vector_max(x, totals[i]) : x;
            else
                totals[i] += x * weight;
        }
        taken++;
    }

    UNROLL
    for (int64_t i = 0; i < vectors; i++) {
        if (tiling->mode == BAG_MEAN)
            totals[i] /= (float)greater(taken, 1);
        floats_scatter(y->element, bag_at(y, args, bag.number, column + i * LANES), y->stride[1],
                       lanes, totals[i]);
    }
    return 0;
}

KERNEL_INLINE int bag_combine(const BagTiling *tiling, void *const args[], int64_t number) {
    Bag bag = {number, bag_index(&tiling->offsets, args, number), tiling->index_count};
    if (number + 1 < tiling->offset_count)
        bag.end = bag_index(&tiling->offsets, args, number + 1);
    if (bag.first < 0 || bag.first > bag.end || bag.end > tiling->index_count)
        return 1;
    if (number == 0 && bag.first != 0)
        return 1;

    int64_t column = 0, width = (int64_t)BAG_VECTORS * LANES;
    for (; column + width <= tiling->columns; column += width)
        if (bag_columns(tiling, args, bag, column, BAG_VECTORS, LANES))
            return 1;
    for (; column + width / 2 <= tiling->columns; column += width / 2)
        if (bag_columns(tiling, args, bag, column, BAG_VECTORS / 2, LANES))
            return 1;
    for (; column + LANES <= tiling->columns; column += LANES)
        if (bag_columns(tiling, args, bag, column, 1, LANES))
            return 1;
    int64_t rest = tiling->columns % LANES;
    return rest > 0 && bag_columns(tiling, args, bag, column, 1, rest);
}

KERNEL_INLINE int bag_kernel(const BagTiling *tiling, void *const args[], void *scratch,
                             int64_t block) {
    (void)scratch;
    int64_t bag = block * tiling->bags_per_block;
    for (int64_t end = lesser(bag + tiling->bags_per_block, tiling->bags); bag < end; bag++)
        if (bag_combine(tiling, args, bag))
            return 1;
    return 0;
}
