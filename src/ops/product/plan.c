#include "ops/product/plan.h"

#include "ops/expression/epilogue.h"

enum {
    MOST_BLOCKS = 4096,
    BLOCK_WORK = 1 << 17,       // multiply-adds that are worth a thread's while
    LOADING_ROWS = 4,           // loading the right factor costs about as much as this many rows do
    CACHED_WEIGHTS = 1 << 21,   // elements that a last-level cache usually has room for
    RESIDENT_WEIGHTS = 1 << 14, // elements that stay close by while rows stream past
    PAGE_BYTES = 4096,
    LINE_WORDS = 16, // a cache line, and the widest vector
};

typedef struct {
    Lowering *lowering;
    ProductTiling tiling;
    int64_t matrices, lanes;
    bool integer;
    int64_t steps;
    int64_t tile_rows, tile_width, tile_columns;
    int64_t row_unit, column_unit; // items are multiples of these
    int64_t features;              // those that the method asks for
} Plan;

static bool has_epilogue(const ProductTiling *tiling) {
    return tiling->epilogue.expression.output_count > 0;
}

// The transpose of a product is the product of the transposes, the other way round.
static void tiling_transpose(ProductTiling *tiling) {
    ProductFactor left = tiling->left;
    tiling->left = tiling->right;
    tiling->right = left;
    SWAP(tiling->rows, tiling->columns);
    SWAP(tiling->result.row_stride, tiling->result.column_stride);
    epilogue_transpose(&tiling->epilogue);
}

static void factor_orient(ProductFactor *factor, int64_t lines) {
    if (!factor->strip)
        factor->along_depth = factor->depth_stride == 1 || factor->line_stride != 1 || lines == 1;
}

