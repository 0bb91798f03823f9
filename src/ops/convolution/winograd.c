// The plan of a convolution by Winograd's method, and the rule for when that pays.
#include "ops/convolution/plan.h"

#include "kernels/winograd/tiling.h"
#include "ops/expression/epilogue.h"

enum {
    WIDEST_TILE = 2,               // of the micro-kernel, in vectors
    MOST_PATCH_CHANNELS = 1 << 16, // in an item, whose points then take 9 MiB of scratch
    MOST_CHANNELS = MOST_PATCH_CHANNELS / 16,
    THINNEST_SLICE = CONVOLUTION_WIDEST_VECTOR,
    MOST_BLOCKS = 4096,
    SHARED_OPERATIONS = 1 << 21, // of the direct method, that are worth a second thread
    // What a transform costs for one vector, in multiply-adds.
    FILTER_COST = 130,
    PATCH_COST = 220,
    SUMS_COST = 200,
};

static int64_t axis_tiles(const ConvolutionAxis *axis) {
    return divide_up(axis->output, WINOGRAD_TILE);
}

static int64_t tile_count(const Convolution *convolution) {
    return convolution->y.shape[CONVOLUTION_IMAGE] * axis_tiles(&convolution->rows) *
           axis_tiles(&convolution->columns);
}

static bool axis_suits(const ConvolutionAxis *axis) {
    return axis->taps == WINOGRAD_TAPS && axis->stride == 1 && axis->dilation == 1;
}

// With few tiles, the filter's transform weighs more, and a thin slice keeps that in the cache.
int64_t convolution_winograd_slice(const Convolution *convolution) {
    if (!axis_suits(&convolution->rows) || !axis_suits(&convolution->columns))
        return 0;
    int64_t channels = convolution->group_inputs;
    if (convolution->x.stride[CONVOLUTION_CHANNEL] != 1)
        return 0;
    if (channels > MOST_CHANNELS || view_element_count(&convolution->y) == 0)
        return 0;
    if (convolution->packed_slice > 0)
        return convolution->packed_slice >= THINNEST_SLICE ? convolution->packed_slice : 0;

    for (int64_t slice = tile_count(convolution) >= 32 ? 64 : 48; slice >= THINNEST_SLICE; slice--)
        if (channels % slice == 0)
            return slice;
    return 0;
}

// Both costs are for one channel and one vector of outputs.
bool convolution_gains_from_winograd(const Convolution *convolution) {
    if (convolution_winograd_slice(convolution) == 0)
        return false;
    double inputs = (double)convolution->group_inputs;
    double outputs = (double)round_up(convolution->group_outputs, PRODUCT_PANEL);
    double tile = WINOGRAD_POINTS + PATCH_COST / outputs + SUMS_COST / inputs;
    double winograd = FILTER_COST + tile * (double)MAX(tile_count(convolution), 4);
    double pixels = (double)view_element_count(&convolution->y) /
                    (double)convolution->y.shape[CONVOLUTION_CHANNEL];
    return winograd < 0.8 * WINOGRAD_TAPS * WINOGRAD_TAPS * pixels;
}

static int64_t item_count(const WinogradTiling *tiling) {
    const ConvolutionGeometry *geometry = &tiling->direct.geometry;
    int64_t width = tiling->direct.group_outputs;
    return divide_up(tiling->tiles, tiling->item_tiles) * (geometry->outputs / width) *
           divide_up(width, geometry->item_outputs);
}

// Cutting the tiles transforms the filter once more, and cutting the outputs the patches.
static void plan_items(Lowering *lowering, WinogradTiling *tiling, int64_t tile_outputs) {
    ConvolutionGeometry *geometry = &tiling->direct.geometry;
    int64_t outputs = tiling->direct.group_outputs;
    int64_t most = lowering_choose(lowering, "item_tiles", 56, 16, 24, 32, 56, 96);
    most = MIN(most, MOST_PATCH_CHANNELS / tiling->direct.group_inputs);
    int64_t threads = geometry->outputs >= 512 ? 4 : 2;
    if (lowering->operations < SHARED_OPERATIONS)
        threads = 1;
    int64_t fewest = lowering_choose(lowering, "fewest_items", threads, 1, 2, 4, 8, 16, 32);
    int64_t unit = round_up(tile_outputs, PRODUCT_PANEL);
    int64_t ranges = divide_up(tiling->tiles, most), parts = 1;

    for (;;) {
        tiling->item_tiles = divide_up(tiling->tiles, ranges);
        geometry->item_outputs = round_up(divide_up(outputs, parts), unit);
        geometry->items = item_count(tiling);
        bool is_uneven = geometry->items % 2 != 0 && geometry->items < 8 * fewest && fewest > 1;
        if (geometry->items >= fewest && !is_uneven)
            return;

        bool can_narrow = geometry->item_outputs > unit, can_shorten = tiling->item_tiles >= 8;
        bool is_cheaper = PATCH_COST * tiling->tiles < FILTER_COST * outputs && ranges == 1;
        if (can_narrow && (is_cheaper || !can_shorten))
            parts++;
        else if (can_shorten)
            ranges++;
        else
            return;
    }
}

