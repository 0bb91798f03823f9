// PRODUCT_DOTS and PRODUCT_STREAM: few rows, for which the right factor is read in place.
#include "ops/product/plan/methods.h"

enum { PAGE_BYTES = 4096 };

// Processors foresee long runs well enough, and with one row the loop mostly loads.
static bool prefers_prefetch(const ProductPlan *plan) {
    const ProductTiling *tiling = &plan->tiling;
    return tiling->method == PRODUCT_DOTS && tiling->right.line_stride == tiling->depth &&
           tiling->pass_steps >= plan->steps &&
           (tiling->rows > 1 || tiling->depth * tiling->right.operand.element_size < PAGE_BYTES);
}

// A tile reads a few runs side by side, and can prefetch the next few.
static void plan_prefetch(ProductPlan *plan) {
    ProductTiling *tiling = &plan->tiling;
    const ProductFactor *right = &tiling->right;
    int64_t size = right->operand.element_size;
    bool dots = tiling->method == PRODUCT_DOTS;
    int64_t distance = dots ? plan->tile_width * right->line_stride
                            : tiling->stream_steps * (plan->integer ? 2 : 1) * right->depth_stride;
    if (lowering_choose(plan->lowering, "prefetch", prefers_prefetch(plan), 0, 1))
        tiling->prefetch = distance * size;
}

// Memory wants long runs, and threads want at least two items of a large factor.
static int64_t stream_columns(const ProductPlan *plan) {
    const ProductTiling *tiling = &plan->tiling;
    int64_t size = tiling->right.operand.element_size;
    int64_t bytes = lowering_choose(plan->lowering, "run_bytes", 16384, 1024, 4096, 16384, 65536);
    bool splits = plan->matrices == 1 && tiling->columns * size >= 1024 &&
                  tiling->columns * tiling->depth >= BLOCK_WORK;
    int64_t items = lowering_choose(plan->lowering, "fewest_items", splits ? 2 : 1, 1, 2, 4);
    return MAX(MIN(bytes / size, divide_up(tiling->columns, items)),
               (int64_t)2 * PRODUCT_WIDEST_TILE);
}

static void plan_stream(ProductPlan *plan) {
    ProductTiling *tiling = &plan->tiling;
    tiling->item_rows = tiling->group_rows = tiling->rows;
    tiling->item_columns = piece_size(tiling->columns, stream_columns(plan), plan->column_unit);
    tiling->stream_steps = lowering_choose(plan->lowering, "stream_steps", 8, 4, 8, 16, 32);
}

// An item's rows stay in the second-level cache, and are worth packing only for many columns.
static void plan_dots(ProductPlan *plan) {
    Lowering *lowering = plan->lowering;
    ProductTiling *tiling = &plan->tiling;
    int64_t bytes =
        lowering_choose(lowering, "left_bytes", 1 << 18, 1 << 16, 1 << 17, 1 << 18, 1 << 19);
    tiling->item_rows = piece_size(tiling->rows, bytes / 4 / tiling->pass_steps, plan->row_unit);
    int64_t columns = lowering_choose(lowering, "item_columns", 512, 64, 128, 256, 512, 1024);
    tiling->item_columns = piece_size(tiling->columns, columns, plan->column_unit);
    product_split_items(plan, tiling->item_rows < 2 * plan->row_unit);
    tiling->group_rows = MIN(tiling->item_rows, tiling->rows);
}

void product_plan_skinny(ProductPlan *plan) {
    // A lane sums a pass in one chain, so narrow vectors need shorter passes to stay as accurate.
    int64_t usual = plan->lanes < 8 ? 2048 : 8192;
    int64_t steps =
        lowering_choose(plan->lowering, "pass_steps", usual, 512, 1024, 2048, 4096, 8192);
    plan->tiling.pass_steps = product_pass_size(plan, steps, (int64_t)2 * LINE_WORDS);
    plan->row_unit = product_strip_unit(&plan->tiling.left, false, plan->tile_rows);
    plan->column_unit = plan->tile_width * plan->lanes;
    if (plan->tiling.method == PRODUCT_STREAM)
        plan_stream(plan);
    else
        plan_dots(plan);
    plan_prefetch(plan);
}
