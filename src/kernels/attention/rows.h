// Few rows, as in decoding. Lanes run along the columns, and all the rows use a block of keys and
// values while it is in the first cache, so that memory is read once.
#pragma once

#include "kernels/attention/bias.h"

#define ATTENTION_ROW_WIDTH (LANES == 16 ? 4 : 8) // in vectors
#define ATTENTION_ROW_TILE ((MicroTile){.rows = 1, .width = ATTENTION_ROW_WIDTH})

enum { ATTENTION_FETCH_PERIOD = 8 }; // steps of the second product

// A block of keys or of values, as float, in whole vectors.
typedef struct {
    const float *first;
    int64_t pitch;
} AttentionMatrix;

KERNEL_INLINE AttentionMatrix attention_matrix(const Operand *operand, const AttentionItem *item,
                                               int64_t first) {
    return (AttentionMatrix){(const float *)attention_at(operand, item, item->key_head, first, 0),
                             operand->stride[ATTENTION_POSITION]};
}

// Keys and values are fetched in order, some keys ahead of the work and at its pace: a
// burst would leave memory idle in between. Past this item's end come the next one's. `progress` is
// in keys, of which each product accounts for half.
KERNEL_INLINE void attention_rows_fetch(const AttentionTiling *tiling, AttentionItem *item,
                                        int64_t progress) {
    int64_t lead = lesser(tiling->fetch_lead, item->end), key = item->fetched;
    for (; key < progress + lead; key++) {
        const AttentionItem *owner = key < item->end ? item : item->next;
        int64_t at = key < item->end ? key : key - item->end;
        attention_fetch_row(&tiling->key, attention_address(&tiling->key, owner, at),
                            tiling->depth);
        attention_fetch_row(&tiling->value, attention_address(&tiling->value, owner, at),
                            tiling->value_depth);
    }
    item->fetched = key;
}

// Of two vectors, the lanes whose number has `bit` clear take from the first, and the rest from the
// second. `ATTENTION_OTHER` finds the lane that each is summed with.
#define ATTENTION_OWN(lane, bit) ((lane) & (bit) ? LANES + (lane) : (lane))
#define ATTENTION_OTHER(lane, bit) (ATTENTION_OWN(lane, bit) ^ (bit))
#define ATTENTION_HALVE(sums, bit)                                                            \
    UNROLL                                                                                    \
    for (int i = 0; i < (bit); i++) {                                                         \
        (sums)[i] =                                                                           \
            SHUFFLE((sums)[i], (sums)[i + (bit)], EACH_LANE(ATTENTION_OWN, (bit) % LANES)) +  \
            SHUFFLE((sums)[i], (sums)[i + (bit)], EACH_LANE(ATTENTION_OTHER, (bit) % LANES)); \
    }

// Lane i becomes the sum of the lanes of sums[i].
KERNEL_INLINE VFloat attention_sum_each(VFloat sums[LANES]) {
#if LANES > 8
    ATTENTION_HALVE(sums, 8);
#endif
#if LANES > 4
    ATTENTION_HALVE(sums, 4);
#endif
    ATTENTION_HALVE(sums, 2);
    ATTENTION_HALVE(sums, 1);
    return sums[0];
}

// A query times a vector's worth of keys.
KERNEL_INLINE VFloat attention_dots(const float *query, const float *const keys[LANES],
                                    int64_t depth) {
    VFloat sums[LANES];
    UNROLL
    for (int i = 0; i < LANES; i++)
        sums[i] = vector_of(0);
    for (int64_t column = 0; column < depth; column += LANES) {
        VFloat part = *(const VFloat *)(query + column);
        UNROLL
        for (int i = 0; i < LANES; i++)
            sums[i] += part * *(const MicroUnaligned *)(keys[i] + column);
    }
    return attention_sum_each(sums);
}

