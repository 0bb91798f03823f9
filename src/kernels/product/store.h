// Turns a product's finished sums into its result: runs the epilogue, or just rounds and stores.
#pragma once

#include "kernels/product/pack.h"

#if !defined(PRODUCT_METHOD) || defined(EPILOGUE_INPUTS)
#define PRODUCT_MAY_HAVE_EPILOGUE 1
#include "kernels/expression/epilogue.h"
#else
#define PRODUCT_MAY_HAVE_EPILOGUE 0
#endif

// What a method needs to compute one item.
typedef struct {
    ProductWindow left, right; // the item's lines, at every depth
    int64_t row, column;       // of its corner
    char *result;              // the origin of the item's matrix
    float *scratch;
#if PRODUCT_MAY_HAVE_EPILOGUE
    EpiloguePlace epilogue; // the same, for the epilogue's tensors
#endif
} ProductItem;

KERNEL_INLINE char *product_result_at(const ProductTiling *tiling, const ProductItem *item,
                                      int64_t row, int64_t column) {
    const EpilogueMatrix *result = &tiling->result;
    int64_t size = result->operand.element_size;
    int64_t offset = (row * result->row_stride + column * result->column_stride) * size;
    if (PRODUCT_HAS(PRODUCT_RESULT_STRIPS) && tiling->result_strip)
        offset +=
            product_strip_shift(tiling->result_strip, column, result->column_stride * size, size);
    return item->result + offset;
}

// Stores `count` sums of a row, which lie within one strip if the result has those.
KERNEL_INLINE void product_store_run(const ProductTiling *tiling, const ProductItem *item,
                                     const float *sums, int64_t row, int64_t column,
                                     int64_t count) {
    char *to = product_result_at(tiling, item, row, column);
#if PRODUCT_MAY_HAVE_EPILOGUE
    if (tiling->epilogue.expression.output_count > 0) {
        EpiloguePlace place;
        epilogue_move(&tiling->epilogue, &item->epilogue, row, column, &place);
        place.outputs[0] = to;
        epilogue_run(&tiling->epilogue, &place, sums, count);
        return;
    }
#endif
    const Operand *result = &tiling->result.operand;
    int64_t stride = tiling->result_strip ? 1 : tiling->result.column_stride;
    for (int64_t i = 0; i < count; i += LANES) {
        VFloat x = *(const MicroUnaligned *)(sums + i);
        if (PRODUCT_HAS(PRODUCT_RESULT_SCATTER))
            floats_scatter(result->element, to + i * stride * result->element_size, stride,
                           lesser(LANES, count - i), x);
        else
            floats_store(result->element, to + i * result->element_size, x);
    }
}

// Zeroes the padding of a result in strips, where it borders on the item.
KERNEL_INLINE void product_clear_padding(const ProductTiling *tiling, const ProductItem *item) {
    static const float zero = 0;
    int64_t bottom = item->row + item->left.lines, end = item->column + item->right.lines;
    bottom = bottom == tiling->rows ? tiling->padded_rows : bottom;
    end = end == tiling->columns ? round_up(end, tiling->result_strip) : end;
    for (int64_t row = item->row; row < bottom; row++)
        for (int64_t i = row < tiling->rows ? tiling->columns : item->column; i < end; i++)
            product_copy_elements(product_result_at(tiling, item, row, i), 0, (const char *)&zero,
                                  0, 1, tiling->result.operand.element_size);
}

// Stores `rows` rows of the item from `first` on, whose sums start at `sums`.
KERNEL_INLINE void product_store(const ProductTiling *tiling, const ProductItem *item,
                                 const float *sums, int64_t first, int64_t rows) {
    for (int64_t row = item->row + first; rows > 0; rows--, row++, sums += tiling->sums_stride) {
        for (int64_t i = 0, count; i < item->right.lines; i += count) {
            int64_t column = item->column + i;
            count = item->right.lines - i;
            if (PRODUCT_HAS(PRODUCT_RESULT_STRIPS) && tiling->result_strip)
                count = lesser(count, tiling->result_strip - column % tiling->result_strip);
            product_store_run(tiling, item, sums + i, row, column, count);
        }
    }
}
