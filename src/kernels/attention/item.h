// What both methods share: finding an item's rows, and moving them to and from scratch.
#pragma once

#include "kernels/attention/tiling.h"
#include "kernels/math/exponential.h"
#include "kernels/product/micro.h"
#include "kernels/simd/lanes.h"

#ifndef ATTENTION_FEATURES
#define ATTENTION_FEATURES (-1)
#endif
#define ATTENTION_HAS(features) (ATTENTION_FEATURES & (features))
#define ATTENTION_HIDDEN (-__builtin_inff())

#if ATTENTION_HAS(ATTENTION_STATISTICS)
#include "kernels/math/logarithm.h"
#endif

typedef struct AttentionItem {
    void *const *args;
    float *scratch;
    int64_t batch, key_head;
    int64_t first_row, rows;
    const struct AttentionItem *next; // the one that this thread most likely takes next

    // Only the method of rows sets these.
    int64_t end;     // of the keys that it sees
    int64_t fetched; // how many keys are on their way, counting on into the next item's
} AttentionItem;

typedef struct {
    int64_t first, count;
} AttentionKeys;

KERNEL_INLINE char *attention_at(const Operand *operand, const AttentionItem *item, int64_t head,
                                 int64_t position, int64_t column) {
    const int64_t *stride = operand->stride;
    int64_t offset = operand->offset + item->batch * stride[ATTENTION_BATCH] +
                     head * stride[ATTENTION_HEAD] + position * stride[ATTENTION_POSITION] +
                     column * stride[ATTENTION_COLUMN];
    return (char *)item->args[operand->argument] + offset * operand->element_size;
}

// Of a key or a value that need not exist, to be prefetched.
KERNEL_INLINE uintptr_t attention_address(const Operand *operand, const AttentionItem *item,
                                          int64_t key) {
    return (uintptr_t)attention_at(operand, item, item->key_head, 0, 0) +
           (uintptr_t)(key * operand->stride[ATTENTION_POSITION] * operand->element_size);
}

KERNEL_INLINE void attention_fetch_row(const Operand *operand, uintptr_t row, int64_t columns) {
    MICRO_UNROLL_BY(4)
    for (int64_t i = 0; i < columns * operand->element_size; i += PRODUCT_CACHE_LINE)
        micro_prefetch(row + (uintptr_t)i);
}

KERNEL_INLINE int64_t attention_position(const AttentionTiling *tiling, const AttentionItem *item,
                                         int64_t row) {
    return (uint32_t)(item->first_row + row) / (uint32_t)tiling->group;
}

// In an operand that has a row for each query.
KERNEL_INLINE char *attention_row(const AttentionTiling *tiling, const Operand *operand,
                                  const AttentionItem *item, int64_t row, int64_t column) {
    int64_t position = attention_position(tiling, item, row);
    int64_t member = item->first_row + row - position * tiling->group;
    return attention_at(operand, item, item->key_head * tiling->group + member, position, column);
}

// The keys from `first` on that are within the band of any of these rows: at most a block, and none
// if the band starts after that block.
KERNEL_INLINE AttentionKeys attention_band(const AttentionTiling *tiling, const AttentionItem *item,
                                           int64_t row, int64_t rows, int64_t first) {
    int64_t start = attention_position(tiling, item, row) - tiling->before;
    int64_t end = attention_position(tiling, item, row + rows - 1) + tiling->after + 1;
    end = lesser(lesser(end, tiling->keys), first + tiling->block_keys);
    return (AttentionKeys){first, greater(start, first) < end ? end - first : 0};
}

KERNEL_INLINE void attention_fill(float *to, int64_t count, float value) {
    for (int64_t i = 0; i < count; i += LANES)
        *(VFloat *)(to + i) = vector_of(value);
}

KERNEL_OUTLINE VFloat attention_gather(int64_t element, const char *from, int64_t stride,
                                       int64_t count) {
    return floats_gather(element, from, stride, count);
}

// How many of a row's first columns are in whole, contiguous vectors.
KERNEL_INLINE int64_t attention_whole(const Operand *operand, int64_t count) {
    return operand->stride[ATTENTION_COLUMN] == 1 ? count & -LANES : 0;
}

