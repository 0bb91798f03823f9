// Turns a product's finished sums into its result: applies the terms, rounds and stores.
#pragma once

#include "kernels/product/pack.h"

// What a method needs to compute one item.
typedef struct {
    ProductWindow left, right; // the item's lines, at every depth
    int64_t row, column;       // of its corner
    char *result;              // the origins of the item's matrices
    const char *terms[PRODUCT_MOST_TERMS];
    float *scratch;
} ProductItem;

KERNEL_INLINE int64_t product_offset(const ProductMatrix *matrix, int64_t row, int64_t column) {
    return (row * matrix->row_stride + column * matrix->column_stride) *
           matrix->operand.element_size;
}

// An int32 term comes back as its bits.
KERNEL_INLINE VFloat product_load_term(const ProductMatrix *term, const char *from, int64_t count) {
    int64_t size = term->operand.element_size;
    char bytes[VECTOR_BYTES] = {0};
    if (term->column_stride != 1 || count < LANES) {
        product_copy_elements(bytes, size, from, term->column_stride * size,
                              term->column_stride ? count : 1, size);
        from = bytes;
    }
    VFloat x = floats_load(term->operand.element, from);
    return term->column_stride ? x : vector_of(x[0]);
}

// Takes sums and returns floats, unless the result is the exact integer.
KERNEL_INLINE VFloat product_apply_terms(const ProductTiling *tiling, const ProductItem *item,
                                         VFloat x, int64_t row, int64_t column, int64_t count) {
    int integer = PRODUCT_IS_INTEGER(tiling->left.operand.element);
    VFloat last_x = x, last_y = x;
    for (int64_t i = 0; PRODUCT_HAS(PRODUCT_TERMS) && i < tiling->term_count; i++) {
        const ProductMatrix *term = &tiling->terms[i];
        const char *from = item->terms[i] + product_offset(term, row, column);
        VFloat y = product_load_term(term, from, count);
        if (integer && term->operation == PRODUCT_ADD_INTEGER) {
            x = (VFloat)((VBits)x + (VBits)y);
            continue;
        }
        x = integer ? __builtin_convertvector((VInt)x, VFloat) : x;
        if (term->operation == PRODUCT_MULTIPLY_AGAIN) {
            // Where the first scale overflowed, the second goes first.
            x = vector_select(vector_abs(x) < __builtin_inff(), x * y, last_x * y * last_y);
            continue;
        }
        last_x = x, last_y = y;
        x = term->operation == PRODUCT_MULTIPLY ? x * y : x + y;
        integer = 0;
    }
    int exact = ELEMENT_IS(tiling->result.operand.element, ELEMENT_INT32);
    return integer && !exact ? __builtin_convertvector((VInt)x, VFloat) : x;
}

// To nearest, ties to even, and saturating. NaN becomes 0.
KERNEL_INLINE ProductBytes product_round_to_int8(VFloat x) {
    x = (VFloat)((VInt)x & (x == x)); // NOLINT(misc-redundant-expression)
    x = vector_min(vector_max(x, vector_of(-128)), vector_of(127));
    // The sum keeps the rounded integer in its lowest bits.
    return __builtin_convertvector((VInt)(x + 0x1.8p23F), ProductBytes);
}

KERNEL_INLINE char *product_result_at(const ProductTiling *tiling, const ProductItem *item,
                                      int64_t row, int64_t column) {
    const ProductMatrix *result = &tiling->result;
    int64_t size = result->operand.element_size, offset = product_offset(result, row, column);
    if (PRODUCT_HAS(PRODUCT_RESULT_STRIPS) && tiling->result_strip)
        offset +=
            product_strip_shift(tiling->result_strip, column, result->column_stride * size, size);
    return item->result + offset;
}

KERNEL_INLINE void product_store_vector(const ProductTiling *tiling, const ProductItem *item,
                                        VFloat x, int64_t row, int64_t column, int64_t count) {
    const ProductMatrix *result = &tiling->result;
    int64_t size = result->operand.element_size;
    int64_t strip = PRODUCT_HAS(PRODUCT_RESULT_STRIPS) ? tiling->result_strip : 0;
    int contiguous = strip ? strip % LANES == 0 : result->column_stride == 1;
    int scatters = PRODUCT_HAS(PRODUCT_RESULT_SCATTER) && (!contiguous || count < LANES);
    char bytes[VECTOR_BYTES], *to = product_result_at(tiling, item, row, column);
    if (ELEMENT_IS(result->operand.element, ELEMENT_INT8)) {
        ProductBytes rounded = product_round_to_int8(x);
        __builtin_memcpy(scatters ? bytes : to, &rounded, sizeof rounded);
    } else {
        floats_store(result->operand.element, scatters ? bytes : to, x);
    }
    if (scatters && !strip)
        product_copy_elements(to, result->column_stride * size, bytes, size, count, size);
    for (int64_t i = 0; scatters && strip && i < count; i++)
        product_copy_elements(product_result_at(tiling, item, row, column + i), 0, bytes + i * size,
                              0, 1, size);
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
        for (int64_t i = 0; i < item->right.lines; i += LANES) {
            int64_t column = item->column + i, count = lesser(LANES, item->right.lines - i);
            VFloat x = *(const VFloat *)(sums + i);
            if (PRODUCT_HAS(PRODUCT_TERMS) || PRODUCT_IS_INTEGER(item->left.element))
                x = product_apply_terms(tiling, item, x, row, column, count);
            product_store_vector(tiling, item, x, row, column, count);
        }
    }
}
