// A softmax and its k largest values. Among equals the lower position comes first, and NaN is
// above all else.
#pragma once

#include "kernels/gating/tiling.h"
#include "kernels/math/softmax_term.h"
#include "kernels/simd/pair.h"

#ifndef GATING_SORTS
#define GATING_SORTS (tiling->sorts)
#endif

typedef struct {
    float *values, *powers;
    int32_t *keys, *spare_keys; // in the order of the values, and all above INT32_MIN
    int32_t *order, *spare_order;
} GatingArrays;

_Static_assert(sizeof(GatingArrays) == GATING_ARRAYS * sizeof(void *), "scratch is sized so");

KERNEL_INLINE VInt gating_larger(VInt a, VInt b) {
#if defined(__AVX2__)
    __asm__("vpmaxsd %2, %1, %0" : "=v"(a) : "v"(a), "v"(b));
    return a;
#else
    return (VInt)vector_select(a > b, (VFloat)a, (VFloat)b);
#endif
}

// Pads the values with -infinity, and the keys with INT32_MIN.
KERNEL_INLINE void gating_read(const GatingTiling *tiling, const char *from, GatingArrays arrays) {
    const GatingOperand *x = &tiling->x;
    for (int64_t at = 0; at < tiling->experts; at += LANES) {
        int64_t count = tiling->experts % LANES ? lesser(LANES, tiling->experts - at) : LANES;
        VFloat value = floats_gather(x->row.element, from + at * x->stride * x->row.element_size,
                                     x->stride, count);
        VInt size = (VInt)vector_abs(value), negative = value < 0;
        VInt key = ((size ^ negative) - negative) | (VInt)((VBits)(size > 0x7f800000) >> 1);
        VInt used = vector_lane_numbers() < (int32_t)count;
        *(VFloat *)(arrays.values + at) = vector_select(used, value, vector_of(-__builtin_inff()));
        *(VInt *)(arrays.keys + at) = (key & used) | (~used & INT32_MIN);
    }
}

// Each pass strikes out the last winner as it looks for the next.
KERNEL_INLINE const int32_t *gating_search(const GatingTiling *tiling, GatingArrays arrays) {
    VInt winner = (VInt){0} - 1, lowest = (VInt){0} + INT32_MIN;
    for (int64_t rank = 0; rank < tiling->k; rank++) {
        VInt best = lowest, best_place = {0}, place = vector_lane_numbers();
        for (int64_t at = 0; at < tiling->experts; at += LANES, place += LANES) {
            VInt *key = (VInt *)(arrays.keys + at);
            *key = (VInt)vector_select(place == winner, (VFloat)lowest, (VFloat)*key);
            best_place = gating_larger(best_place, place & (*key > best));
            best = gating_larger(best, *key);
        }
        VInt top = best;
        VECTOR_FOLD(top, gating_larger);
        winner = (INT32_MAX - best_place) & (best == top);
        VECTOR_FOLD(winner, gating_larger);
        winner = INT32_MAX - winner;
        arrays.order[rank] = winner[0];
    }
    return arrays.order;
}

// The largest keys have the lowest digits.
KERNEL_INLINE uint32_t gating_digit(int32_t key, int64_t bit) {
    return ((uint32_t)key ^ INT32_MAX) >> bit & 0xff;
}

KERNEL_INLINE const int32_t *gating_sort(const GatingTiling *tiling, GatingArrays arrays) {
    for (int64_t at = 0; at < tiling->experts; at += LANES)
        *(VInt *)(arrays.order + at) = vector_lane_numbers() + (int32_t)at;
    for (int64_t bit = tiling->lowest_bit; bit < 32; bit += 8) {
        int32_t places[256] = {0};
        for (int64_t i = 0; i < tiling->experts; i++)
            places[gating_digit(arrays.keys[i], bit)]++;
        for (int32_t digit = 0, end = 0; digit < 256; digit++) {
            end += places[digit];
            places[digit] = end - places[digit];
        }
        for (int64_t i = 0; i < tiling->experts; i++) {
            int32_t place = places[gating_digit(arrays.keys[i], bit)]++;
            arrays.spare_keys[place] = arrays.keys[i];
            arrays.spare_order[place] = arrays.order[i];
        }
        arrays = (GatingArrays){.keys = arrays.spare_keys,
                                .spare_keys = arrays.keys,
                                .order = arrays.spare_order,
                                .spare_order = arrays.order};
    }
    return arrays.order;
}

// Replaces each value by the term of value - largest, and returns the reciprocal of their sum.
KERNEL_INLINE float gating_exponentiate(float *values, int64_t count, float largest) {
    VFloat total = {0}, excess = {0};
    for (int64_t at = 0; at < count;) {
        VFloat sum = {0};
        for (int64_t end = lesser(count, at + 64L * LANES); at < end; at += LANES) {
            VFloat *value = (VFloat *)(values + at);
            sum += *value = softmax_term(*value - largest);
        }
        vector_accumulate(&total, &excess, sum);
    }
    return 1 / vector_sum(total);
}

KERNEL_INLINE void gating_write(const GatingOperand *operand, char *to, const float *values,
                                int64_t count, float factor) {
    for (int64_t at = 0; at < count; at += LANES)
        floats_scatter(operand->row.element, to + at * operand->stride * operand->row.element_size,
                       operand->stride, count % LANES ? lesser(LANES, count - at) : LANES,
                       *(const VFloat *)(values + at) * factor);
}

#define GATING_ROW(operand) operand_at(&tiling->operand.row, &tiling->nest, args, row)

KERNEL_INLINE void gating_row(const GatingTiling *tiling, void *const args[], GatingArrays arrays,
                              int64_t row) {
    gating_read(tiling, GATING_ROW(x), arrays);
    const int32_t *order = GATING_SORTS == GATING_BY_RADIX ? gating_sort(tiling, arrays)
                                                           : gating_search(tiling, arrays);
    float largest = arrays.values[order[0]], factor = 0;
    if (!tiling->renormalises)
        factor = gating_exponentiate(arrays.values, tiling->experts, largest);
    int finished = tiling->finished.row.argument >= 0 && *GATING_ROW(finished);
    int32_t *choices = (int32_t *)GATING_ROW(choices);
    *(VFloat *)(arrays.powers + (tiling->k - 1) / LANES * LANES) = vector_of(-__builtin_inff());
    for (int64_t rank = 0; rank < tiling->k; rank++) {
        arrays.powers[rank] = arrays.values[order[rank]];
        choices[rank * tiling->choices.stride] = finished ? (int32_t)tiling->experts : order[rank];
    }
    if (tiling->renormalises)
        factor = gating_exponentiate(arrays.powers, tiling->k, largest);
    gating_write(&tiling->y, GATING_ROW(y), arrays.powers, tiling->k, factor);
    if (tiling->probabilities.row.argument >= 0)
        gating_write(&tiling->probabilities, GATING_ROW(probabilities), arrays.values,
                     tiling->experts, factor);
}

KERNEL_INLINE int gating_kernel(const GatingTiling *tiling, void *const args[], void *scratch,
                                int64_t block) {
    int64_t size = tiling->capacity, row = block * tiling->rows_per_block;
    float *reals = scratch;
    int32_t *words = (int32_t *)(reals + 2 * size);
    GatingArrays arrays = {reals,        reals + size,     words,
                           words + size, words + 2 * size, words + 3 * size};
    for (int64_t end = lesser(row + tiling->rows_per_block, tiling->rows); row < end; row++)
        gating_row(tiling, args, arrays, row);
    return 0;
}
