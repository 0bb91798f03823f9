// The plan of a depthwise convolution.
#include "ops/convolution/plan.h"

#include "kernels/depthwise/tiling.h"

enum {
    MOST_MULTIPLIER = 4, // with more, a group's outputs fill enough of a vector
    MOST_STRIDE = 8,     // the stage has every pixel between those that a tile reads
    NARROWEST_ITEM = 32, // channels: two cache lines
};

bool convolution_is_depthwise(const Convolution *convolution) {
    return convolution->group_inputs == 1 && convolution->groups > 1 &&
           convolution->group_outputs <= MOST_MULTIPLIER && convolution->packed_slice == 0 &&
           convolution->rows.taps <= DEPTHWISE_MOST_ROWS &&
           convolution->columns.stride <= MOST_STRIDE;
}

// As few tiles as can be, equally long.
static int64_t plan_tile(Lowering *lowering, int64_t columns) {
    int64_t tile = divide_up(columns, divide_up(columns, DEPTHWISE_LONGEST_TILE));
    if (columns % (DEPTHWISE_LONGEST_TILE - 1) == 0)
        tile = DEPTHWISE_LONGEST_TILE - 1;
    return lowering_choose(lowering, "tile_pixels", tile, 4, 6, 7, DEPTHWISE_LONGEST_TILE);
}

// The ring stays in the first-level cache. Memory wants whole pixels, so columns are cut first.
static void plan_items(Lowering *lowering, ConvolutionGeometry *geometry, int64_t tile) {
    ConvolutionAxis *rows = &geometry->rows, *columns = &geometry->columns;
    int64_t ring = lowering_choose(lowering, "ring_words", 6144, 3072, 6144, 12288, 24576, 49152);
    int64_t fitting = ring / (rows->taps * columns->stride * geometry->outputs);
    convolution_cut(columns, MAX(fitting, 2 * tile), tile);
    convolution_cut(rows, 64, 1);
    int64_t channels = MAX(ring / (rows->taps * columns->staged), NARROWEST_ITEM);
    geometry->item_outputs =
        convolution_piece_size(geometry->outputs, channels, CONVOLUTION_WIDEST_VECTOR);

    while (convolution_starves(lowering, geometry) && rows->item > rows->taps)
        convolution_cut(rows, rows->item - 1, 1);
}

// Returns its size in bytes. It suits any tile, since the fallback has its own.
static int64_t plan_scratch(DepthwiseTiling *tiling) {
    const ConvolutionAxis *rows = &tiling->geometry.rows, *columns = &tiling->geometry.columns;
    tiling->width = round_up(tiling->geometry.item_outputs, CONVOLUTION_WIDEST_VECTOR);
    int64_t pixels = columns->staged + (DEPTHWISE_LONGEST_TILE - 1) * columns->stride;
    tiling->slot_size = pixels * tiling->width;
    tiling->filter_start = rows->taps * tiling->slot_size;
    tiling->sums_start = tiling->filter_start + rows->taps * columns->taps * tiling->width;
    return 4 * (tiling->sums_start + (columns->item + DEPTHWISE_LONGEST_TILE) * tiling->width);
}

void convolution_plan_depthwise(Lowering *lowering, const Convolution *convolution,
                                const ConvolutionGeometry *geometry) {
    DepthwiseTiling tiling = {.geometry = *geometry};
    tiling.geometry.multiplier = convolution->group_outputs;
    const ConvolutionAxis *columns = &tiling.geometry.columns;
    int64_t tile = plan_tile(lowering, columns->output);
    plan_items(lowering, &tiling.geometry, tile);

    lowering_define(lowering, "DEPTHWISE_TILE", tile);
    if (columns->tap_step == 1 && columns->stride <= 2 &&
        tile + columns->taps < MIN(lowering->target->registers, 24)) {
        lowering_define(lowering, "DEPTHWISE_TAPS", columns->taps);
        lowering_define(lowering, "DEPTHWISE_STRIDE", columns->stride);
    }

    int64_t scratch_size = plan_scratch(&tiling);
    int64_t blocks = convolution_finish(lowering, &tiling.geometry);
    lowering_add_part(lowering, "depthwise", &tiling, sizeof tiling, blocks, scratch_size);
}
