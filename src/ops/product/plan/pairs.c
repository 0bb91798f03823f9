// PRODUCT_PAIRS: large products, by Winograd's inner product (kernels/product/pairs.h).
#include "ops/product/plan/methods.h"

static bool is_bfloat16(const ProductTiling *tiling) {
    return tiling->left.operand.element == ELEMENT_BFLOAT16 &&
           tiling->right.operand.element == ELEMENT_BFLOAT16;
}

bool product_takes_pairs(const ProductPlan *plan) {
    const ProductTiling *tiling = &plan->tiling;
    if (plan->lanes != PRODUCT_PANEL || plan->integer || tiling->depth % LINE_WORDS != 0 ||
        tiling->depth < PRODUCT_GROUP || MIN(tiling->rows, tiling->columns) < 32)
        return false;
    if (tiling->left.strip || (tiling->right.strip && tiling->method != PRODUCT_PANELS))
        return false;
    int64_t fewest_rows = tiling->method == PRODUCT_PANELS ? 48 : 64;
    if (is_bfloat16(tiling) && tiling->depth % (2 * plan->lanes) == 0)
        fewest_rows = 32;
    bool gains = tiling->rows >= fewest_rows && tiling->columns >= 128 && tiling->depth >= 144;
    return lowering_choose(plan->lowering, "pairs", gains, 0, 1);
}

// Each item scales its own lines, and a row costs nearly twice as much as a column. Threads want an
// even number of items.
static void plan_pairs_items(ProductPlan *plan) {
    Lowering *lowering = plan->lowering;
    ProductTiling *tiling = &plan->tiling;
    int64_t rows = lowering_choose(lowering, "item_rows", 256, 64, 128, 256, 512);
    int64_t columns = lowering_choose(lowering, "item_columns", 512, 128, 256, 512, 1024);
    int64_t fewest = lowering_choose(lowering, "fewest_items", 4, 1, 2, 4, 8, 16);

    int64_t down = divide_up(tiling->rows, rows), across = divide_up(tiling->columns, columns);
    for (;;) {
        tiling->item_rows = round_up(divide_up(tiling->rows, down), plan->tile_rows);
        tiling->item_columns = round_up(divide_up(tiling->columns, across), plan->tile_columns);
        int64_t items = product_item_count(plan);
        bool starves = items < fewest || (items % 2 != 0 && items < 4 * fewest);
        bool cuts_rows = 7 * tiling->item_rows > 4 * tiling->item_columns;
        if (!starves || (cuts_rows ? tiling->item_rows <= 32 : tiling->item_columns <= 64))
            break;
        if (cuts_rows)
            down++;
        else
            across++;
    }
    tiling->item_rows = tiling->group_rows = MIN(tiling->item_rows, tiling->rows);
}

void product_plan_pairs(ProductPlan *plan) {
    Lowering *lowering = plan->lowering;
    ProductTiling *tiling = &plan->tiling;
    tiling->method = PRODUCT_PAIRS;
    int64_t height = 8;
    for (int64_t other = 7; other <= 10; other++)
        if (round_up(tiling->rows, other) < round_up(tiling->rows, height))
            height = other;
    plan->tile_rows = lowering_choose(lowering, "tile_rows", height, 6, 7, 8, 9, 10);
    plan->tile_width = lowering_choose(lowering, "tile_width", 2, 2, 3);
    plan->tile_columns = plan->tile_width * plan->lanes;

    // A word holds two steps of bfloat16.
    int64_t halves = is_bfloat16(tiling) ? 2 : 1;
    int64_t steps = lowering_choose(lowering, "panel_steps", 192 * halves, 96, 192, 288, 384);
    tiling->pass_steps = MIN(piece_size(plan->steps, steps, PRODUCT_GROUP * halves), plan->steps);
    plan_pairs_items(plan);
    tiling->left_in_place =
        tiling->left.operand.element == ELEMENT_FLOAT && tiling->left.depth_stride == 1;
}
