#include "ops/product/plan/plan.h"

#include "ops/expression/epilogue.h"
#include "ops/product/plan/methods.h"

enum { MOST_BLOCKS = 4096 };

static void factor_orient(ProductFactor *factor, int64_t lines) {
    if (!factor->strip)
        factor->along_depth = factor->depth_stride == 1 || factor->line_stride != 1 || lines == 1;
}

static void plan_blocks(ProductPlan *plan) {
    ProductTiling *tiling = &plan->tiling;
    tiling->item_rows = MIN(tiling->item_rows, tiling->rows);
    tiling->item_columns = MIN(tiling->item_columns, tiling->columns);
    tiling->items = product_item_count(plan);
    int64_t depth = MIN(MAX(tiling->depth, 1), BLOCK_WORK);
    int64_t work = (tiling->item_rows + LOADING_ROWS) * tiling->item_columns * depth;
    tiling->items_per_block =
        MIN(tiling->items, MAX(BLOCK_WORK / work, divide_up(tiling->items, MOST_BLOCKS)));
}

// Returns its size in bytes.
static int64_t plan_scratch(ProductPlan *plan) {
    ProductTiling *tiling = &plan->tiling;
    bool packs = tiling->method == PRODUCT_PACKED;
    int64_t columns = round_up(tiling->item_columns + PRODUCT_WIDEST_TILE, LINE_WORDS);
    tiling->left_stride = odd_lines(tiling->pass_steps);
    tiling->sums_stride = odd_lines(columns);
    tiling->right_start = (tiling->group_rows + LINE_WORDS) * tiling->left_stride;
    tiling->sums_start = tiling->right_start + (packs ? (tiling->pass_steps + 1) * columns : 0);
    if (tiling->method == PRODUCT_PANELS && tiling->right.operand.element != ELEMENT_FLOAT)
        tiling->sums_start += (int64_t)MICRO_CHAIN * PRODUCT_WIDEST_TILE;
    if (tiling->method == PRODUCT_PAIRS) { // each line also has three words of records
        tiling->right_start += round_up(3 * (tiling->item_rows + PRODUCT_TALLEST_TILE), LINE_WORDS);
        tiling->sums_start = tiling->right_start + tiling->pass_steps * PRODUCT_WIDEST_TILE +
                             3 * tiling->sums_stride;
    }
    int64_t rows = plan->steps > tiling->pass_steps ? tiling->item_rows : tiling->group_rows;
    return 4 * (tiling->sums_start + (rows + PRODUCT_TALLEST_TILE) * tiling->sums_stride);
}

// Whether any vector of the factor is strided or partial, when its lines are read in `unit`s.
static bool factor_gathers(const ProductPlan *plan, const ProductFactor *factor, int64_t lines,
                           int64_t unit) {
    bool doubles = plan->integer || plan->tiling.method == PRODUCT_DOTS;
    int64_t stride = factor->along_depth ? factor->depth_stride : factor->line_stride;
    return (stride != 1 && !factor->strip) ||
           plan->tiling.depth % (plan->lanes * (doubles ? 2 : 1)) != 0 || lines % unit != 0;
}

static int64_t plan_features(const ProductPlan *plan) {
    const ProductTiling *tiling = &plan->tiling;
    const ProductFactor *left = &tiling->left, *right = &tiling->right;
    int64_t features = (left->along_depth ? PRODUCT_LEFT_COPY : PRODUCT_LEFT_TRANSPOSE) |
                       (right->along_depth ? PRODUCT_RIGHT_TRANSPOSE : PRODUCT_RIGHT_COPY) |
                       (plan->integer ? 0 : PRODUCT_FLOATS) | plan->features;
    if (plan->matrices > 1)
        features |= PRODUCT_BATCH;
    if (factor_gathers(plan, left, tiling->rows, left->along_depth ? 1 : plan->lanes))
        features |= PRODUCT_LEFT_GATHER;
    if (factor_gathers(plan, right, tiling->columns,
                       tiling->method == PRODUCT_DOTS ? 1 : plan->tile_columns))
        features |= PRODUCT_RIGHT_GATHER;
    if (tiling->result.column_stride != 1 || tiling->columns % plan->lanes != 0)
        features |= PRODUCT_RESULT_SCATTER;
    if (left->strip || right->strip)
        features |= PRODUCT_FACTOR_STRIPS;
    if (tiling->result_strip)
        features |= PRODUCT_RESULT_STRIPS | PRODUCT_RESULT_SCATTER;
    return features;
}

static void plan_define(const ProductPlan *plan) {
    Lowering *lowering = plan->lowering;
    lowering_define(lowering, "PRODUCT_METHOD", plan->tiling.method);
    lowering_define(lowering, "PRODUCT_FEATURES", plan_features(plan));
    lowering_define(lowering, "PRODUCT_TILE_ROWS", plan->tile_rows);
    lowering_define(lowering, "PRODUCT_TILE_WIDTH", plan->tile_width);
    if (product_has_epilogue(&plan->tiling)) {
        // Runs end with an item, a strip or the row, so these share any power of two that they do.
        const ProductTiling *tiling = &plan->tiling;
        int64_t ends = tiling->columns | tiling->item_columns | tiling->result_strip;
        epilogue_define(lowering, &tiling->epilogue, ends & -ends);
    }

    // Unrolling gains a few percent, which only a long product repays in time to compile.
    bool unrolls =
        plan->tiling.method == PRODUCT_PACKED && !plan->integer && lowering->operations >= 1e9;
    if (plan->tiling.method == PRODUCT_PANELS)
        unrolls = plan->tiling.rows > 16 && lowering->operations >= 1e8;
    lowering_define(lowering, "MICRO_UNROLL",
                    lowering_choose(lowering, "unroll", unrolls ? 4 : 1, 1, 2, 4, 8));
}

void product_plan(Lowering *lowering, ProductTiling tiling, int64_t matrices) {
    factor_orient(&tiling.left, tiling.rows);
    factor_orient(&tiling.right, tiling.columns);
    bool integer = tiling.left.operand.element == ELEMENT_INT8;
    ProductPlan plan = {.lowering = lowering,
                        .tiling = tiling,
                        .matrices = matrices,
                        .lanes = lowering->target->lanes,
                        .integer = integer,
                        .steps = divide_up(tiling.depth, integer ? 2 : 1)};
    if (product_takes_pairs(&plan)) {
        product_plan_pairs(&plan);
    } else if (tiling.method == PRODUCT_PANELS) {
        product_plan_panels(&plan);
    } else {
        product_choose_method(&plan);
        product_choose_tile(&plan);
        if (plan.tiling.method == PRODUCT_PACKED)
            product_plan_packed(&plan);
        else
            product_plan_skinny(&plan);
    }
    plan_blocks(&plan);
    int64_t scratch_size = plan_scratch(&plan);
    plan_define(&plan);
    lowering_add_part(lowering, "product", &plan.tiling, sizeof plan.tiling,
                      divide_up(plan.tiling.items, plan.tiling.items_per_block), scratch_size);
}
