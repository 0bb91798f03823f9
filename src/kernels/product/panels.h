// Products whose right factor was packed ahead of time, and so is read in place. A chunk of it, one
// tile wide and one chain deep, stays in the first-level cache while all the item's rows sweep over
// it from the second. Meanwhile the next chunk arrives from memory, at an even pace.
//
// If the whole factor is small, it stays in the cache, and it is the rows that come from afar. An
// item is then one tile tall, and fetches the next one's rows and results.
#pragma once

#include "kernels/product/store.h"

#define PRODUCT_IS_RESIDENT (PRODUCT_FEATURES != -1 && PRODUCT_HAS(PRODUCT_RESIDENT))

// A chunk, and the rows that it is multiplied by.
typedef struct {
    const float *left; // at the chunk's first step
    int64_t rows, steps;
    const char *right; // at the chunk's first step and column
    int64_t columns;   // that are left in the item, from that one on
    uintptr_t next; // the same as `right`, for the chunk that follows; or its share of later rows
    float *totals;
    const char *result; // at the chunk's first row and column
    int first;          // whether the totals are not yet set
    VFloat *wide;       // room for the chunk as floats
} ProductChunk;

KERNEL_INLINE int64_t product_panels_left_stride(const ProductTiling *tiling) {
    return tiling->left_in_place ? tiling->left.line_stride : tiling->left_stride;
}

// In bytes, from the start of a panel.
KERNEL_INLINE int64_t product_panels_offset(const ProductTiling *tiling, int64_t step,
                                            int64_t column) {
    int64_t within = column & (PRODUCT_PANEL - 1);
    return ((column - within) * tiling->right.line_stride + step * PRODUCT_PANEL + within) *
           tiling->right.operand.element_size;
}

// Vectors past the item's last column repeat its first, into totals that nobody reads.
KERNEL_INLINE void product_panels_point(const ProductTiling *tiling, MicroTile tile,
                                        const ProductChunk *chunk, MicroOperands *operands) {
    int64_t width = (int64_t)tile.width * LANES;
    int whole = tiling->columns % width == 0 && tiling->item_columns % width == 0;
    UNROLL
    for (int64_t i = 0; i < tile.width; i++) {
        int inside = whole || i * LANES < chunk->columns;
        operands->vectors[i] =
            chunk->right + (inside ? product_panels_offset(tiling, 0, i * LANES) : 0);
    }
    operands->step_stride = PRODUCT_PANEL * tiling->right.operand.element_size;
}

KERNEL_INLINE void product_panels_widen(const ProductTiling *tiling, MicroTile tile,
                                        const ProductChunk *chunk) {
    MicroOperands narrow;
    product_panels_point(tiling, tile, chunk, &narrow);
    for (int64_t step = 0; step < chunk->steps; step++) {
        UNROLL
        for (int i = 0; i < tile.width; i++)
            chunk->wide[step * tile.width + i] = floats_load(
                tiling->right.operand.element, narrow.vectors[i] + step * narrow.step_stride);
    }
}

// Each turn fetches its share of the next chunk.
KERNEL_INLINE void product_panels_fetch_chunk(const ProductTiling *tiling, MicroTile tile,
                                              const ProductChunk *chunk, int64_t turn,
                                              MicroOperands *operands) {
    int64_t turns = divide_up(tiling->item_rows, PRODUCT_TILE_ROWS);
    operands->pace = divide_up(PRODUCT_PANEL * tiling->right.operand.element_size, turns);
    UNROLL
    for (int64_t i = 0; i < tile.streams; i++)
        operands->ahead[i] =
            chunk->next + (uintptr_t)(turn * operands->pace * chunk->steps +
                                      product_panels_offset(tiling, 0, i * PRODUCT_PANEL));
}

// The bytes of later rows that each step of each tile fetches, if the panels are resident.
KERNEL_INLINE int64_t product_panels_row_pace(const ProductTiling *tiling) {
    return divide_up(PRODUCT_TILE_ROWS * tiling->left.operand.element_size,
                     divide_up(tiling->columns, (int64_t)PRODUCT_TILE_WIDTH * LANES));
}

KERNEL_INLINE void product_panels_fetch_rows(const ProductTiling *tiling, MicroTile tile,
                                             const ProductChunk *chunk, MicroOperands *operands) {
    operands->ahead[0] = chunk->next;
    operands->pace = product_panels_row_pace(tiling);

    int64_t size = tiling->result.operand.element_size;
    UNROLL
    for (int64_t row = tile.rows; row < (int64_t)2 * tile.rows; row++)
        for (int64_t i = 0; i < size * tile.width * LANES; i += PRODUCT_CACHE_LINE)
            product_prefetch(chunk->result, row * tiling->result.row_stride * size + i);
}

