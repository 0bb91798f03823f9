// PRODUCT_PACKED: each item packs its part of the right factor into scratch.
#include "ops/product/plan/methods.h"

static void plan_packed_prefetch(ProductPlan *plan) {
    ProductTiling *tiling = &plan->tiling;
    if (tiling->left.depth_stride != 1 || !lowering_choose(plan->lowering, "prefetch", 1, 0, 1))
        return;
    int64_t bytes = tiling->pass_steps * (plan->integer ? 2 : tiling->left.operand.element_size);
    int64_t panels = divide_up(tiling->item_columns, plan->tile_columns);
    tiling->prefetch = round_up(divide_up(bytes, panels), PRODUCT_CACHE_LINE);
}

void product_plan_packed(ProductPlan *plan) {
    Lowering *lowering = plan->lowering;
    ProductTiling *tiling = &plan->tiling;
    // Transposing reads across the rows, so it takes whole cache lines of them.
    int64_t group = plan->tile_rows * (tiling->left.along_depth ? 1 : LINE_WORDS);
    tiling->group_rows = plan->row_unit = product_strip_unit(&tiling->left, false, group);
    plan->column_unit = product_strip_unit(&tiling->right, false, plan->tile_columns);
    int64_t columns =
        lowering_choose(lowering, "item_columns", 256, 64, 128, 192, 256, 384, 512, 1024);
    tiling->item_columns = piece_size(tiling->columns, columns, plan->column_unit);
    // A longer pass would push its rows out of the first-level cache, and lose accuracy.
    int64_t steps = lowering_choose(lowering, "panel_steps", 256, 64, 128, 192, 256);
    tiling->pass_steps = product_pass_size(plan, steps, LINE_WORDS);
    int64_t rows = lowering_choose(lowering, "item_rows", 1024, 128, 256, 512, 1024, 2048);
    tiling->item_rows = piece_size(tiling->rows, rows, plan->row_unit);
    product_choose_in_place(plan);
    product_split_items(plan, tiling->item_columns >=
                                  tiling->item_rows / (tiling->left_in_place ? 2 : 1));
    plan_packed_prefetch(plan);
}
