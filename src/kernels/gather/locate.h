// Finding the places that picks select.
#pragma once

#include "kernels/gather/picks.h"
#include "kernels/index.h"
#include "kernels/simd/vector.h"

// Where each operand's line starts.
typedef struct {
    char *table, *slices;
    const char *indices[PICKS_MOST_INDICES];
} PickLine;

// Loops over the indices are unrolled, so that a line stays in registers.
KERNEL_INLINE PickLine picks_line(const Picks *picks, void *const args[], int64_t line) {
    PickLine starts = {operand_at(&picks->table.line, &picks->lines, args, line),
                       operand_at(&picks->slices.line, &picks->lines, args, line),
                       {0}};
    UNROLL
    for (int i = 0; i < PICKS_MOST_INDICES; i++)
        if (i < picks->index_count)
            starts.indices[i] =
                operand_at(&picks->indices[i].operand.line, &picks->lines, args, line);
    return starts;
}

KERNEL_INLINE int64_t picks_offset(const PickOperand *operand, int64_t pick, int64_t column) {
    return pick * operand->pick_stride + column * operand->column_stride;
}

// Sets `place` to the address in the table. Returns 1 instead at an index that is out of range.
KERNEL_INLINE int picks_locate(const Picks *picks, const PickLine *line, int64_t pick,
                               int64_t column, char **place) {
    int64_t offset = picks_offset(&picks->table, pick, column);
    UNROLL
    for (int i = 0; i < PICKS_MOST_INDICES; i++) {
        if (i == picks->index_count)
            break;
        const PickIndex *axis = &picks->indices[i];
        int64_t index = index_load(axis->operand.line.element,
                                   line->indices[i] + picks_offset(&axis->operand, pick, column));
        if (picks->counts_from_end && index < 0)
            index += axis->extent;
        if ((uint64_t)index >= (uint64_t)axis->extent)
            return 1;
        offset += index * axis->stride;
    }
    *place = line->table + offset;
    return 0;
}
