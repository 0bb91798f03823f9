// Matrix products: finds each item of a block, and hands it to the tiling's method.
#pragma once

#include "kernels/product/store.h"

#if !defined(PRODUCT_METHOD) || PRODUCT_METHOD == PRODUCT_PACKED
#include "kernels/product/packed.h"
#endif
#if !defined(PRODUCT_METHOD) || PRODUCT_METHOD == PRODUCT_PANELS
#include "kernels/product/panels.h"
#endif
#if !defined(PRODUCT_METHOD) || PRODUCT_METHOD == PRODUCT_PAIRS
#include "kernels/product/pairs.h"
#endif
#if !defined(PRODUCT_METHOD) || PRODUCT_METHOD == PRODUCT_STREAM || PRODUCT_METHOD == PRODUCT_DOTS
#include "kernels/product/skinny.h"
#endif

KERNEL_INLINE ProductWindow product_window(const ProductFactor *factor, const char *origin,
                                           int64_t lines, int64_t depth) {
    int64_t size = factor->operand.element_size;
    return (ProductWindow){.origin = origin,
                           .element = factor->operand.element,
                           .element_size = size,
                           .line_stride = factor->line_stride * size,
                           .depth_stride = factor->depth_stride * size,
                           .lines = lines,
                           .depth = depth,
                           .strip = factor->strip};
}

// An item's lines. The compiler sees that their number is constant, if all items are alike.
KERNEL_INLINE ProductWindow product_piece(ProductWindow whole, int64_t first, int64_t most) {
    ProductWindow piece = product_window_lines(whole, first, most);
    piece.lines = whole.lines % most == 0 ? most : piece.lines;
    return piece;
}

KERNEL_INLINE char *product_origin(const ProductTiling *tiling, const Operand *operand,
                                   void *const args[], int64_t matrix) {
    if (PRODUCT_HAS(PRODUCT_BATCH))
        return operand_at(operand, &tiling->batch, args, matrix);
    return (char *)args[operand->argument] + operand->offset * operand->element_size;
}

KERNEL_INLINE void product_item(const ProductTiling *tiling, void *const args[], uint64_t index,
                                ProductItem *item) {
    uint64_t across = (uint64_t)divide_up(tiling->columns, tiling->item_columns);
    uint64_t down = (uint64_t)divide_up(tiling->rows, tiling->item_rows);
    int64_t matrix = (int64_t)(index / across / down);
    item->row = (int64_t)(index / across % down) * tiling->item_rows;
    item->column = (int64_t)(index % across) * tiling->item_columns;
    const char *left = product_origin(tiling, &tiling->left.operand, args, matrix);
    const char *right = product_origin(tiling, &tiling->right.operand, args, matrix);
    item->left = product_piece(product_window(&tiling->left, left, tiling->rows, tiling->depth),
                               item->row, tiling->item_rows);
    item->right =
        product_piece(product_window(&tiling->right, right, tiling->columns, tiling->depth),
                      item->column, tiling->item_columns);
    item->result = product_origin(tiling, &tiling->result.operand, args, matrix);
#if PRODUCT_MAY_HAVE_EPILOGUE
    epilogue_locate(&tiling->epilogue, &tiling->batch, args, matrix, &item->epilogue);
#endif
}

KERNEL_INLINE int product_kernel(const ProductTiling *tiling, void *const args[], void *scratch,
                                 int64_t block) {
    int64_t first = block * tiling->items_per_block;
    for (int64_t i = 0; i < tiling->items_per_block && first + i < tiling->items; i++) {
        ProductItem item = {.scratch = scratch};
        product_item(tiling, args, (uint64_t)(first + i), &item);
#ifndef PRODUCT_METHOD
        if (tiling->method == PRODUCT_PACKED)
            product_packed(tiling, &item);
        else if (tiling->method == PRODUCT_PANELS)
            product_panels(tiling, &item);
        else if (tiling->method == PRODUCT_PAIRS)
            product_pairs(tiling, &item);
        else
            product_skinny(tiling, &item);
#elif PRODUCT_METHOD == PRODUCT_PACKED
        product_packed(tiling, &item);
#elif PRODUCT_METHOD == PRODUCT_PANELS
        product_panels(tiling, &item);
#elif PRODUCT_METHOD == PRODUCT_PAIRS
        product_pairs(tiling, &item);
#else
        product_skinny(tiling, &item);
#endif
        if (PRODUCT_HAS(PRODUCT_RESULT_STRIPS) && tiling->result_strip)
            product_clear_padding(tiling, &item);
    }
    return 0;
}
