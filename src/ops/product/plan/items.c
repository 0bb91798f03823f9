// What the methods share in cutting a product into items and passes.
#include "ops/product/plan/methods.h"

bool product_has_epilogue(const ProductTiling *tiling) {
    return tiling->epilogue.expression.output_count > 0;
}

int64_t product_strip_unit(const ProductFactor *factor, bool depth, int64_t unit) {
    int64_t multiple = unit;
    while (factor->strip && factor->along_depth == depth && multiple % factor->strip != 0)
        multiple += unit;
    return multiple;
}

int64_t product_pass_size(const ProductPlan *plan, int64_t most, int64_t unit) {
    unit = product_strip_unit(&plan->tiling.right, true,
                              product_strip_unit(&plan->tiling.left, true, unit));
    return piece_size(plan->steps, most, unit);
}

int64_t product_item_count(const ProductPlan *plan) {
    const ProductTiling *tiling = &plan->tiling;
    return plan->matrices * divide_up(tiling->rows, tiling->item_rows) *
           divide_up(tiling->columns, tiling->item_columns);
}

void product_split_items(ProductPlan *plan, bool columns) {
    ProductTiling *tiling = &plan->tiling;
    while (product_item_count(plan) < 4 && tiling->item_rows >= MAX(512, 2 * plan->row_unit))
        tiling->item_rows = round_up(tiling->item_rows / 2, plan->row_unit);
    int64_t items = product_item_count(plan);
    double work = plan->lowering->operations / 2 * (1 + LOADING_ROWS / (double)tiling->rows);
    if (items % 2 == 0 || items > 7 ||
        !lowering_choose(plan->lowering, "split", work >= 2 * BLOCK_WORK, 0, 1))
        return;
    int64_t extent = columns ? tiling->columns : tiling->rows;
    int64_t *size = columns ? &tiling->item_columns : &tiling->item_rows;
    *size = round_up(divide_up(extent, divide_up(extent, *size) + 1),
                     columns ? plan->column_unit : plan->row_unit);
}

void product_choose_in_place(ProductPlan *plan) {
    ProductTiling *tiling = &plan->tiling;
    const ProductFactor *left = &tiling->left;
    // Rows that are a multiple of 2 KiB apart would fight over a few sets of the cache.
    bool spread = left->line_stride % 512 != 0;
    if (tiling->method == PRODUCT_PANELS && tiling->pass_steps >= plan->steps)
        spread = true; // whole rows fill all the sets
    if (left->operand.element == ELEMENT_FLOAT && left->depth_stride == 1 && !left->strip)
        tiling->left_in_place = lowering_choose(plan->lowering, "left_in_place", spread, 0, 1);

    // The fallback's tiles of panels are up to a panel wide.
    bool whole = tiling->columns % plan->tile_columns == 0 &&
                 (tiling->method != PRODUCT_PANELS || tiling->columns % PRODUCT_PANEL == 0);
    if (tiling->method == PRODUCT_PANELS && tiling->rows == 1)
        return;
    const EpilogueMatrix *result = &tiling->result;
    if (result->operand.element == ELEMENT_FLOAT && result->column_stride == 1 &&
        !tiling->result_strip && !plan->integer && !product_has_epilogue(tiling) && whole)
        tiling->sums_in_place = lowering_choose(plan->lowering, "sums_in_place", 1, 0, 1);
}