KERNEL_INLINE void attention_rows_scores(const AttentionTiling *tiling, AttentionItem *item,
                                         AttentionMatrix matrix, AttentionKeys keys) {
    const float *queries = item->scratch + tiling->scratch.queries;
    float *scores = item->scratch + tiling->scratch.scores;
    for (int64_t key = 0; key < keys.count; key += LANES) {
        // The scores of keys past the count are dropped, but those keys must exist.
        int64_t last = tiling->in_place && tiling->keys % LANES == 0 ? LANES : keys.count - 1 - key;
        const float *lines[LANES];
        UNROLL
        for (int i = 0; i < LANES; i++)
            lines[i] = matrix.first + key * matrix.pitch + lesser(i, last) * matrix.pitch;

        for (int64_t row = 0; row < item->rows; row++) {
            int64_t done = key + (row + 1) * lesser(LANES, keys.count - key) / tiling->rows;
            attention_rows_fetch(tiling, item, keys.first + done / 2);
            *(VFloat *)(scores + row * tiling->block_keys + key) =
                attention_dots(queries + row * tiling->key_pitch, lines, tiling->depth);
        }
    }
}

// Adds the bias, if there is one, and hides what is outside the band. Returns the largest score.
KERNEL_INLINE VFloat attention_row_mask(const AttentionTiling *tiling, int64_t position,
                                        AttentionKeys keys, const VFloat *bias, VFloat *scores) {
    int32_t start = (int32_t)(position - tiling->before - keys.first);
    int32_t end = (int32_t)lesser(position + tiling->after + 1 - keys.first, keys.count);
    VFloat largest = vector_of(ATTENTION_HIDDEN);
    for (int i = 0; i < divide_up(keys.count, LANES); i++) {
        VInt key = vector_lane_numbers() + i * LANES;
        scores[i] =
            vector_select((key >= start) & (key < end), bias ? scores[i] + bias[i] : scores[i],
                          vector_of(ATTENTION_HIDDEN));
        largest = vector_max(scores[i], largest);
    }
    VECTOR_FOLD(largest, vector_max);
    return largest;
}

// Turns scores into weights, and returns what the earlier weights must be multiplied by.
KERNEL_INLINE VFloat attention_row_softmax(VFloat *scores, int64_t keys, VFloat largest,
                                           VFloat *maximum, VFloat *total) {
    largest = vector_max(largest, *maximum);
    VFloat reference = attention_reference(largest), sum = vector_of(0);
    VFloat decay = vector_exp_negative(*maximum - reference);
    for (int64_t i = 0; i < divide_up(keys, LANES); i++) {
        scores[i] = vector_exp_negative(scores[i] - reference);
        sum += scores[i];
    }
    *maximum = largest;
    *total = *total * decay + sum;
    return decay;
}

KERNEL_INLINE void attention_row_sums(const AttentionTiling *tiling, AttentionItem *item,
                                      int64_t row, AttentionMatrix values, AttentionKeys keys,
                                      VFloat decay) {
    const float *weights = item->scratch + tiling->scratch.scores + row * tiling->block_keys;
    VFloat *to = (VFloat *)(item->scratch + tiling->scratch.sums + row * tiling->sum_pitch);
    int64_t vectors = divide_up(tiling->value_depth, LANES);
    int64_t passes = divide_up(vectors, ATTENTION_ROW_WIDTH);
    for (int64_t pass = 0; pass < passes; pass++) {
        int64_t first = pass * ATTENTION_ROW_WIDTH;
        int64_t last = vectors % ATTENTION_ROW_WIDTH ? vectors - first - 1 : ATTENTION_ROW_WIDTH;
        int64_t earlier = (row * passes + pass) * keys.count, all = tiling->rows * passes;
        const float *line = values.first + first * LANES;
        MicroSums sums;
        micro_clear(ATTENTION_ROW_TILE, sums);
        for (int64_t key = 0; key < keys.count; key++) {
            if (key % ATTENTION_FETCH_PERIOD == 0)
                attention_rows_fetch(tiling, item,
                                     keys.first + (keys.count + (earlier + key) / all) / 2);
            MicroOperands operands;
            operands.rows[0] = weights + key;
            operands.step_stride = 0;
            UNROLL
            for (int i = 0; i < ATTENTION_ROW_WIDTH; i++)
                operands.vectors[i] =
                    (const char *)(line + key * values.pitch + lesser(i, last) * LANES);
            micro_step_row(ATTENTION_ROW_TILE, sums, &operands, 0);
        }
        UNROLL
        for (int i = 0; i < ATTENTION_ROW_WIDTH; i++)
            to[first + i] = to[first + i] * decay + sums[0][i];
    }
}

