// What gathers and scatters share: lines of picks, each of which is a place in a table that one
// element of each index tensor selects.
#pragma once

#include "kernels/index.h"

enum { PICKS_MOST_INDICES = 6 };

typedef struct {
    Operand line;
    int64_t pick_stride, column_stride; // in bytes
} PickOperand;

// An index tensor, and the table's axis that it indexes.
typedef struct {
    PickOperand operand;
    int64_t extent, stride; // of that axis; the stride is in bytes
} PickIndex;

typedef struct {
    int64_t line_picks;
    int64_t counts_from_end; // for a negative index; otherwise that is out of range
    int64_t index_count;
    Nest lines;
    PickOperand table;  // with all indices at 0
    PickOperand slices; // what is gathered into, or scattered from
    PickIndex indices[PICKS_MOST_INDICES];
} Picks;

// Where each operand's line starts.
typedef struct {
    char *table, *slices;
    const char *indices[PICKS_MOST_INDICES];
} PickLine;

// The bound is constant, so that the loop is unrolled and a line stays in registers.
#define PICKS_EACH_INDEX(picks, i)                                  \
    _Pragma("GCC unroll 6") for (int i = 0; i < PICKS_MOST_INDICES; \
                                 i++) if (i < (picks)->index_count)

KERNEL_INLINE PickLine picks_line(const Picks *picks, void *const args[], int64_t line) {
    PickLine starts = {operand_at(&picks->table.line, &picks->lines, args, line),
                       operand_at(&picks->slices.line, &picks->lines, args, line),
                       {0}};
    PICKS_EACH_INDEX (picks, i)
        starts.indices[i] = operand_at(&picks->indices[i].operand.line, &picks->lines, args, line);
    return starts;
}

KERNEL_INLINE int64_t picks_offset(const PickOperand *operand, int64_t pick, int64_t column) {
    return pick * operand->pick_stride + column * operand->column_stride;
}

// Sets `place` to the address in the table. Returns 1 instead at an index that is out of range.
KERNEL_INLINE int picks_locate(const Picks *picks, const PickLine *line, int64_t pick,
                               int64_t column, char **place) {
    int64_t offset = picks_offset(&picks->table, pick, column);
    PICKS_EACH_INDEX (picks, i) {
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
