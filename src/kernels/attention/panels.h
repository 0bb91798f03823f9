// Many rows. Everything is transposed, so that a panel of queries fills the lanes: the micro-kernel
// then broadcasts keys and values as they lie, and a softmax never crosses lanes.
#pragma once

#include "kernels/attention/bias.h"
#include "kernels/attention/fetch.h"

#if LANES == 16 || defined(__aarch64__) // 32 registers
#define ATTENTION_TILE_ROWS ATTENTION_TALLEST_TILE
#else
#define ATTENTION_TILE_ROWS 6
#endif
#define ATTENTION_SHORT_ROWS 4
// NOLINTBEGIN(bugprone-macro-parentheses): it declares the name
#define ATTENTION_EACH_VECTOR(i) \
    UNROLL                       \
    for (int i = 0; i < ATTENTION_PANEL_WIDTH; i++)
// NOLINTEND(bugprone-macro-parentheses)

enum { ATTENTION_PANEL = ATTENTION_PANEL_WIDTH * LANES };

// One number for each row of a panel.
typedef VFloat AttentionLine[ATTENTION_PANEL_WIDTH];

typedef struct {
    int64_t row, rows;      // within the item
    AttentionLine *queries; // a line for each column
    AttentionLine *sums;    // likewise
    VFloat *maxima, *totals;
} AttentionPanel;

KERNEL_INLINE AttentionPanel attention_panel(const AttentionTiling *tiling,
                                             const AttentionItem *item, int64_t row) {
    const AttentionScratch *starts = &tiling->scratch;
    return (AttentionPanel){
        .row = row,
        .rows = lesser(item->rows - row, ATTENTION_PANEL),
        .queries = (AttentionLine *)(item->scratch + starts->queries + row * tiling->key_pitch),
        .sums = (AttentionLine *)(item->scratch + starts->sums + row * tiling->sum_pitch),
        .maxima = (VFloat *)(item->scratch + starts->maxima + row),
        .totals = (VFloat *)(item->scratch + starts->totals + row)};
}

// Interleaves within each four lanes, which is one instruction on every target.
#define ATTENTION_ZIP(lane, half) ((lane) / 4 * 4 + (lane) % 4 / 2 + (lane) % 2 * LANES + (half)*2)

// Four consecutive floats from each of the rows 0, 4, 8 and so on.
KERNEL_INLINE VFloat attention_load_quads(const float *from, int64_t pitch) {
    typedef float Quad __attribute__((vector_size(16)));
#if LANES == 16
    VFloat all;
    __asm__("vbroadcastf32x4 %1, %0" : "=v"(all) : "m"(*(const Quad *)from));
    __asm__("vinsertf32x4 $1, %1, %0, %0" : "+v"(all) : "m"(*(const Quad *)(from + 4 * pitch)));
    __asm__("vinsertf32x4 $2, %1, %0, %0" : "+v"(all) : "m"(*(const Quad *)(from + 8 * pitch)));
    __asm__("vinsertf32x4 $3, %1, %0, %0" : "+v"(all) : "m"(*(const Quad *)(from + 12 * pitch)));
    return all;
#elif LANES == 8
    VFloat both;
    __asm__("vinsertf128 $1, %2, %t1, %0"
            : "=x"(both)
            : "x"(*(const Quad *)from), "m"(*(const Quad *)(from + 4 * pitch)));
    return both;
#else
    (void)pitch;
    return *(const Quad *)from;
#endif
}

// Whole vectors of `rows`, and fours of `columns`.
KERNEL_OUTLINE void attention_transpose(float *to, int64_t to_pitch, const float *from,
                                        int64_t from_pitch, int64_t rows, int64_t columns) {
    for (int64_t row = 0; row < rows; row += LANES) {
        for (int64_t column = 0; column < columns; column += 4) {
            VFloat lines[3][4];
            UNROLL
            for (int i = 0; i < 4; i++)
                lines[0][i] =
                    attention_load_quads(from + (row + i) * from_pitch + column, from_pitch);
            UNROLL
            for (int64_t i = 0; i < 4; i++) {
                VFloat a = lines[i / 2][i % 2], b = lines[i / 2][i % 2 + 2];
                lines[i / 2 + 1][i % 2 * 2] = SHUFFLE(a, b, EACH_LANE(ATTENTION_ZIP, 0));
                lines[i / 2 + 1][i % 2 * 2 + 1] = SHUFFLE(a, b, EACH_LANE(ATTENTION_ZIP, 1));
            }
            UNROLL
            for (int i = 0; i < 4; i++)
                *(VFloat *)(to + (column + i) * to_pitch + row) = lines[2][i];
        }
    }
}