KERNEL_INLINE void attention_rows_block(const AttentionTiling *tiling, AttentionItem *item,
                                        AttentionKeys keys, int is_biased) {
    const AttentionScratch *starts = &tiling->scratch;
    float *scratch = item->scratch;
    AttentionMatrix key = {scratch + starts->keys, tiling->key_pitch};
    AttentionMatrix value = {scratch + starts->values, tiling->value_pitch};
    if (tiling->in_place) {
        key = attention_matrix(&tiling->key, item, keys.first);
        value = attention_matrix(&tiling->value, item, keys.first);
    } else {
        attention_load_keys(tiling, item, keys);
    }

    attention_rows_scores(tiling, item, key, keys);
    for (int64_t row = 0; row < item->rows; row++) {
        VFloat *scores = (VFloat *)(scratch + starts->scores + row * tiling->block_keys);
        const float *bias =
            scratch + starts->stage + (tiling->rows_share_bias ? 0 : row * tiling->stage_pitch);
        VFloat largest = attention_row_mask(tiling, attention_position(tiling, item, row), keys,
                                            is_biased ? (const VFloat *)bias : 0, scores);
        VFloat decay = attention_row_softmax(scores, keys.count, largest,
                                             (VFloat *)(scratch + starts->maxima) + row,
                                             (VFloat *)(scratch + starts->totals) + row);
        attention_row_sums(tiling, item, row, value, keys, decay);
    }
}

// Where the keys that any row sees end. A cache is mostly filled only in part.
KERNEL_INLINE int64_t attention_find_end(const AttentionTiling *tiling, const AttentionItem *item) {
    int64_t first = round_up(tiling->keys, tiling->block_keys) - tiling->block_keys;
    for (; first >= 0; first -= tiling->block_keys) {
        AttentionKeys keys = attention_band(tiling, item, 0, item->rows, first);
        if (attention_has_bias(tiling))
            attention_stage_bias(tiling, item, 0, item->rows, &keys);
        if (keys.count > 0)
            return first + keys.count;
    }
    return 0;
}

// A row's maximum is in every lane of a vector, and its total is spread over those of another.
KERNEL_INLINE void attention_rows(const AttentionTiling *tiling, AttentionItem *item) {
    const AttentionScratch *starts = &tiling->scratch;
    float *sums = item->scratch + starts->sums;
    float *maxima = item->scratch + starts->maxima, *totals = item->scratch + starts->totals;
    for (int64_t row = 0; row < item->rows; row++)
        attention_load_query(tiling, item, row,
                             item->scratch + starts->queries + row * tiling->key_pitch);
    attention_fill(sums, item->rows * tiling->sum_pitch, 0);
    attention_fill(maxima, item->rows * LANES, ATTENTION_HIDDEN);
    attention_fill(totals, item->rows * LANES, 0);

    item->end = attention_find_end(tiling, item);
    item->fetched = lesser(tiling->fetch_lead, item->end); // by the item before
    for (int64_t first = 0; first < item->end; first += tiling->block_keys) {
        AttentionKeys keys = attention_band(tiling, item, 0, item->rows, first);
        int is_biased =
            attention_has_bias(tiling) && attention_stage_bias(tiling, item, 0, item->rows, &keys);
        if (keys.count > 0)
            attention_rows_block(tiling, item, keys, is_biased);
        else
            item->fetched = greater(item->fetched, first + tiling->block_keys);
    }

    for (int64_t row = 0; row < item->rows; row++)
        attention_store(tiling, item, row, sums + row * tiling->sum_pitch, maxima[row * LANES],
                        vector_sum(((const VFloat *)totals)[row]));
}
