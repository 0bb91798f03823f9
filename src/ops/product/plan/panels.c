// PRODUCT_PANELS: the right factor has been packed beforehand.
#include "ops/product/plan/methods.h"

enum {
    CACHED_WEIGHTS = 1 << 21,   // elements that a last-level cache usually has room for
    RESIDENT_WEIGHTS = 1 << 14, // elements that stay close by while rows stream past
};

// Whether tiles of `height` rows and of one fewer add up to exactly `rows`.
static bool tiles_cover(int64_t rows, int64_t height) {
    return divide_up(rows, height) * (height - 1) <= rows;
}

// The width, in vectors, for many rows. Three do only where every tile starts a panel.
static int64_t panels_width(const ProductPlan *plan) {
    int64_t vectors = divide_up(plan->tiling.columns, plan->lanes);
    if (vectors == 3 && plan->lanes > 4)
        return 3;
    if (plan->lowering->target->registers <= 16 || vectors <= 2)
        return 2;
    if (plan->lanes == PRODUCT_PANEL && vectors % 4 != 0 && vectors % 3 == 0)
        return 3;
    return 4;
}

// As few tiles as the registers allow, equally tall, and then as wide as they can be.
static void plan_panels_tile(ProductPlan *plan) {
    const Target *target = plan->lowering->target;
    int64_t registers = target->registers - (target->lanes == 4 ? 2 : 1), rows = plan->tiling.rows;
    int64_t tallest = MIN(registers / 2 - 1, MICRO_MOST_ROWS);
    bool many = rows > tallest;
    if (many)
        tallest = MIN(registers / panels_width(plan) - 1, MICRO_MOST_ROWS);
    if (many && tallest == 9) // which seldom divides the rows
        tallest = 8;
    tallest =
        lowering_choose(plan->lowering, "tile_rows", tallest, 2, 3, 4, 5, 6, 8, MICRO_MOST_ROWS);
    plan->tile_rows = divide_up(rows, divide_up(rows, tallest));

    // A single row multiplies each vector as it loads it.
    int64_t width = MIN(MICRO_MOST_WIDTH, PRODUCT_WIDEST_TILE / plan->lanes);
    if (many && panels_width(plan) == 3)
        width = 3;
    while (width > 1 && (plan->tile_rows + (plan->tile_rows > 1)) * width > registers)
        width /= 2;
    while (width > 1 && width / 2 * plan->lanes >= plan->tiling.columns)
        width /= 2;
    plan->tile_width = lowering_choose(plan->lowering, "tile_width", width, 1, 2, 4);
    plan->tile_columns = plan->tile_width * plan->lanes;
}

// Every panel sweeps the item's rows, so a pass of those stays in the second-level cache.
static void plan_panels_rows(ProductPlan *plan) {
    Lowering *lowering = plan->lowering;
    ProductTiling *tiling = &plan->tiling;
    int64_t unit = plan->tile_rows * (tiling->left.along_depth ? 1 : LINE_WORDS);
    unit = product_strip_unit(&tiling->left, false, unit);
    // Weights that come back from the last-level cache are cheaper to reread than deep rows.
    bool rereads = tiling->rows > 256 && tiling->depth > 512 &&
                   tiling->depth * tiling->columns <= CACHED_WEIGHTS;
    int64_t rows =
        lowering_choose(lowering, "item_rows", rereads ? 48 : 144, 48, 96, 144, 216, 288);
    tiling->item_rows = piece_size(tiling->rows, rows, unit);
    while (!tiles_cover(tiling->rows % tiling->item_rows, plan->tile_rows))
        tiling->item_rows += unit;
    tiling->item_rows = tiling->group_rows = MIN(tiling->item_rows, tiling->rows);

    int64_t bytes =
        lowering_choose(lowering, "left_bytes", 1 << 18, 1 << 17, 1 << 18, 1 << 19, 1 << 20);
    tiling->pass_steps =
        product_pass_size(plan, MAX(bytes / 4 / tiling->item_rows, 1), MICRO_CHAIN);
    tiling->pass_steps = MIN(tiling->pass_steps, round_up(plan->steps, LINE_WORDS));
}

// Each item reads its rows anew, so many rows want wide items. Threads want a power of two of them.
static void plan_panels_columns(ProductPlan *plan) {
    Lowering *lowering = plan->lowering;
    ProductTiling *tiling = &plan->tiling;
    int64_t unit = MAX(plan->tile_columns, PRODUCT_PANEL), units = divide_up(tiling->columns, unit);
    int64_t most = lowering_choose(lowering, "item_columns", tiling->rows > 16 ? 512 : 256, 128,
                                   256, 512, 1024);
    int64_t fewest = lowering_choose(lowering, "fewest_items", 4, 1, 2, 4, 8, 16);
    double work = lowering->operations / 2 * (1 + LOADING_ROWS / (double)tiling->rows);

    tiling->item_columns = units * unit;
    for (int64_t pieces = 2; tiling->item_columns > unit; pieces *= 2) {
        int64_t items = product_item_count(plan);
        bool starves = items < fewest || (items % 2 != 0 && items < 4 * fewest);
        if (tiling->item_columns <= most && (!starves || work < 2.0 * BLOCK_WORK * (double)items))
            break;
        tiling->item_columns = divide_up(units, pieces) * unit;
    }
}

// Many rows through a small factor, as in a pointwise convolution.
static bool takes_resident(const ProductPlan *plan) {
    const ProductTiling *tiling = &plan->tiling;
    int64_t weights = tiling->depth * tiling->columns;
    if (tiling->left.strip || tiling->result_strip || tiling->left.depth_stride != 1 ||
        tiling->rows < 128 || weights / 4 > RESIDENT_WEIGHTS)
        return false;
    bool gains = tiling->rows >= 512 && weights <= RESIDENT_WEIGHTS &&
                 tiling->right.operand.element == ELEMENT_FLOAT;
    return lowering_choose(plan->lowering, "resident", gains, 0, 1);
}

void product_plan_panels(ProductPlan *plan) {
    Lowering *lowering = plan->lowering;
    ProductTiling *tiling = &plan->tiling;
    plan_panels_tile(plan);
    if (takes_resident(plan)) {
        plan->features |= PRODUCT_RESIDENT;
        tiling->item_rows = tiling->group_rows = plan->tile_rows;
        tiling->item_columns = tiling->columns;
        tiling->pass_steps = round_up(plan->steps, LINE_WORDS);
    } else {
        plan_panels_rows(plan);
        plan_panels_columns(plan);
    }
    product_choose_in_place(plan);

    if (tiling->rows % plan->tile_rows != 0)
        plan->features |= PRODUCT_SHORT_TILES;
    if (tiling->right.operand.element != ELEMENT_FLOAT &&
        lowering_choose(lowering, "widen", tiling->item_rows > 4 * plan->tile_rows, 0, 1))
        plan->features |= PRODUCT_WIDENS;

    // A second size of tile takes time to compile, which only a short row repays.
    int64_t rest = tiling->columns % plan->tile_columns;
    if (plan->tile_width > 1 && rest > 0 && 2 * rest <= plan->tile_columns &&
        tiling->columns < 16 * plan->tile_columns)
        plan->features |= PRODUCT_NARROW_END;
    // A row or two read several panels side by side with no pause, which processors foresee.
    if (lowering_choose(lowering, "prefetch", tiling->rows > 2, 0, 1))
        plan->features |= PRODUCT_PREFETCHES;
}