// The tile that starts at `row`, and is the `turn`th of its chunk.
KERNEL_INLINE void product_panels_tile(const ProductTiling *tiling, MicroTile tile,
                                       const ProductChunk *chunk, int64_t row, int64_t turn,
                                       int64_t spare_rows) {
    MicroOperands operands;
    int64_t stride = product_panels_left_stride(tiling);
    micro_set_rows(tile, &operands, chunk->left + row * stride, stride, spare_rows);
    if (tile.element == tiling->right.operand.element)
        product_panels_point(tiling, tile, chunk, &operands);
    else
        micro_set_panel(tile, &operands, chunk->wide);

    stride = tiling->sums_in_place ? tiling->result.row_stride : tiling->sums_stride;
    int single = tiling->depth <= MICRO_CHAIN; // for the compiler to see
    MicroTotals totals = micro_totals(chunk->totals + row * stride, stride, single || chunk->first);
    totals.spare_rows = spare_rows;
    if (PRODUCT_IS_RESIDENT) {
        product_panels_fetch_rows(tiling, tile, chunk, &operands);
    } else {
        product_panels_fetch_chunk(tiling, tile, chunk, turn, &operands);
        for (int i = 0; tile.rows > 1 && i < tile.rows; i++)
            product_prefetch((const char *)totals.to,
                             (i * stride + (int64_t)tile.width * LANES) * 4 - 1);
    }

    MicroSums sums;
    micro_clear(tile, sums);
    micro_accumulate(tile, sums, &operands, single ? tiling->depth : chunk->steps);
    micro_flush(tile, sums, totals);
}

KERNEL_INLINE MicroTile product_panels_shape(int rows, int width, int64_t element) {
    int panels = (width * LANES + PRODUCT_PANEL - 1) / PRODUCT_PANEL;
    panels = PRODUCT_IS_RESIDENT ? 1 : panels;
    int paired = ELEMENT_IS(element, ELEMENT_BFLOAT16) && width % 2 == 0 && LANES < PRODUCT_PANEL;
    return (MicroTile){rows, width, element, PRODUCT_HAS(PRODUCT_PREFETCHES) ? panels : 0, paired};
}

#ifdef PRODUCT_METHOD

KERNEL_INLINE int64_t product_panels_width(__attribute__((unused)) const ProductTiling *tiling) {
    return PRODUCT_TILE_WIDTH;
}

// The last tiles have one row fewer, so that none is left with a few.
KERNEL_INLINE void product_panels_sweep(const ProductTiling *tiling, const ProductChunk *chunk,
                                        int width) {
    enum { TALL = PRODUCT_TILE_ROWS };
    int64_t element = PRODUCT_HAS(PRODUCT_WIDENS) ? ELEMENT_FLOAT : tiling->right.operand.element;
    if (PRODUCT_HAS(PRODUCT_WIDENS))
        product_panels_widen(tiling, product_panels_shape(TALL, width, element), chunk);

    if (PRODUCT_IS_RESIDENT) {
        MicroTile tile = product_panels_shape(TALL, width, element);
        if (PRODUCT_HAS(PRODUCT_SHORT_TILES) && chunk->rows < TALL)
            product_panels_tile(tiling, tile, chunk, 0, 0, TALL - tiling->rows % TALL);
        else
            product_panels_tile(tiling, tile, chunk, 0, 0, 0);
        return;
    }

    int64_t turns = divide_up(chunk->rows, TALL), tall = chunk->rows - turns * (TALL - 1);
    for (int64_t turn = 0; turn < tall; turn++)
        product_panels_tile(tiling, product_panels_shape(TALL, width, element), chunk, turn * TALL,
                            turn, 0);
    for (int64_t turn = tall; PRODUCT_HAS(PRODUCT_SHORT_TILES) && turn < turns; turn++)
        product_panels_tile(tiling, product_panels_shape(TALL - 1, width, element), chunk,
                            turn * (TALL - 1) + tall, turn, 0);
}

// Out of line, so that the tiles have every register to themselves.
KERNEL_OUTLINE void product_panels_chunk(const ProductTiling *tiling, const ProductChunk *chunk) {
    enum { HALF = PRODUCT_TILE_WIDTH / 2 };
    if (PRODUCT_HAS(PRODUCT_NARROW_END) && chunk->columns <= (int64_t)HALF * LANES)
        product_panels_sweep(tiling, chunk, HALF);
    else
        product_panels_sweep(tiling, chunk, PRODUCT_TILE_WIDTH);
}

#else // The fallback has a few tiles of its own. None is wider than a panel, unless for one row.

KERNEL_INLINE int64_t product_panels_width(const ProductTiling *tiling) {
    if (tiling->rows == 1)
        return 4;
    return LANES == PRODUCT_PANEL ? 1 : 2;
}