// The lanes beyond the panel's rows become 0.
KERNEL_INLINE void attention_unstage(const AttentionTiling *tiling, const AttentionItem *item,
                                     int64_t rows, int64_t columns, AttentionLine *to) {
    float *stage = item->scratch + tiling->scratch.stage;
    attention_fill(stage + rows * tiling->stage_pitch,
                   (ATTENTION_PANEL - rows) * tiling->stage_pitch, 0);
    attention_transpose((float *)to, ATTENTION_PANEL, stage, tiling->stage_pitch, ATTENTION_PANEL,
                        columns);
}

KERNEL_INLINE void attention_panel_start(const AttentionTiling *tiling, const AttentionItem *item,
                                         AttentionPanel panel) {
    float *stage = item->scratch + tiling->scratch.stage;
    for (int64_t i = 0; i < panel.rows; i++)
        attention_load_query(tiling, item, panel.row + i, stage + i * tiling->stage_pitch);
    attention_unstage(tiling, item, panel.rows, tiling->depth, panel.queries);

    attention_fill((float *)panel.sums, tiling->sum_pitch * ATTENTION_PANEL, 0);
    attention_fill((float *)panel.maxima, ATTENTION_PANEL, ATTENTION_HIDDEN);
    attention_fill((float *)panel.totals, ATTENTION_PANEL, 0);
}

// Starts the scores at the bias on the stage.
KERNEL_INLINE void attention_panel_bias(const AttentionTiling *tiling, const AttentionItem *item,
                                        AttentionPanel panel, int64_t keys, AttentionLine *scores) {
    const float *stage = item->scratch + tiling->scratch.stage;
    if (tiling->rows_share_bias) {
        for (int64_t key = 0; key < keys; key++)
            attention_fill((float *)scores[key], ATTENTION_PANEL, stage[key]);
    } else {
        attention_unstage(tiling, item, panel.rows, keys, scores);
    }
    attention_fill((float *)(scores + keys), (int64_t)ATTENTION_TILE_ROWS * ATTENTION_PANEL, 0);
}

// Both products: row i of `to` gets the sum of `steps` lines, each times a number of row i of
// `left`.
typedef struct {
    const float *left;
    int64_t row_stride, step_stride; // of `left`
    AttentionLine *lines;
    int64_t steps;
    AttentionLine *to;
    int adds;            // to what `to` held, or else replaces that
    const VFloat *decay; // multiplies what it held
    int is_narrow;       // only the first vector of a line counts
    AttentionFetch *fetch;
} AttentionProduct;

KERNEL_INLINE void attention_tile(AttentionProduct product, int64_t first, int rows, int width) {
    MicroTile tile = {.rows = rows, .width = width};
    const float *left = product.left + first * product.row_stride;
    MicroSums sums;
    micro_clear(tile, sums);
    for (int64_t step = 0; step < product.steps; step++) {
        MicroOperands operands;
        micro_set_rows(tile, &operands, left, product.row_stride, 0);
        micro_step(tile, sums, operands.rows, 0, product.lines[step]);
        left += product.step_stride;
        __asm__("" : "+r"(left)); // or gcc gives each row an index of its own
    }

    // A branch here would make gcc spill the sums in the loop above.
    static const AttentionLine zeros[ATTENTION_TILE_ROWS];
    const VFloat *from = product.adds ? product.to[first] : zeros[0];
    __asm__("" : "+r"(from));
    UNROLL
    for (int row = 0; row < rows; row++) {
        ATTENTION_EACH_VECTOR (i)
            product.to[first + row][i] =
                *from++ * product.decay[i] + (i < width ? sums[row][i] : vector_of(0));
    }
}