// Returns its size in bytes. It suits the fallback's micro-kernel too.
static int64_t plan_scratch(WinogradTiling *tiling) {
    ConvolutionTiling *direct = &tiling->direct;
    int64_t rows = tiling->item_tiles + PRODUCT_TALLEST_TILE - 1, slice = direct->slice;
    int64_t width = (int64_t)WIDEST_TILE * CONVOLUTION_WIDEST_VECTOR;
    tiling->point_stride = odd_lines(rows * slice);
    direct->sums_stride = odd_lines(rows * width);

    tiling->zeros_start = direct->group_inputs / slice * WINOGRAD_POINTS * tiling->point_stride;
    tiling->row_start = tiling->zeros_start + round_up(direct->group_inputs, LINE_WORDS);
    direct->chunk_start = tiling->row_start + WINOGRAD_PATCH * slice * width;
    direct->sums_start = direct->chunk_start + WINOGRAD_TAPS * slice * WINOGRAD_TAPS * width;
    return 4 * (direct->sums_start + WINOGRAD_POINTS * direct->sums_stride);
}

static void plan_define(Lowering *lowering, const WinogradTiling *tiling, int64_t width) {
    const ConvolutionGeometry *geometry = &tiling->direct.geometry;
    int64_t most = lowering->target->registers > 16 ? 8 : 6;
    if (width == 1)
        most = MICRO_MOST_ROWS;
    int64_t turns =
        divide_up(tiling->item_tiles, lowering_choose(lowering, "tile_rows", most, 4, 6, 8, 12));
    int64_t rows = MAX(divide_up(tiling->item_tiles, turns), 2);
    lowering_define(lowering, "CONVOLUTION_TILE_PIXELS", rows);
    lowering_define(lowering, "CONVOLUTION_TILE_WIDTH", width);
    convolution_define_unroll(lowering, tiling->direct.slice, 2);

    // The sums of a row of points take up to 24 registers.
    bool is_few = tiling->item_tiles <= 4 && lowering->target->registers >= 32;
    lowering_define(lowering, "WINOGRAD_HAS_FEW", is_few);

    int64_t features = tiling->direct.is_packed ? 0 : CONVOLUTION_PLAIN_FILTER;
    // A second height takes time to compile, which only a few percent repay.
    if (!is_few && 40 * (turns * rows - tiling->item_tiles) > tiling->item_tiles)
        features |= CONVOLUTION_SHORT_TILES;
    lowering_define(lowering, "CONVOLUTION_FEATURES", features);
    int64_t ends = tiling->direct.group_outputs | (width * lowering->target->lanes);
    epilogue_define(lowering, &geometry->epilogue, ends & -ends);
}

void convolution_plan_winograd(Lowering *lowering, const Convolution *convolution,
                               const ConvolutionGeometry *geometry) {
    WinogradTiling tiling = {.down = axis_tiles(&convolution->rows),
                             .across = axis_tiles(&convolution->columns),
                             .tiles = tile_count(convolution),
                             .direct = convolution_dense_tiling(convolution, geometry)};
    int64_t lanes = lowering->target->lanes;
    int64_t vectors = divide_up(convolution->group_outputs, lanes);
    // A last tile that is half empty would cost these more than narrow tiles do.
    int64_t width = lowering_choose(lowering, "tile_width",
                                    vectors == 1 || vectors == 3 ? 1 : WIDEST_TILE, 1, WIDEST_TILE);
    plan_items(lowering, &tiling, width * lanes);
    plan_define(lowering, &tiling, width);
    int64_t scratch_size = plan_scratch(&tiling);

    ConvolutionGeometry *cut = &tiling.direct.geometry;
    cut->items_per_block = divide_up(cut->items, MOST_BLOCKS);
    lowering_add_part(lowering, "winograd", &tiling, sizeof tiling,
                      divide_up(cut->items, cut->items_per_block), scratch_size);
}
