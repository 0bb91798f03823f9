// Prepares the factors of Winograd's inner product (see pairs.h), and judges its results.
//
// That product adds words of one factor to words of the other, so it is accurate only if they are
// of a size. In each pass every line is therefore divided by its `unit`, the power of two at or
// below its largest word. The error of a result is then proportional to the units of its row and
// its column, and no longer to its own terms. The two differ if large words meet only small ones.
#pragma once

#include "kernels/product/pack.h"
#include "kernels/simd/lanes.h"

// What is known of each row of an item, or of each column.
typedef struct {
    float *units; // in this pass; 0 for a line of zeros
    float *terms; // in this pass: the products of the line's own pairs, negated and summed
    float *peaks; // the largest unit so far
} ProductLines;

// The bounds leave room for the reciprocal, and keep sums times a unit from being subnormal.
KERNEL_INLINE VFloat product_unit(VFloat largest) {
    VFloat bounded = vector_min(vector_max(largest, vector_of(0x1p-104F)), vector_of(0x1p126F));
    return (VFloat)((VInt)bounded & 0x7f800000 & (largest > 0));
}

// It is finite even for a unit of 0.
KERNEL_INLINE VFloat product_unit_reciprocal(VFloat unit) {
    return (VFloat)(0x7f000000 - (VInt)unit);
}

// The unit of each lane, among `count` vectors that are `stride` bytes apart. NaNs do not count.
KERNEL_INLINE VFloat product_largest(int64_t element, const char *from, int64_t stride,
                                     int64_t count) {
    VFloat largest[4] = {0};
    int64_t i = 0;
    for (; i + 4 <= count; i += 4) {
        UNROLL
        for (int j = 0; j < 4; j++)
            largest[j] =
                vector_max(vector_abs(floats_load(element, from + (i + j) * stride)), largest[j]);
    }
    for (; i < count; i++)
        largest[0] = vector_max(vector_abs(floats_load(element, from + i * stride)), largest[0]);
    return vector_max(vector_max(largest[0], largest[1]), vector_max(largest[2], largest[3]));
}

// Copies a row of whole vectors, perhaps onto itself. Its first `groups` are summed in pairs.
KERNEL_INLINE void product_balance_row(const float *from, float *to, int64_t steps, int64_t groups,
                                       ProductLines rows, int64_t row) {
    VFloat unit = vector_of(1), terms = {0};
    if (groups > 0) {
        VFloat largest =
            product_largest(ELEMENT_FLOAT, (const char *)from, VECTOR_BYTES, steps / LANES);
        VECTOR_FOLD(largest, vector_max);
        unit = product_unit(largest);
    }

    VFloat scale = product_unit_reciprocal(unit);
    const MicroUnaligned *words = (const MicroUnaligned *)from;
    VFloat *scaled = (VFloat *)to;
    int64_t i = 0;
    for (; i < groups * PRODUCT_GROUP / LANES; i += 3) {
        VFloat first = words[i] * scale, second = words[i + 1] * scale;
        scaled[i] = first;
        scaled[i + 1] = second;
        scaled[i + 2] = words[i + 2] * scale;
        terms -= first * second;
    }
    for (; i < steps / LANES; i++)
        scaled[i] = words[i] * scale;

    rows.units[row] = unit[0];
    rows.terms[row] = vector_sum(terms);
    rows.peaks[row] = vector_max(unit, vector_of(rows.peaks[row]))[0];
}

// The same for a vector of columns, whose steps are `stride` bytes apart, and then `width` vectors.
KERNEL_INLINE void product_balance_columns(int64_t element, const char *from, int64_t stride,
                                           VFloat *to, int64_t width, int64_t steps, int64_t groups,
                                           ProductLines columns, int64_t column) {
    VFloat unit = vector_of(1), terms[2] = {0};
    if (groups > 0)
        unit = product_unit(product_largest(element, from, stride, steps));

    VFloat scale = product_unit_reciprocal(unit);
    for (int64_t start = 0; start < groups * PRODUCT_GROUP; start += (int64_t)3 * LANES) {
        for (int64_t step = start; step < start + LANES; step += 2) {
            UNROLL
            for (int64_t i = 0; i < 2; i++) {
                VFloat words[3];
                UNROLL
                for (int64_t j = 0; j < 3; j++) {
                    int64_t at = step + i + j * LANES;
                    to[at * width] = words[j] = floats_load(element, from + at * stride) * scale;
                }
                terms[i] -= words[0] * words[1];
            }
        }
    }
    for (int64_t step = groups * PRODUCT_GROUP; step < steps; step++)
        to[step * width] = floats_load(element, from + step * stride) * scale;

    VFloat *peaks = (VFloat *)(columns.peaks + column);
    *(VFloat *)(columns.units + column) = unit;
    *(VFloat *)(columns.terms + column) = terms[0] + terms[1];
    *peaks = vector_max(unit, *peaks);
}

// Whether the totals are finite, and each row and column has one that is large beside its units.
// Rounding errors are about 2^-23 * sqrt(depth) units, so they are then within about 2^-14 of the
// row's largest. A column's bar is lower, since similar rows can make it small by chance.
KERNEL_INLINE int product_balance_held(const float *totals, int64_t stride, int64_t depth,
                                       ProductLines rows, int64_t row_count, ProductLines columns,
                                       int64_t column_count) {
    VFloat root = vector_sqrt(vector_of((float)depth)), spoiled = {0};
    VFloat *in_columns = (VFloat *)columns.terms; // which have served
    const VFloat *peaks = (const VFloat *)columns.peaks;
    int64_t vectors = divide_up(column_count, LANES);
    VInt last = vector_lane_numbers() < (int32_t)(column_count - (vectors - 1) * LANES);
    VInt small = {0};
    for (int64_t i = 0; i < vectors; i++)
        in_columns[i] = (VFloat){0};

    for (int64_t row = 0; row < row_count; row++, totals += stride) {
        VFloat peak = vector_of(rows.peaks[row]), in_row = {0};
        for (int64_t i = 0; i < vectors; i++) {
            VFloat size = vector_abs(((const VFloat *)totals)[i]);
            if (column_count % LANES != 0 && i == vectors - 1)
                size = (VFloat)((VInt)size & last);
            size = size * product_unit_reciprocal(peaks[i]) * product_unit_reciprocal(peak);
            spoiled = (VFloat)((VInt)spoiled | (VInt)(size * 0));
            in_row = vector_max(size, in_row);
            in_columns[i] = vector_max(size, in_columns[i]);
        }
        VECTOR_FOLD(in_row, vector_max);
        small |= (in_row < root * 0x1p-7F) & (peak > 0);
    }

    for (int64_t i = 0; i < vectors; i++)
        small |= (in_columns[i] < root * 0x1p-10F) & (peaks[i] > 0) &
                 (i == vectors - 1 ? last : ~(VInt){0});
    return !lanes_any(small | (VInt)spoiled);
}