// The last tile may overhang. Short tiles end the rows where they overhang less.
KERNEL_INLINE void attention_multiply(const AttentionTiling *tiling, AttentionProduct product,
                                      int64_t rows) {
    if (product.is_narrow) {
        for (int64_t row = 0; row < rows; row += ATTENTION_TILE_ROWS)
            attention_tile(product, row, ATTENTION_TILE_ROWS, 1);
        return;
    }

    int64_t rest = rows % ATTENTION_TILE_ROWS, tall = rows, row = 0;
    if (rest > 0 && rest <= 2 * ATTENTION_SHORT_ROWS - ATTENTION_TILE_ROWS)
        tall -= rest + ATTENTION_TILE_ROWS;
    else if (rest <= ATTENTION_SHORT_ROWS)
        tall -= rest;

    for (; row < tall; row += ATTENTION_TILE_ROWS) {
        if (tiling->fetch_pace > 0 && product.fetch->done < product.fetch->count)
            attention_fetch(tiling, product.fetch);
        attention_tile(product, row, ATTENTION_TILE_ROWS, ATTENTION_PANEL_WIDTH);
    }
    for (; row < rows; row += ATTENTION_SHORT_ROWS)
        attention_tile(product, row, ATTENTION_SHORT_ROWS, ATTENTION_PANEL_WIDTH);
}

// Only a head's last panel can be, so most static kernels need no code for that.
KERNEL_INLINE int attention_is_narrow(const AttentionTiling *tiling, int64_t rows) {
    return (tiling->rows - 1) % ATTENTION_PANEL < LANES && rows <= LANES;
}

KERNEL_OUTLINE void attention_panel_scores(const AttentionTiling *tiling, int64_t rows,
                                           const float *keys, int64_t count, AttentionLine *queries,
                                           AttentionLine *scores, int is_biased,
                                           AttentionFetch *fetch) {
    AttentionLine ones = {vector_of(1), vector_of(1)};
    attention_multiply(tiling,
                       (AttentionProduct){.left = keys,
                                          .row_stride = tiling->key_pitch,
                                          .step_stride = 1,
                                          .lines = queries,
                                          .steps = tiling->depth,
                                          .to = scores,
                                          .adds = is_biased,
                                          .decay = ones,
                                          .is_narrow = attention_is_narrow(tiling, rows),
                                          .fetch = fetch},
                       count);
}

// Hides what is outside each row's band. Only keys at the band's edges are touched.
KERNEL_INLINE void attention_panel_band(const AttentionTiling *tiling, const AttentionItem *item,
                                        AttentionPanel panel, AttentionKeys keys,
                                        AttentionLine *scores) {
    int64_t last_row = panel.row + panel.rows - 1;
    int64_t inner = attention_position(tiling, item, last_row) - tiling->before - keys.first;
    int64_t outer = attention_position(tiling, item, panel.row) + tiling->after + 1 - keys.first;
    for (int64_t key = 0; key < keys.count; key++) {
        if (key >= inner)
            key = greater(key, outer);
        if (key >= keys.count)
            break;

        // The rows that see this key, counted from the panel's first.
        int64_t base = item->first_row + panel.row, at = keys.first + key;
        int32_t start = (int32_t)((at - tiling->after) * tiling->group - base);
        int32_t end = (int32_t)((at + tiling->before + 1) * tiling->group - base);
        ATTENTION_EACH_VECTOR (i) {
            VInt row = vector_lane_numbers() + i * LANES;
            scores[key][i] = vector_select((row >= start) & (row < end), scores[key][i],
                                           vector_of(ATTENTION_HIDDEN));
        }
    }
}

// Turns scores into weights. `decay` is what the earlier weights must be multiplied by.
KERNEL_INLINE void attention_panel_softmax(AttentionPanel panel, AttentionLine *scores,
                                           int64_t keys, AttentionLine decay) {
    AttentionLine largest, reference, total;
    ATTENTION_EACH_VECTOR (i)
        largest[i] = panel.maxima[i];
    for (int64_t key = 0; key < keys; key++) {
        ATTENTION_EACH_VECTOR (i)
            largest[i] = vector_max(largest[i], scores[key][i]);
    }

    ATTENTION_EACH_VECTOR (i) {
        reference[i] = attention_reference(largest[i]);
        decay[i] = vector_exp_negative(panel.maxima[i] - reference[i]);
        panel.maxima[i] = largest[i];
        total[i] = vector_of(0);
    }
    for (int64_t key = 0; key < keys; key++) {
        ATTENTION_EACH_VECTOR (i) {
            scores[key][i] = vector_exp_negative(scores[key][i] - reference[i]);
            total[i] += scores[key][i];
        }
    }
    ATTENTION_EACH_VECTOR (i)
        panel.totals[i] = panel.totals[i] * decay[i] + total[i];
}

