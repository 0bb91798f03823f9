// Chooses between packing the right factor and reading it in place, and a tile for either.
#include "ops/product/plan/methods.h"

#include "ops/expression/epilogue.h"

// The transpose of a product is the product of the transposes, the other way round.
static void tiling_transpose(ProductTiling *tiling) {
    ProductFactor left = tiling->left;
    tiling->left = tiling->right;
    tiling->right = left;
    SWAP(tiling->rows, tiling->columns);
    SWAP(tiling->result.row_stride, tiling->result.column_stride);
    epilogue_transpose(&tiling->epilogue);
}

// The method that can read this right factor in place, if there is one.
static int64_t skinny_method(const ProductPlan *plan, const ProductFactor *right, int64_t columns) {
    int64_t depth = plan->tiling.depth;
    if (right->strip)
        return PRODUCT_PACKED;
    if (right->depth_stride == 1 && plan->steps >= 2 * plan->lanes)
        return PRODUCT_DOTS;
    if (right->line_stride == 1 && columns >= PRODUCT_WIDEST_TILE && depth > 0 &&
        !(plan->integer && depth % 2))
        return PRODUCT_STREAM;
    return PRODUCT_PACKED;
}

// The most rows for which reading in place beats packing.
static int64_t skinny_rows(const ProductPlan *plan, int64_t method) {
    if (method == PRODUCT_DOTS && plan->integer)
        return plan->steps >= 256 ? 12 : 4;
    if (method == PRODUCT_DOTS)
        return plan->steps >= 512 ? 56 : plan->steps >= 256 ? 24 : plan->steps >= 128 ? 8 : 4;
    return method == PRODUCT_STREAM ? (plan->integer ? 12 : 16) : 0;
}

// A packed product does better with its large factor on the left, if that lies along the depth:
// its rows need no transposing, and are prefetched. The price is a scattered result.
static bool prefers_transpose(const ProductPlan *plan) {
    const ProductTiling *tiling = &plan->tiling;
    if (tiling->result.row_stride == 1 && tiling->result.column_stride != 1 && plan->steps < 512)
        return true;
    return tiling->right.along_depth && plan->steps >= 512 && tiling->rows <= 64 &&
           tiling->rows < tiling->columns;
}

void product_choose_method(ProductPlan *plan) {
    ProductTiling *tiling = &plan->tiling;
    bool may_transpose = !tiling->result_strip;
    bool tall = may_transpose && tiling->columns < tiling->rows;
    int64_t few = tall ? tiling->columns : tiling->rows,
            many = tall ? tiling->rows : tiling->columns;
    int64_t skinny = skinny_method(plan, tall ? &tiling->left : &tiling->right, many);
    bool packs = few > skinny_rows(plan, skinny);
    if (skinny != PRODUCT_PACKED && few <= 128)
        packs = lowering_choose(plan->lowering, "packing", packs, 0, 1);
    tiling->method = packs ? PRODUCT_PACKED : skinny;
    if (packs ? may_transpose &&
                    lowering_choose(plan->lowering, "transpose", prefers_transpose(plan), 0, 1)
              : tall)
        tiling_transpose(tiling);
}

// The time that tiles of this shape take over the whole matrix, in no particular unit.
static double tile_cost(const ProductPlan *plan, int64_t rows, int64_t width) {
    const ProductTiling *tiling = &plan->tiling;
    int64_t columns = tiling->method == PRODUCT_DOTS ? width : width * plan->lanes;
    // It takes eight sums to hide the latency of a multiply-add, and loads are not quite free.
    // Dot products load whole vectors of the left factor, from the second-level cache.
    int64_t loads =
        tiling->method == PRODUCT_DOTS ? (plan->lanes > 8 ? 4 : 3) * rows : rows + width;
    int64_t latency = tiling->method == PRODUCT_PACKED ? 8 : 9;
    double step = (double)MAX(MAX(rows * width, loads), latency) + 0.1 * (double)(rows + 3 * width);
    if (tiling->method != PRODUCT_PACKED && tiling->right.operand.element != ELEMENT_FLOAT)
        step += (double)width;
    return step * (double)divide_up(tiling->rows, rows) *
           (double)divide_up(tiling->columns, columns);
}

void product_choose_tile(ProductPlan *plan) {
    const Target *target = plan->lowering->target;
    // Besides the sums and the right factor, a tile holds a left word and perhaps a product.
    int64_t registers = target->registers - (plan->integer || target->lanes == 4 ? 2 : 1);
    int64_t best_rows = 1, best_width = 1;
    for (int64_t width = 1; width <= 4; width++) {
        for (int64_t rows = 1; rows <= PRODUCT_TALLEST_TILE && (rows + 1) * width <= registers;
             rows++) {
            if (tile_cost(plan, rows, width) < tile_cost(plan, best_rows, best_width)) {
                best_rows = rows;
                best_width = width;
            }
        }
    }
    plan->tile_rows = lowering_choose(plan->lowering, "tile_rows", best_rows, 1, 2, 3, 4, 5, 6, 8,
                                      PRODUCT_TALLEST_TILE);
    plan->tile_width = lowering_choose(plan->lowering, "tile_width", best_width, 1, 2, 3, 4);
    plan->tile_columns = plan->tile_width * (plan->tiling.method == PRODUCT_DOTS ? 1 : plan->lanes);
}
