#include "ops/attention/plan.h"

#include "kernels/attention/tiling.h"

enum {
    LONGEST = 1 << 28,     // so that rows and the edges of bands fit in 32-bit lanes
    WIDEST_HEAD = 1 << 14, // which bounds scratch
    LINE = 16,             // floats in a cache line, and in the widest vector
    MOST_STREAMED_ROWS = 32,
    FEW_ITEMS = 8,
};

static bool is_the_same_along(const View *view, int axis) {
    return !view->tensor || view->shape[axis] == 1 || view->stride[axis] == 0;
}

static bool has_whole_vectors(const View *view, int lanes) {
    return !view->tensor ||
           (view->stride[ATTENTION_COLUMN] == 1 && view->shape[ATTENTION_COLUMN] % lanes == 0);
}

static int64_t clamp(int64_t value, int64_t least, int64_t most) {
    return MIN(MAX(value, least), most);
}

static AttentionTiling describe(const Attention *attention) {
    const View *key = &attention->key, *shift = &attention->shift, *mask = &attention->mask;
    int64_t positions = attention->query.shape[ATTENTION_POSITION];
    int64_t keys = key->shape[ATTENTION_POSITION], key_heads = key->shape[ATTENTION_HEAD];
    if (is_the_same_along(key, ATTENTION_HEAD) &&
        is_the_same_along(&attention->value, ATTENTION_HEAD))
        key_heads = 1;
    int64_t group = attention->query.shape[ATTENTION_HEAD] / key_heads;

    bool heads_share_bias = group == 1 || (is_the_same_along(shift, ATTENTION_HEAD) &&
                                           is_the_same_along(mask, ATTENTION_HEAD));
    return (AttentionTiling){.key_heads = key_heads,
                             .group = group,
                             .rows = positions * group,
                             .keys = keys,
                             .depth = key->shape[ATTENTION_COLUMN],
                             .value_depth = attention->value.shape[ATTENTION_COLUMN],
                             .scale = real_to_bits(attention->scale),
                             .shift_scale = real_to_bits(attention->shift_scale),
                             .before = clamp(attention->before, -keys, positions),
                             .after = clamp(attention->after, -positions, keys),
                             .is_plain = attention->is_plain,
                             .rows_share_bias = heads_share_bias &&
                                                is_the_same_along(shift, ATTENTION_POSITION) &&
                                                is_the_same_along(mask, ATTENTION_POSITION),
                             .query = operand_of(&attention->query),
                             .key = operand_of(key),
                             .value = operand_of(&attention->value),
                             .result = operand_of(&attention->result),
                             .shift = operand_of(shift),
                             .mask = operand_of(mask),
                             .maximum = operand_of(&attention->maximum),
                             .total = operand_of(&attention->total),
                             .log_total = operand_of(&attention->log_total)};
}

static void define_features(Lowering *lowering, const Attention *attention) {
    int64_t features = 0;
    if (attention->shift.tensor)
        features |= ATTENTION_SHIFT;
    if (attention->mask.tensor)
        features |= ATTENTION_MASK;
    if (attention->maximum.tensor || attention->total.tensor || attention->log_total.tensor)
        features |= ATTENTION_STATISTICS;

    const View *vectors[] = {&attention->query, &attention->key, &attention->value,
                             &attention->result, &attention->shift};
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        if (!has_whole_vectors(vectors[i], lowering->target->lanes))
            features |= ATTENTION_GATHERS;
    lowering_define(lowering, "ATTENTION_FEATURES", features);
}

// A panel costs the same however few of its lanes are rows.
static int64_t choose_method(Lowering *lowering, int64_t rows, int64_t panel) {
    if (rows > MOST_STREAMED_ROWS)
        return ATTENTION_PANELS;
    return lowering_choose(lowering, "method",
                           4 * rows <= 3 * panel ? ATTENTION_ROWS : ATTENTION_PANELS,
                           ATTENTION_PANELS, ATTENTION_ROWS);
}

static void plan_rows(Lowering *lowering, const Attention *attention, AttentionTiling *tiling) {
    int lanes = lowering->target->lanes;
    tiling->item_rows = tiling->rows;
    tiling->block_keys = lowering_choose(lowering, "block_keys", 48, 48, 96, 144, 240);
    // A block's first pass over its values needs all of them.
    tiling->fetch_lead = lowering_choose(lowering, "fetch_lead", 48, 16, 48, 64, 96);
    tiling->sum_pitch = round_up(tiling->value_depth, ATTENTION_WIDEST_TILE);
    tiling->value_pitch = round_up(tiling->value_depth, LINE);
    tiling->in_place = attention->key.dtype == DTYPE_FLOAT &&
                       has_whole_vectors(&attention->key, lanes) &&
                       has_whole_vectors(&attention->value, lanes);
}

