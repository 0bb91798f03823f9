// CANN's two prototypes of fused attention, for training and for inference.
#include "ops/operators.h"

#include "kernels/attention/tiling.h"
#include "ops/attention/plan.h"
#include "ops/attribute.h"
#include "ops/axes.h"

#include <inttypes.h>
#include <string.h>

enum { QUERY, KEY, VALUE, SHIFT };

// Values of sparse_mode.
enum {
    SPARSE_DEFAULT,      // a mask, within a band from the top left corner
    SPARSE_WHOLE_MASK,   // a mask alone
    SPARSE_CAUSAL_LEFT,  // the first query sees the first key
    SPARSE_CAUSAL_RIGHT, // the last query sees the last key
    SPARSE_BAND,         // from the bottom right corner
};

enum { TRIANGLE_SIDE = 2048 }; // of the fixed mask that CANN takes with the last three

// Values of FlashAttentionScore's pse_type.
enum { SHIFT_AFTER_SCALE, SHIFT_BEFORE_SCALE };

// What the prototypes spell differently.
typedef struct {
    const char *heads, *scale, *before, *after; // names of attributes
    size_t mask, result;                        // slots
} Prototype;

static const Prototype training = {"head_num", "scale_value", "pre_tockens", "next_tockens", 6, 3};
static const Prototype inference = {"num_heads", "scale", "pre_tokens", "next_tokens", 4, 0};

static bool expect_default(Lowering *lowering, const char *name, int64_t usual) {
    int64_t value = usual;
    if (!attribute_integer(lowering, name, &value))
        return false;
    return value == usual ||
           lowering_unsupported(lowering, "%s is %" PRId64 ", not %" PRId64, name, value, usual);
}

static bool expect_no_other_inputs(Lowering *lowering, const Prototype *prototype) {
    for (size_t slot = 0; slot < lowering->call->input_count; slot++) {
        size_t members = view_member_count(lowering, slot);
        if (members > 1)
            return lowering_unsupported(lowering, "input %zu is a list of several tensors", slot);
        if (slot <= SHIFT || slot == prototype->mask)
            continue;
        if (members == 1 && lowering->call->slots[slot].tensors->present)
            return lowering_unsupported(
                lowering, "input %zu is given, but only a shift and atten_mask are supported",
                slot);
    }
    return true;
}

static bool check_layout(Lowering *lowering, const char *layout) {
    static const char *const layouts[] = {"BNSD", "BSND", "BSH", "SBH"};
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (string_equal(layout, layouts[i]))
            return true;
    return lowering_unsupported(lowering, "input_layout is not BNSD, BSND, BSH or SBH");
}

// Puts the axes in the order BNSD. H is N and D in one. If `heads` is 0, any number will do.
static bool arrange(Lowering *lowering, const char *layout, int64_t heads, View *view) {
    if (view->rank != (int)strlen(layout))
        return lowering_invalid(lowering, "%s has %d dims, but the layout is %s", view->label,
                                view->rank, layout);
    if (layout[2] == 'H') {
        Axis hidden = axes_take(view, 2);
        if (hidden.extent % heads != 0)
            return lowering_invalid(
                lowering, "%s has %" PRId64 " columns, which %" PRId64 " heads cannot share",
                view->label, hidden.extent, heads);
        axes_append(view, heads, hidden.extent / heads * hidden.stride);
        axes_append(view, hidden.extent / heads, hidden.stride);
    }
    if (layout[0] == 'S')
        axes_swap(view, 0, 1);
    if (layout[1] != 'N')
        axes_swap(view, 1, 2);

    return heads == 0 || view->shape[ATTENTION_HEAD] == heads ||
           lowering_invalid(lowering, "%s has %" PRId64 " heads, not %" PRId64, view->label,
                            view->shape[ATTENTION_HEAD], heads);
}

static bool expect_axes(Lowering *lowering, const View *view, const View *heads, int64_t positions,
                        int64_t columns) {
    int64_t shape[] = {heads->shape[ATTENTION_BATCH], heads->shape[ATTENTION_HEAD], positions,
                       columns};
    if (integers_equal(view_shape(view), (Integers){shape, ATTENTION_RANK}))
        return true;
    return lowering_invalid(lowering,
                            "%s should have the shape [%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64
                            "], as BNSD",
                            view->label, shape[0], shape[1], positions, columns);
}