KERNEL_OUTLINE void product_panels_chunk(const ProductTiling *tiling, const ProductChunk *chunk) {
    enum { TALL = PRODUCT_TILE_ROWS, SHORT = 4, WIDTH = LANES == PRODUCT_PANEL ? 1 : 2 };
    int64_t element = tiling->right.operand.element;
    if (product_panels_width(tiling) > WIDTH) {
        if (element == ELEMENT_BFLOAT16)
            product_panels_tile(tiling, (MicroTile){1, 4, ELEMENT_BFLOAT16, 0}, chunk, 0, 0, 0);
        else if (element == ELEMENT_FLOAT16)
            product_panels_tile(tiling, (MicroTile){1, 4, ELEMENT_FLOAT16, 0}, chunk, 0, 0, 0);
        else
            product_panels_tile(tiling, (MicroTile){1, 4, ELEMENT_FLOAT, 0}, chunk, 0, 0, 0);
        return;
    }

    MicroTile tall = product_panels_shape(TALL, WIDTH, ELEMENT_FLOAT);
    if (element != ELEMENT_FLOAT)
        product_panels_widen(tiling, tall, chunk);
    int64_t row = 0, turn = 0;
    for (; chunk->rows - row > SHORT; row += TALL)
        product_panels_tile(tiling, tall, chunk, row, turn++, greater(0, row + TALL - chunk->rows));
    if (row < chunk->rows)
        product_panels_tile(tiling, product_panels_shape(SHORT, WIDTH, ELEMENT_FLOAT), chunk, row,
                            turn, row + SHORT - chunk->rows);
}

#endif

// What to fetch during the chunk at `step` and `column`, in the pass from `start` to `end`.
KERNEL_INLINE uintptr_t product_panels_next(const ProductTiling *tiling, const ProductItem *item,
                                            int64_t step, int64_t column, int64_t start,
                                            int64_t end) {
    int64_t width = product_panels_width(tiling) * LANES;
    if (PRODUCT_IS_RESIDENT) {
        int64_t share = (column / width * tiling->depth + step) * product_panels_row_pace(tiling);
        return (uintptr_t)item->left.origin +
               (uintptr_t)(2 * tiling->item_rows * item->left.line_stride + share);
    }

    // Down the panel, or else the next panel, or the next pass, or the next item.
    int64_t next = product_panels_offset(tiling, 0, column + width);
    if (step + MICRO_CHAIN < end)
        next = product_panels_offset(tiling, step + MICRO_CHAIN, column);
    else if (column + width < item->right.lines)
        next = product_panels_offset(tiling, start, column + width);
    else if (end < tiling->depth)
        next = product_panels_offset(tiling, end, 0);
    return (uintptr_t)item->right.origin + (uintptr_t)next;
}

// Multiplies the steps from `start` to `end`, whose rows are at `left`.
KERNEL_INLINE void product_panels_pass(const ProductTiling *tiling, const ProductItem *item,
                                       const float *left, float *totals, int64_t start,
                                       int64_t end) {
    int64_t width = product_panels_width(tiling) * LANES, columns = item->right.lines;
    for (int64_t column = 0; column < columns; column += width) {
        for (int64_t step = start; step < end; step += MICRO_CHAIN) {
            ProductChunk chunk = {
                .left = left + (step - start),
                .rows = item->left.lines,
                .steps = lesser(MICRO_CHAIN, end - step),
                .right = item->right.origin + product_panels_offset(tiling, step, column),
                .columns = columns - column,
                .next = product_panels_next(tiling, item, step, column, start, end),
                .totals = totals + column,
                .result = product_result_at(tiling, item, item->row, item->column + column),
                .first = step == 0,
                .wide = (VFloat *)(item->scratch + tiling->right_start)};
            product_panels_chunk(tiling, &chunk);
        }
    }
}

KERNEL_INLINE void product_panels(const ProductTiling *tiling, const ProductItem *item) {
    float *totals = item->scratch + tiling->sums_start;
    if (tiling->sums_in_place)
        totals = (float *)product_result_at(tiling, item, item->row, item->column);

    for (int64_t step = 0; step < tiling->depth; step += tiling->pass_steps) {
        ProductWindow left = product_window_steps(item->left, step, tiling->pass_steps);
        if (!tiling->left_in_place)
            product_pack_left(tiling, left, left.lines, item->scratch);
        product_panels_pass(tiling, item,
                            tiling->left_in_place ? (const float *)left.origin : item->scratch,
                            totals, step, step + left.depth);
    }
    if (!tiling->sums_in_place)
        product_store(tiling, item, totals, 0, item->left.lines);
}