KERNEL_OUTLINE void attention_panel_sums(const AttentionTiling *tiling, int64_t rows,
                                         const float *values, int64_t keys, AttentionLine *weights,
                                         const AttentionLine decay, AttentionLine *to,
                                         AttentionFetch *fetch) {
    attention_multiply(tiling,
                       (AttentionProduct){.left = values,
                                          .row_stride = 1,
                                          .step_stride = tiling->value_pitch,
                                          .lines = weights,
                                          .steps = keys,
                                          .to = to,
                                          .adds = 1,
                                          .decay = decay,
                                          .is_narrow = attention_is_narrow(tiling, rows),
                                          .fetch = fetch},
                       tiling->value_depth);
}

KERNEL_INLINE void attention_panel_finish(const AttentionTiling *tiling, const AttentionItem *item,
                                          AttentionPanel panel) {
    float *stage = item->scratch + tiling->scratch.stage;
    attention_transpose(stage, tiling->stage_pitch, (const float *)panel.sums, ATTENTION_PANEL,
                        tiling->value_depth, panel.rows);
    for (int64_t i = 0; i < panel.rows; i++)
        attention_store(tiling, item, panel.row + i, stage + i * tiling->stage_pitch,
                        ((const float *)panel.maxima)[i], ((const float *)panel.totals)[i]);
}

// The block is copied once for all panels, and only if one of them sees it. The copy also spares
// the cache the long strides of a product's result.
KERNEL_INLINE void attention_panels_block(const AttentionTiling *tiling, const AttentionItem *item,
                                          AttentionKeys block) {
    float *keys = item->scratch + tiling->scratch.keys;
    AttentionLine *scores = (AttentionLine *)(item->scratch + tiling->scratch.scores);
    AttentionFetch fetch = attention_fetch_after(tiling, item, block);
    int is_loaded = 0;
    for (int64_t row = 0; row < item->rows; row += ATTENTION_PANEL) {
        AttentionPanel panel = attention_panel(tiling, item, row);
        AttentionKeys seen = attention_band(tiling, item, row, panel.rows, block.first);
        int is_biased = attention_has_bias(tiling) &&
                        attention_stage_bias(tiling, item, row, panel.rows, &seen);
        if (seen.count == 0)
            continue;
        if (is_biased)
            attention_panel_bias(tiling, item, panel, seen.count, scores);
        if (!is_loaded) {
            attention_load_keys(tiling, item, block);
            attention_fill(keys + block.count * tiling->key_pitch,
                           ATTENTION_TILE_ROWS * tiling->key_pitch, 0);
            is_loaded = 1;
        }

        AttentionLine decay;
        attention_panel_scores(tiling, panel.rows, keys, seen.count, panel.queries, scores,
                               is_biased, &fetch);
        attention_panel_band(tiling, item, panel, seen, scores);
        attention_panel_softmax(panel, scores, seen.count, decay);
        attention_panel_sums(tiling, panel.rows, item->scratch + tiling->scratch.values, seen.count,
                             scores, decay, panel.sums, &fetch);
    }
}

KERNEL_INLINE void attention_panels(const AttentionTiling *tiling, const AttentionItem *item) {
    for (int64_t row = 0; row < item->rows; row += ATTENTION_PANEL)
        attention_panel_start(tiling, item, attention_panel(tiling, item, row));
    for (int64_t first = 0; first < tiling->keys; first += tiling->block_keys) {
        AttentionKeys block = attention_band(tiling, item, 0, item->rows, first);
        if (block.count > 0)
            attention_panels_block(tiling, item, block);
    }
    for (int64_t row = 0; row < item->rows; row += ATTENTION_PANEL)
        attention_panel_finish(tiling, item, attention_panel(tiling, item, row));
}