// Zeros complete the last vector.
KERNEL_INLINE void attention_load(float *to, const Operand *operand, const char *from,
                                  int64_t count, float scale) {
    int64_t element = operand->element, size = operand->element_size;
    int64_t stride = operand->stride[ATTENTION_COLUMN], whole = attention_whole(operand, count);
    MICRO_UNROLL_BY(4)
    for (int64_t i = 0; i < whole; i += LANES)
        *(VFloat *)(to + i) = floats_load(element, from + i * size) * scale;
    if (!ATTENTION_HAS(ATTENTION_GATHERS) || whole == count)
        return;

    if (whole > 0) { // the rest overlaps the last whole vector
        *(VFloat *)(to + whole) = vector_of(0);
        *(MicroUnaligned *)(to + count - LANES) =
            floats_load(element, from + (count - LANES) * size) * scale;
        return;
    }
    for (int64_t i = 0; i < count; i += LANES)
        *(VFloat *)(to + i) =
            attention_gather(element, from + i * stride * size, stride, lesser(count - i, LANES)) *
            scale;
}

KERNEL_INLINE void attention_load_query(const AttentionTiling *tiling, const AttentionItem *item,
                                        int64_t row, float *to) {
    attention_load(to, &tiling->query, attention_row(tiling, &tiling->query, item, row, 0),
                   tiling->depth, (float)tiling_real(tiling->scale));
}

// Copies keys or values to rows of float, whose padding it zeroes.
KERNEL_INLINE void attention_load_block(float *to, int64_t pitch, const Operand *operand,
                                        int64_t columns, const AttentionItem *item,
                                        AttentionKeys keys) {
    const char *from = attention_at(operand, item, item->key_head, keys.first, 0);
    int64_t stride = operand->stride[ATTENTION_POSITION] * operand->element_size;
    int64_t filled = round_up(columns, LANES);
    for (int64_t key = 0; key < keys.count; key++) {
        attention_load(to + key * pitch, operand, from + key * stride, columns, 1);
        attention_fill(to + key * pitch + filled, pitch - filled, 0);
    }
}

KERNEL_INLINE void attention_load_keys(const AttentionTiling *tiling, const AttentionItem *item,
                                       AttentionKeys keys) {
    attention_load_block(item->scratch + tiling->scratch.keys, tiling->key_pitch, &tiling->key,
                         tiling->depth, item, keys);
    attention_load_block(item->scratch + tiling->scratch.values, tiling->value_pitch,
                         &tiling->value, tiling->value_depth, item, keys);
}

// What is subtracted from a row's scores: their maximum, or 0 while all are hidden.
KERNEL_INLINE VFloat attention_reference(VFloat maximum) {
    return vector_select(maximum == ATTENTION_HIDDEN, vector_of(0), maximum);
}

#if ATTENTION_HAS(ATTENTION_STATISTICS)
KERNEL_INLINE void attention_store_statistic(const AttentionTiling *tiling, const Operand *operand,
                                             const AttentionItem *item, int64_t row, int copies,
                                             float value) {
    for (int i = 0; i < copies && operand->argument >= 0; i++)
        *(float *)attention_row(tiling, operand, item, row, i) = value;
}

KERNEL_INLINE void attention_store_statistics(const AttentionTiling *tiling,
                                              const AttentionItem *item, int64_t row, float maximum,
                                              float total) {
    maximum = attention_reference(vector_of(maximum))[0];
    attention_store_statistic(tiling, &tiling->maximum, item, row, ATTENTION_COPIES, maximum);
    attention_store_statistic(tiling, &tiling->total, item, row, ATTENTION_COPIES, total);
    if (tiling->log_total.argument >= 0)
        attention_store_statistic(tiling, &tiling->log_total, item, row, 1,
                                  maximum + vector_log(vector_of(total))[0]);
}
#endif

// Stores all the results of a row. One that saw no key gives zeros, as in PyTorch's fused
// attention.
KERNEL_INLINE void attention_store(const AttentionTiling *tiling, const AttentionItem *item,
                                   int64_t row, const float *sums, float maximum, float total) {
    const Operand *result = &tiling->result;
    char *to = attention_row(tiling, result, item, row, 0);
    int64_t stride = result->stride[ATTENTION_COLUMN], size = result->element_size;
    int64_t whole = attention_whole(result, tiling->value_depth);
    total = total == 0 && !tiling->is_plain ? 1 : total;
    float share = 1 / total;
    MICRO_UNROLL_BY(4)
    for (int64_t i = 0; i < whole; i += LANES)
        floats_store(result->element, to + i * size, *(const VFloat *)(sums + i) * share);
    for (int64_t i = whole; ATTENTION_HAS(ATTENTION_GATHERS) && i < tiling->value_depth; i += LANES)
        floats_scatter(result->element, to + i * stride * size, stride,
                       lesser(tiling->value_depth - i, LANES), *(const VFloat *)(sums + i) * share);

#if ATTENTION_HAS(ATTENTION_STATISTICS)
    attention_store_statistics(tiling, item, row, maximum, total);
#else
    (void)maximum;
#endif
}