// More rows share each copy of a block of keys, but leave fewer items for the threads.
static void plan_panels(Lowering *lowering, AttentionTiling *tiling, int64_t heads, int64_t panel) {
    int64_t most = 256;
    while (most > 64 && heads * divide_up(tiling->rows, most) < FEW_ITEMS)
        most /= 2;
    most = lowering_choose(lowering, "item_rows", most, 32, 64, 128, 256);
    tiling->item_rows = round_up(divide_up(tiling->rows, divide_up(tiling->rows, most)), panel);
    tiling->block_keys = lowering_choose(lowering, "block_keys", 144, 48, 96, 144, 240);
    tiling->fetch_pace = lowering_choose(lowering, "fetch_pace", 2, 0, 1, 2, 4);
    // The last tile of a value's columns may overhang.
    tiling->value_pitch = round_up(tiling->value_depth + ATTENTION_TALLEST_TILE, LINE);
    tiling->sum_pitch = tiling->value_pitch;
}

static int64_t reserve(int64_t *size, int64_t floats) {
    int64_t start = *size;
    *size += round_up(floats, LINE);
    return start;
}

// Returns its size in bytes.
static int64_t plan_scratch(AttentionTiling *tiling, int64_t panel) {
    bool streams = tiling->method == ATTENTION_ROWS;
    int64_t rows = tiling->item_rows, staged_rows = streams ? rows : panel;
    int64_t keys = tiling->block_keys + ATTENTION_TALLEST_TILE;
    int64_t copied_keys = tiling->in_place ? 0 : keys;
    tiling->key_pitch = round_up(tiling->depth, LINE);
    tiling->stage_pitch = MAX(tiling->block_keys, MAX(tiling->key_pitch, tiling->value_pitch));

    int64_t size = 0;
    AttentionScratch *starts = &tiling->scratch;
    starts->queries = reserve(&size, rows * tiling->key_pitch);
    starts->sums = reserve(&size, rows * tiling->sum_pitch);
    starts->maxima = reserve(&size, streams ? rows * LINE : rows);
    starts->totals = reserve(&size, streams ? rows * LINE : rows);
    starts->keys = reserve(&size, copied_keys * tiling->key_pitch);
    starts->values = reserve(&size, copied_keys * tiling->value_pitch);
    starts->scores = reserve(&size, keys * staged_rows);
    starts->stage = reserve(&size, staged_rows * tiling->stage_pitch);
    return size * (int64_t)sizeof(float);
}

bool attention_plan(Lowering *lowering, const Attention *attention) {
    const int64_t *shape = attention->query.shape;
    if (shape[ATTENTION_BATCH] * shape[ATTENTION_HEAD] * shape[ATTENTION_POSITION] == 0)
        return true;
    AttentionTiling tiling = describe(attention);
    if (tiling.rows > LONGEST || tiling.keys > LONGEST / tiling.group)
        return lowering_unsupported(lowering, "a group of heads has over 2^28 queries or keys");
    if (MAX(tiling.depth, tiling.value_depth) > WIDEST_HEAD)
        return lowering_unsupported(lowering, "a head has more than %d columns", WIDEST_HEAD);

    int64_t heads = shape[ATTENTION_BATCH] * tiling.key_heads;
    int64_t panel = (int64_t)ATTENTION_PANEL_WIDTH * lowering->target->lanes;
    tiling.method = choose_method(lowering, tiling.rows, panel);
    if (tiling.method == ATTENTION_ROWS)
        plan_rows(lowering, attention, &tiling);
    else
        plan_panels(lowering, &tiling, heads, panel);
    int64_t scratch_size = plan_scratch(&tiling, panel);
    lowering_define(lowering, "ATTENTION_METHOD", tiling.method);
    define_features(lowering, attention);

    int64_t head_elements = tiling.keys * (tiling.depth + tiling.value_depth);
    lowering->operations = 2 * (double)heads * (double)tiling.rows * (double)head_elements;
    tiling.items = heads * divide_up(tiling.rows, tiling.item_rows);
    // A multiply-add takes about as long as moving a byte.
    tiling.items_per_block =
        lowering_items_per_block(lowering, tiling.items, head_elements * (tiling.item_rows + 4));
    lowering_add_part(lowering, "attention", &tiling, sizeof tiling,
                      divide_up(tiling.items, tiling.items_per_block), scratch_size);
    return true;
}
