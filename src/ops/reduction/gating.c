// The router of a mixture of experts.
//
// The knob "radix_sort" chooses between sorting the whole row and searching it k times.
#include "kernels/gating/tiling.h"
#include "ops/attribute.h"
#include "ops/axes.h"
#include "ops/operators.h"

#include <inttypes.h>

enum { MOST_EXPERTS = 1 << 30 };

typedef struct {
    View x, finished, y, choices, probabilities;
} Gating;

static bool read_views(Lowering *lowering, Gating *gating, bool wants_probabilities) {
    return view_input(lowering, 0, VIEW_FLOATS, &gating->x) &&
           view_input(lowering, 1, VIEW_OPTIONAL, &gating->finished) &&
           view_output(lowering, 0, VIEW_FLOATS, &gating->y) &&
           view_output(lowering, 1, VIEW_REQUIRED, &gating->choices) &&
           view_expect_dtype(lowering, &gating->choices, DTYPE_INT32) &&
           (!wants_probabilities ||
            (view_output(lowering, 2, VIEW_FLOATS, &gating->probabilities) &&
             view_expect_shape(lowering, &gating->probabilities, view_shape(&gating->x))));
}

static bool check_shapes(Lowering *lowering, const Gating *gating, int64_t k) {
    View chosen = gating->x;
    int64_t experts = axes_take(&chosen, chosen.rank - 1).extent;
    if (k < 1 || k > experts)
        return lowering_invalid(lowering, "k is %" PRId64 ", but %s has %" PRId64 " experts", k,
                                chosen.label, experts);
    if (experts > MOST_EXPERTS)
        return lowering_unsupported(lowering, "there are more than 2^30 experts");
    if (gating->finished.tensor &&
        (!view_expect_dtype(lowering, &gating->finished, DTYPE_BOOL) ||
         !view_expect_shape(lowering, &gating->finished, view_shape(&chosen))))
        return false;
    axes_append(&chosen, k, 0);
    return view_expect_shape(lowering, &gating->y, view_shape(&chosen)) &&
           view_expect_shape(lowering, &gating->choices, view_shape(&chosen));
}

static GatingOperand take_row(View *view) {
    int64_t stride = axes_take(view, view->rank - 1).stride;
    return (GatingOperand){operand_of(view), stride};
}

// By rough counts of cycles.
static void choose_sorting(Lowering *lowering, GatingTiling *tiling, Dtype dtype) {
    tiling->lowest_bit = dtype == DTYPE_BFLOAT16 ? 16 : dtype == DTYPE_FLOAT16 ? 8 : 0;
    int64_t search = tiling->k * (3 * tiling->capacity / lowering->target->lanes + 30);
    int64_t radix = (32 - tiling->lowest_bit) / 8 * (6 * tiling->experts + 400);
    tiling->sorts =
        lowering_choose(lowering, "radix_sort", radix < search, GATING_BY_SEARCH, GATING_BY_RADIX);
    lowering_define(lowering, "GATING_SORTS", tiling->sorts);
}

static void add_part(Lowering *lowering, Gating *gating, GatingTiling tiling) {
    View *x = &gating->x;
    lowering->operations = 24 * (double)view_element_count(x);
    tiling.experts = x->rank > 0 ? x->shape[x->rank - 1] : 1;
    tiling.capacity = round_up(tiling.experts, lowering->target->lanes);
    tiling.x = take_row(x);
    tiling.finished.row = operand_of(&gating->finished);
    tiling.y = take_row(&gating->y);
    tiling.choices = take_row(&gating->choices);
    tiling.probabilities = take_row(&gating->probabilities);
    tiling.nest = nest_of(x);
    tiling.rows = view_element_count(x);
    choose_sorting(lowering, &tiling, x->dtype);
    int64_t scratch_size = GATING_ARRAYS * tiling.capacity * (int64_t)sizeof(float);
    tiling.rows_per_block = lowering_items_per_block(lowering, tiling.rows, scratch_size);
    lowering_add_part(lowering, "gating", &tiling, sizeof tiling,
                      divide_up(tiling.rows, tiling.rows_per_block), scratch_size);
}

static bool lower_top_k_softmax(Lowering *lowering) {
    Gating gating = {0};
    GatingTiling tiling = {0};
    bool wants_probabilities = false;
    if (!attribute_require(lowering, "k") || !attribute_integer(lowering, "k", &tiling.k) ||
        !attribute_integer(lowering, "renorm", &tiling.renormalises) ||
        !attribute_bool(lowering, "output_softmax_result_flag", &wants_probabilities))
        return false;
    if (tiling.renormalises != 0 && tiling.renormalises != 1)
        return lowering_invalid(lowering, "renorm is %" PRId64 ", not 0 or 1", tiling.renormalises);
    if (!read_views(lowering, &gating, wants_probabilities && !tiling.renormalises) ||
        !check_shapes(lowering, &gating, tiling.k))
        return false;
    add_part(lowering, &gating, tiling);
    return true;
}

const Operator gating_operators[] = {
    {"MoeGatingTopKSoftmaxV2", lower_top_k_softmax, "k renorm output_softmax_result_flag"},
    {0},
};