static bool check_shapes(Lowering *lowering, const Attention *attention) {
    const View *query = &attention->query, *key = &attention->key, *value = &attention->value;
    int64_t heads = query->shape[ATTENTION_HEAD], key_heads = key->shape[ATTENTION_HEAD];
    if (key_heads == 0 || heads % key_heads != 0)
        return lowering_invalid(lowering, "%" PRId64 " heads cannot share %" PRId64 " key heads",
                                heads, key_heads);

    View shared = *query;
    shared.shape[ATTENTION_HEAD] = key_heads;
    int64_t keys = key->shape[ATTENTION_POSITION], columns = value->shape[ATTENTION_COLUMN];
    return expect_axes(lowering, key, &shared, keys, query->shape[ATTENTION_COLUMN]) &&
           expect_axes(lowering, value, &shared, keys, columns) &&
           expect_axes(lowering, &attention->result, query, query->shape[ATTENTION_POSITION],
                       columns);
}

// If `key_heads` is 0, the key's shape tells.
static bool read_heads(Lowering *lowering, const Prototype *prototype, int64_t key_heads,
                       Attention *attention) {
    const char *layout = "BSH";
    int64_t heads = 0;
    if (!attribute_require(lowering, prototype->heads) ||
        !attribute_integer(lowering, prototype->heads, &heads) ||
        !attribute_string(lowering, "input_layout", &layout) || !check_layout(lowering, layout))
        return false;
    if (heads < 1 || key_heads < 0)
        return lowering_invalid(lowering, "a number of heads is not positive");

    View *query = &attention->query, *key = &attention->key, *value = &attention->value;
    View *result = &attention->result;
    if (!view_input(lowering, QUERY, VIEW_FLOATS, query) ||
        !view_input(lowering, KEY, VIEW_FLOATS, key) ||
        !view_input(lowering, VALUE, VIEW_FLOATS, value) ||
        !view_output(lowering, prototype->result, VIEW_FLOATS, result))
        return false;
    if (!view_expect_dtype(lowering, key, query->dtype) ||
        !view_expect_dtype(lowering, value, query->dtype) ||
        !view_expect_dtype(lowering, result, query->dtype) ||
        !arrange(lowering, layout, heads, query))
        return false;

    if (key_heads == 0 && layout[2] == 'H') {
        int64_t columns = key->rank == 3 ? key->shape[2] : 0; // any other rank is refused below
        key_heads = MAX(columns / MAX(query->shape[ATTENTION_COLUMN], 1), 1);
    }
    return arrange(lowering, layout, key_heads, key) &&
           arrange(lowering, layout, key->shape[ATTENTION_HEAD] ? key->shape[ATTENTION_HEAD] : 1,
                   value) &&
           arrange(lowering, layout, heads, result) && check_shapes(lowering, attention);
}

static bool broadcast_to_scores(Lowering *lowering, const Attention *attention, View *view) {
    View scores = attention->query;
    scores.shape[ATTENTION_COLUMN] = attention->key.shape[ATTENTION_POSITION];
    return !view->tensor || view_broadcast(lowering, view, view_shape(&scores));
}

static bool read_mask(Lowering *lowering, size_t slot, int64_t mode, Attention *attention) {
    View *mask = &attention->mask;
    if (!view_input(lowering, slot, VIEW_OPTIONAL, mask))
        return false;
    if (!mask->tensor)
        return true;
    if (mask->dtype != DTYPE_BOOL && mask->dtype != DTYPE_UINT8 && mask->dtype != DTYPE_INT8)
        return lowering_unsupported(lowering, "atten_mask is %s, not bool, uint8 or int8",
                                    dtype_name(mask->dtype));

    if (mode >= SPARSE_CAUSAL_LEFT) {
        int64_t side = TRIANGLE_SIDE;
        if (view_element_count(mask) != side * side || mask->shape[mask->rank - 1] != side)
            return lowering_invalid(
                lowering, "with sparse_mode %" PRId64 ", atten_mask is absent or 2048 by 2048",
                mode);
        *mask = (View){.argument = -1};
        return true;
    }

    // Three dims are a batch, queries and keys.
    if (mask->rank == 3) {
        axes_append(mask, 1, 0);
        axes_swap(mask, 2, 3);
        axes_swap(mask, 1, 2);
    }
    return broadcast_to_scores(lowering, attention, mask);
}

static bool read_band(Lowering *lowering, const Prototype *prototype, int64_t mode,
                      Attention *attention) {
    int64_t before = INT32_MAX, after = INT32_MAX;
    if (!attribute_integer(lowering, prototype->before, &before) ||
        !attribute_integer(lowering, prototype->after, &after))
        return false;
    if (mode != SPARSE_BAND && !(mode == SPARSE_DEFAULT && attention->mask.tensor)) {
        before = INT32_MAX;
        after = mode >= SPARSE_CAUSAL_LEFT ? 0 : INT32_MAX;
    }

    int64_t diagonal = 0;
    if (mode >= SPARSE_CAUSAL_RIGHT)
        diagonal =
            attention->key.shape[ATTENTION_POSITION] - attention->query.shape[ATTENTION_POSITION];
    attention->before = MAX(MIN(before, INT32_MAX), INT32_MIN) - diagonal;
    attention->after = MAX(MIN(after, INT32_MAX), INT32_MIN) + diagonal;
    return true;
}