// The method that can read this right factor in place, if there is one.
static int64_t skinny_method(const Plan *plan, const ProductFactor *right, int64_t columns) {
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
static int64_t skinny_rows(const Plan *plan, int64_t method) {
    if (method == PRODUCT_DOTS && plan->integer)
        return plan->steps >= 256 ? 12 : 4;
    if (method == PRODUCT_DOTS)
        return plan->steps >= 512 ? 56 : plan->steps >= 256 ? 24 : plan->steps >= 128 ? 8 : 4;
    return method == PRODUCT_STREAM ? (plan->integer ? 12 : 16) : 0;
}

// A packed product does better with its large factor on the left, if that lies along the depth:
// its rows need no transposing, and are prefetched. The price is a scattered result.
static bool prefers_transpose(const Plan *plan) {
    const ProductTiling *tiling = &plan->tiling;
    if (tiling->result.row_stride == 1 && tiling->result.column_stride != 1 && plan->steps < 512)
        return true;
    return tiling->right.along_depth && plan->steps >= 512 && tiling->rows <= 64 &&
           tiling->rows < tiling->columns;
}

static void plan_method(Plan *plan) {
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
static double tile_cost(const Plan *plan, int64_t rows, int64_t width) {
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

static void plan_tile(Plan *plan) {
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

// The size of equal pieces of `extent` that are about `most` at most, and a multiple of `unit`.
static int64_t piece_size(int64_t extent, int64_t most, int64_t unit) {
    extent = MAX(extent, 1);
    return round_up(divide_up(extent, divide_up(extent, round_up(most, unit))), unit);
}

// The least multiple of `unit` that is whole strips of the factor, if they cut the given axis.
static int64_t strip_unit(const ProductFactor *factor, bool depth, int64_t unit) {
    int64_t multiple = unit;
    while (factor->strip && factor->along_depth == depth && multiple % factor->strip != 0)
        multiple += unit;
    return multiple;
}

static int64_t pass_size(const Plan *plan, int64_t most, int64_t unit) {
    unit = strip_unit(&plan->tiling.right, true, strip_unit(&plan->tiling.left, true, unit));
    return piece_size(plan->steps, most, unit);
}

static int64_t item_count(const Plan *plan) {
    const ProductTiling *tiling = &plan->tiling;
    return plan->matrices * divide_up(tiling->rows, tiling->item_rows) *
           divide_up(tiling->columns, tiling->item_columns);
}

// More items mean more packing, so they are made only to feed threads: a few, and an even number.
static void plan_split(Plan *plan, bool columns) {
    ProductTiling *tiling = &plan->tiling;
    while (item_count(plan) < 4 && tiling->item_rows >= MAX(512, 2 * plan->row_unit))
        tiling->item_rows = round_up(tiling->item_rows / 2, plan->row_unit);
    int64_t items = item_count(plan);
    double work = plan->lowering->operations / 2 * (1 + LOADING_ROWS / (double)tiling->rows);
    if (items % 2 == 0 || items > 7 ||
        !lowering_choose(plan->lowering, "split", work >= 2 * BLOCK_WORK, 0, 1))
        return;
    int64_t extent = columns ? tiling->columns : tiling->rows;
    int64_t *size = columns ? &tiling->item_columns : &tiling->item_rows;
    *size = round_up(divide_up(extent, divide_up(extent, *size) + 1),
                     columns ? plan->column_unit : plan->row_unit);
}

// Which of the copies in scratch a product of floats can do without.
static void plan_in_place(Plan *plan) {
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
        !tiling->result_strip && !plan->integer && !has_epilogue(tiling) && whole)
        tiling->sums_in_place = lowering_choose(plan->lowering, "sums_in_place", 1, 0, 1);
}

static void plan_packed_prefetch(Plan *plan) {
    ProductTiling *tiling = &plan->tiling;
    if (tiling->left.depth_stride != 1 || !lowering_choose(plan->lowering, "prefetch", 1, 0, 1))
        return;
    int64_t bytes = tiling->pass_steps * (plan->integer ? 2 : tiling->left.operand.element_size);
    int64_t panels = divide_up(tiling->item_columns, plan->tile_columns);
    tiling->prefetch = round_up(divide_up(bytes, panels), PRODUCT_CACHE_LINE);
}

static void plan_packed(Plan *plan) {
    Lowering *lowering = plan->lowering;
    ProductTiling *tiling = &plan->tiling;
    // Transposing reads across the rows, so it takes whole cache lines of them.
    int64_t group = plan->tile_rows * (tiling->left.along_depth ? 1 : LINE_WORDS);
    tiling->group_rows = plan->row_unit = strip_unit(&tiling->left, false, group);
    plan->column_unit = strip_unit(&tiling->right, false, plan->tile_columns);
    int64_t columns =
        lowering_choose(lowering, "item_columns", 256, 64, 128, 192, 256, 384, 512, 1024);
    tiling->item_columns = piece_size(tiling->columns, columns, plan->column_unit);
    // A longer pass would push its rows out of the first-level cache, and lose accuracy.
    int64_t steps = lowering_choose(lowering, "panel_steps", 256, 64, 128, 192, 256);
    tiling->pass_steps = pass_size(plan, steps, LINE_WORDS);
    int64_t rows = lowering_choose(lowering, "item_rows", 1024, 128, 256, 512, 1024, 2048);
    tiling->item_rows = piece_size(tiling->rows, rows, plan->row_unit);
    plan_in_place(plan);
    plan_split(plan, tiling->item_columns >= tiling->item_rows / (tiling->left_in_place ? 2 : 1));
    plan_packed_prefetch(plan);
}

// Processors foresee long runs well enough, and with one row the loop mostly loads.
static bool prefers_prefetch(const Plan *plan) {
    const ProductTiling *tiling = &plan->tiling;
    return tiling->method == PRODUCT_DOTS && tiling->right.line_stride == tiling->depth &&
           tiling->pass_steps >= plan->steps &&
           (tiling->rows > 1 || tiling->depth * tiling->right.operand.element_size < PAGE_BYTES);
}

// A tile reads a few runs side by side, and can prefetch the next few.
static void plan_prefetch(Plan *plan) {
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
static int64_t stream_columns(const Plan *plan) {
    const ProductTiling *tiling = &plan->tiling;
    int64_t size = tiling->right.operand.element_size;
    int64_t bytes = lowering_choose(plan->lowering, "run_bytes", 16384, 1024, 4096, 16384, 65536);
    bool splits = plan->matrices == 1 && tiling->columns * size >= 1024 &&
                  tiling->columns * tiling->depth >= BLOCK_WORK;
    int64_t items = lowering_choose(plan->lowering, "fewest_items", splits ? 2 : 1, 1, 2, 4);
    return MAX(MIN(bytes / size, divide_up(tiling->columns, items)),
               (int64_t)2 * PRODUCT_WIDEST_TILE);
}

static void plan_stream(Plan *plan) {
    ProductTiling *tiling = &plan->tiling;
    tiling->item_rows = tiling->group_rows = tiling->rows;
    tiling->item_columns = piece_size(tiling->columns, stream_columns(plan), plan->column_unit);
    tiling->stream_steps = lowering_choose(plan->lowering, "stream_steps", 8, 4, 8, 16, 32);
}

// An item's rows stay in the second-level cache, and are worth packing only for many columns.
static void plan_dots(Plan *plan) {
    Lowering *lowering = plan->lowering;
    ProductTiling *tiling = &plan->tiling;
    int64_t bytes =
        lowering_choose(lowering, "left_bytes", 1 << 18, 1 << 16, 1 << 17, 1 << 18, 1 << 19);
    tiling->item_rows = piece_size(tiling->rows, bytes / 4 / tiling->pass_steps, plan->row_unit);
    int64_t columns = lowering_choose(lowering, "item_columns", 512, 64, 128, 256, 512, 1024);
    tiling->item_columns = piece_size(tiling->columns, columns, plan->column_unit);
    plan_split(plan, tiling->item_rows < 2 * plan->row_unit);
    tiling->group_rows = MIN(tiling->item_rows, tiling->rows);
}

static void plan_skinny(Plan *plan) {
    // A lane sums a pass in one chain, so narrow vectors need shorter passes to stay as accurate.
    int64_t usual = plan->lanes < 8 ? 2048 : 8192;
    int64_t steps =
        lowering_choose(plan->lowering, "pass_steps", usual, 512, 1024, 2048, 4096, 8192);
    plan->tiling.pass_steps = pass_size(plan, steps, (int64_t)2 * LINE_WORDS);
    plan->row_unit = strip_unit(&plan->tiling.left, false, plan->tile_rows);
    plan->column_unit = plan->tile_width * plan->lanes;
    if (plan->tiling.method == PRODUCT_STREAM)
        plan_stream(plan);
    else
        plan_dots(plan);
    plan_prefetch(plan);
}

// Whether tiles of `height` rows and of one fewer add up to exactly `rows`.
static bool tiles_cover(int64_t rows, int64_t height) {
    return divide_up(rows, height) * (height - 1) <= rows;
}

// The width, in vectors, for many rows. Three do only where every tile starts a panel.
static int64_t panels_width(const Plan *plan) {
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
static void plan_panels_tile(Plan *plan) {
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
static void plan_panels_rows(Plan *plan) {
    Lowering *lowering = plan->lowering;
    ProductTiling *tiling = &plan->tiling;
    int64_t unit = plan->tile_rows * (tiling->left.along_depth ? 1 : LINE_WORDS);
    unit = strip_unit(&tiling->left, false, unit);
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
    tiling->pass_steps = pass_size(plan, MAX(bytes / 4 / tiling->item_rows, 1), MICRO_CHAIN);
    tiling->pass_steps = MIN(tiling->pass_steps, round_up(plan->steps, LINE_WORDS));
}

// Each item reads its rows anew, so many rows want wide items. Threads want a power of two of them.
static void plan_panels_columns(Plan *plan) {
    Lowering *lowering = plan->lowering;
    ProductTiling *tiling = &plan->tiling;
    int64_t unit = MAX(plan->tile_columns, PRODUCT_PANEL), units = divide_up(tiling->columns, unit);
    int64_t most = lowering_choose(lowering, "item_columns", tiling->rows > 16 ? 512 : 256, 128,
                                   256, 512, 1024);
    int64_t fewest = lowering_choose(lowering, "fewest_items", 4, 1, 2, 4, 8, 16);
    double work = lowering->operations / 2 * (1 + LOADING_ROWS / (double)tiling->rows);

    tiling->item_columns = units * unit;
    for (int64_t pieces = 2; tiling->item_columns > unit; pieces *= 2) {
        int64_t items = item_count(plan);
        bool starves = items < fewest || (items % 2 != 0 && items < 4 * fewest);
        if (tiling->item_columns <= most && (!starves || work < 2.0 * BLOCK_WORK * (double)items))
            break;
        tiling->item_columns = divide_up(units, pieces) * unit;
    }
}

// Many rows through a small factor, as in a pointwise convolution.
static bool takes_resident(const Plan *plan) {
    const ProductTiling *tiling = &plan->tiling;
    int64_t weights = tiling->depth * tiling->columns;
    if (tiling->left.strip || tiling->result_strip || tiling->left.depth_stride != 1 ||
        tiling->rows < 128 || weights / 4 > RESIDENT_WEIGHTS)
        return false;
    bool gains = tiling->rows >= 512 && weights <= RESIDENT_WEIGHTS &&
                 tiling->right.operand.element == ELEMENT_FLOAT;
    return lowering_choose(plan->lowering, "resident", gains, 0, 1);
}

static void plan_panels(Plan *plan) {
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
    plan_in_place(plan);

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

static bool is_bfloat16(const ProductTiling *tiling) {
    return tiling->left.operand.element == ELEMENT_BFLOAT16 &&
           tiling->right.operand.element == ELEMENT_BFLOAT16;
}

// Pairs need 32 registers, and enough lines of each factor to repay scaling the other.
static bool takes_pairs(const Plan *plan) {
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
static void plan_pairs_items(Plan *plan) {
    Lowering *lowering = plan->lowering;
    ProductTiling *tiling = &plan->tiling;
    int64_t rows = lowering_choose(lowering, "item_rows", 256, 64, 128, 256, 512);
    int64_t columns = lowering_choose(lowering, "item_columns", 512, 128, 256, 512, 1024);
    int64_t fewest = lowering_choose(lowering, "fewest_items", 4, 1, 2, 4, 8, 16);

    int64_t down = divide_up(tiling->rows, rows), across = divide_up(tiling->columns, columns);
    for (;;) {
        tiling->item_rows = round_up(divide_up(tiling->rows, down), plan->tile_rows);
        tiling->item_columns = round_up(divide_up(tiling->columns, across), plan->tile_columns);
        int64_t items = item_count(plan);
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

static void plan_pairs(Plan *plan) {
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

static void plan_blocks(Plan *plan) {
    ProductTiling *tiling = &plan->tiling;
    tiling->item_rows = MIN(tiling->item_rows, tiling->rows);
    tiling->item_columns = MIN(tiling->item_columns, tiling->columns);
    tiling->items = item_count(plan);
    int64_t depth = MIN(MAX(tiling->depth, 1), BLOCK_WORK);
    int64_t work = (tiling->item_rows + LOADING_ROWS) * tiling->item_columns * depth;
    tiling->items_per_block =
        MIN(tiling->items, MAX(BLOCK_WORK / work, divide_up(tiling->items, MOST_BLOCKS)));
}

// Rows that are an odd number of cache lines apart spread over all the cache's sets.
static int64_t scratch_stride(int64_t words) {
    return (divide_up(words, LINE_WORDS) | 1) * LINE_WORDS;
}

// Returns its size in bytes.
static int64_t plan_scratch(Plan *plan) {
    ProductTiling *tiling = &plan->tiling;
    bool packs = tiling->method == PRODUCT_PACKED;
    int64_t columns = round_up(tiling->item_columns + PRODUCT_WIDEST_TILE, LINE_WORDS);
    tiling->left_stride = scratch_stride(tiling->pass_steps);
    tiling->sums_stride = scratch_stride(columns);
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
static bool factor_gathers(const Plan *plan, const ProductFactor *factor, int64_t lines,
                           int64_t unit) {
    bool doubles = plan->integer || plan->tiling.method == PRODUCT_DOTS;
    int64_t stride = factor->along_depth ? factor->depth_stride : factor->line_stride;
    return (stride != 1 && !factor->strip) ||
           plan->tiling.depth % (plan->lanes * (doubles ? 2 : 1)) != 0 || lines % unit != 0;
}

static int64_t plan_features(const Plan *plan) {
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

static void plan_define(const Plan *plan) {
    Lowering *lowering = plan->lowering;
    lowering_define(lowering, "PRODUCT_METHOD", plan->tiling.method);
    lowering_define(lowering, "PRODUCT_FEATURES", plan_features(plan));
    lowering_define(lowering, "PRODUCT_TILE_ROWS", plan->tile_rows);
    lowering_define(lowering, "PRODUCT_TILE_WIDTH", plan->tile_width);
    if (has_epilogue(&plan->tiling)) {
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
    Plan plan = {.lowering = lowering,
                 .tiling = tiling,
                 .matrices = matrices,
                 .lanes = lowering->target->lanes,
                 .integer = integer,
                 .steps = divide_up(tiling.depth, integer ? 2 : 1)};
    if (takes_pairs(&plan)) {
        plan_pairs(&plan);
    } else if (tiling.method == PRODUCT_PANELS) {
        plan_panels(&plan);
    } else {
        plan_method(&plan);
        plan_tile(&plan);
        if (plan.tiling.method == PRODUCT_PACKED)
            plan_packed(&plan);
        else
            plan_skinny(&plan);
    }
    plan_blocks(&plan);
    int64_t scratch_size = plan_scratch(&plan);
    plan_define(&plan);
    lowering_add_part(lowering, "product", &plan.tiling, sizeof plan.tiling,
                      divide_up(plan.tiling.items, plan.tiling.items_per_block), scratch_size);
}