static bool read_common(Lowering *lowering, const Prototype *prototype, int64_t key_heads,
                        Attention *attention) {
    int64_t mode = SPARSE_DEFAULT, precision = 0;
    *attention = (Attention){.scale = 1, .shift_scale = 1};
    attention->maximum = attention->total = attention->log_total = (View){.argument = -1};
    // Every value of inner_precise allows float sums and zeros for a hidden row.
    if (!attribute_real(lowering, prototype->scale, &attention->scale) ||
        !attribute_integer(lowering, "sparse_mode", &mode) ||
        !attribute_integer(lowering, "inner_precise", &precision))
        return false;
    if (mode < SPARSE_DEFAULT || mode > SPARSE_BAND)
        return lowering_unsupported(lowering, "sparse_mode is %" PRId64 ", not 0 to 4", mode);

    return expect_no_other_inputs(lowering, prototype) &&
           read_heads(lowering, prototype, key_heads, attention) &&
           view_input(lowering, SHIFT, VIEW_OPTIONAL | VIEW_FLOATS, &attention->shift) &&
           broadcast_to_scores(lowering, attention, &attention->shift) &&
           read_mask(lowering, prototype->mask, mode, attention) &&
           read_band(lowering, prototype, mode, attention);
}

static bool read_statistic(Lowering *lowering, size_t slot, int flags, const View *query,
                           int64_t copies, View *view) {
    if (!view_output(lowering, slot, flags, view))
        return false;
    return !view->tensor ||
           (view_expect_dtype(lowering, view, DTYPE_FLOAT) &&
            expect_axes(lowering, view, query, query->shape[ATTENTION_POSITION], copies));
}

static bool lower_training(Lowering *lowering) {
    Attention attention;
    double keep = 1;
    int64_t shift_type = SHIFT_BEFORE_SCALE;
    View weights;
    if (!attribute_require(lowering, "input_layout") ||
        !attribute_real(lowering, "keep_prob", &keep) ||
        !attribute_integer(lowering, "pse_type", &shift_type) ||
        !view_output(lowering, 2, VIEW_OPTIONAL, &weights))
        return false;
    if (keep != 1)
        return lowering_unsupported(lowering, "keep_prob is %g, but there is no dropout", keep);
    if (shift_type != SHIFT_AFTER_SCALE && shift_type != SHIFT_BEFORE_SCALE)
        return lowering_unsupported(lowering, "pse_type is %" PRId64 ", not 0 or 1", shift_type);
    if (weights.tensor && view_element_count(&weights) > 0)
        return lowering_unsupported(lowering, "softmax_out is not empty, but no scores are stored");

    const View *query = &attention.query;
    if (!read_common(lowering, &training, 0, &attention) ||
        !read_statistic(lowering, 0, VIEW_OPTIONAL, query, ATTENTION_COPIES, &attention.maximum) ||
        !read_statistic(lowering, 1, VIEW_OPTIONAL, query, ATTENTION_COPIES, &attention.total))
        return false;
    if (shift_type == SHIFT_BEFORE_SCALE)
        attention.shift_scale = attention.scale;
    return attention_plan(lowering, &attention);
}

static bool lower_inference(Lowering *lowering) {
    static const char *const unused[] = {
        "block_size",       "antiquant_mode", "key_antiquant_mode", "value_antiquant_mode",
        "query_quant_mode", "pse_type",       "out_dtype"};
    for (size_t i = 0; i < COUNT_OF(unused); i++)
        if (!expect_default(lowering, unused[i], 0))
            return false;

    Attention attention;
    int64_t key_heads = 0;
    bool wants_log = false;
    if (!attribute_integer(lowering, "num_key_value_heads", &key_heads) ||
        !attribute_bool(lowering, "softmax_lse_flag", &wants_log) ||
        !read_common(lowering, &inference, key_heads, &attention) ||
        !attribute_bool(lowering, "plain_softmax", &attention.is_plain))
        return false;
    if (wants_log &&
        !read_statistic(lowering, 1, VIEW_REQUIRED, &attention.query, 1, &attention.log_total))
        return false;
    return attention_plan(lowering, &attention);
}

const Operator attention_operators[] = {
    {"FlashAttentionScore", lower_training,
     "scale_value keep_prob pre_tockens next_tockens head_num input_layout inner_precise "
     "sparse_mode pse_type"},
    {"FusedInferAttentionScore", lower_inference,
     "num_heads scale pre_tokens next_tokens input_layout num_key_value_heads sparse_mode "
     "inner_precise block_size antiquant_mode softmax_lse_flag key_antiquant_mode "
     "value_antiquant_mode query_quant_mode pse_type out_dtype plain_softmax"},
    {0},
};
