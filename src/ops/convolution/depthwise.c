// The plan of a depthwise convolution.
#include "ops/convolution/plan.h"

#include "kernels/depthwise/tiling.h"
#include "ops/fusion/fusion.h"

enum {
    MOST_MULTIPLIER = 4, // with more, a group's outputs fill enough of a vector
    MOST_STRIDE = 8,     // the stage has every pixel between those that a tile reads
    NARROWEST_ITEM = 32, // channels: two cache lines
    // Of the direct method.
    NARROWEST_DIRECT_ITEM = 64, // channels: shorter runs fetch slowly from the outer caches
    TALLEST_DIRECT_ITEM = 14,   // rows: the item beside it then finds their shared pixels near
    LONG_TILE = 14,             // pixels, with 32 registers
    MOST_REPEATED_STEPS = 12,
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

// Whether a tile's sums and a row of the filter fit in registers, so that a pixel is loaded once.
static bool holds_taps(const Lowering *lowering, const ConvolutionAxis *columns, int64_t tile) {
    return columns->dilation == 1 && columns->stride <= 2 &&
           tile + columns->taps < MIN(lowering->target->registers, 24);
}

// A last vector that overlaps would run the epilogue twice, on what it may have overwritten.
static bool can_be_direct(const Lowering *lowering, const ConvolutionGeometry *geometry) {
    int lanes = lowering->target->lanes;
    bool may_overlap = !lowering->epilogue || lowering->epilogue->expression.input_count == 1;
    if (geometry->outputs < lanes || (geometry->outputs % lanes != 0 && !may_overlap))
        return false;
    return geometry->multiplier == 1 && geometry->rows.dilation == 1 &&
           geometry->x.stride[CONVOLUTION_CHANNEL] == 1 && geometry->filter.stride[0] == 1;
}

bool depthwise_may_repeat(const Expression *expression) {
    for (int i = 0; i < expression->step_count; i++)
        if (*primitive_find(expression->steps[i].primitive)->header)
            return false;
    return expression->step_count <= MOST_REPEATED_STEPS;
}

// The rows of x that an item has in hand stay in the first-level cache.
static void plan_direct_items(Lowering *lowering, ConvolutionGeometry *geometry, int64_t tile) {
    ConvolutionAxis *rows = &geometry->rows, *columns = &geometry->columns;
    int64_t window = lowering_choose(lowering, "window_words", 6144, 3072, 6144, 12288, 49152);
    int64_t row_words = window / (rows->taps + rows->stride);
    int64_t tiles = row_words / (tile * columns->stride * geometry->outputs);
    convolution_cut(columns, MAX(tiles, 1) * tile, tile);

    // With two bands at least, a thread keeps the rows that it had in the call before.
    int64_t band = rows->output < 8 ? rows->output : divide_up(rows->output, 2);
    convolution_cut(rows, MIN(band, TALLEST_DIRECT_ITEM), 1);

    // A vector that overlaps must stay within its item, or two threads would write one place.
    int64_t channels = MAX(row_words / columns->staged, NARROWEST_DIRECT_ITEM);
    int64_t lanes = lowering->target->lanes;
    do {
        geometry->item_outputs =
            convolution_piece_size(geometry->outputs, channels, CONVOLUTION_WIDEST_VECTOR);
        channels += CONVOLUTION_WIDEST_VECTOR;
    } while ((geometry->outputs - 1) % geometry->item_outputs + 1 < lanes);
}

// The ring stays in the first-level cache. Memory wants whole pixels, so columns are cut first.
static void plan_staged_items(Lowering *lowering, ConvolutionGeometry *geometry, int64_t tile) {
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

int64_t depthwise_plan_scratch(DepthwiseTiling *tiling, int64_t longest_tile) {
    const ConvolutionAxis *rows = &tiling->geometry.rows, *columns = &tiling->geometry.columns;
    tiling->width = round_up(tiling->geometry.item_outputs, CONVOLUTION_WIDEST_VECTOR);
    int64_t pixels = columns->staged + (longest_tile - 1) * columns->stride;
    tiling->slot_size = pixels * tiling->width;
    tiling->filter_start = rows->taps * tiling->slot_size;
    tiling->sums_start = tiling->filter_start + rows->taps * columns->taps * tiling->width;
    return 4 * (tiling->sums_start + (columns->item + longest_tile) * tiling->width);
}

void convolution_plan_depthwise(Lowering *lowering, const Convolution *convolution,
                                const ConvolutionGeometry *geometry) {
    DepthwiseTiling tiling = {.geometry = *geometry};
    tiling.geometry.multiplier = convolution->group_outputs;
    const ConvolutionAxis *columns = &tiling.geometry.columns;
    int64_t tile = plan_tile(lowering, columns->output);
    bool is_direct = can_be_direct(lowering, &tiling.geometry) &&
                     holds_taps(lowering, columns, tile) &&
                     lowering_choose(lowering, "direct", 1, 0, 1);

    if (is_direct) {
        if (columns->output % LONG_TILE == 0 && holds_taps(lowering, columns, LONG_TILE) &&
            lowering_choose(lowering, "long_tile", 1, 0, 1))
            tile = LONG_TILE;
        plan_direct_items(lowering, &tiling.geometry, tile);
        lowering_define(lowering, "DEPTHWISE_DIRECT", 1);
        lowering_define(lowering, "DEPTHWISE_UNROLLS",
                        !lowering->epilogue ||
                            depthwise_may_repeat(&lowering->epilogue->expression));
        lowering_define(lowering, "DEPTHWISE_PREFETCH",
                        lowering_choose(lowering, "prefetch", 1, 0, 1));
    } else {
        plan_staged_items(lowering, &tiling.geometry, tile);
    }

    lowering_define(lowering, "DEPTHWISE_TILE", tile);
    if (holds_taps(lowering, columns, tile)) {
        lowering_define(lowering, "DEPTHWISE_TAPS", columns->taps);
        lowering_define(lowering, "DEPTHWISE_STRIDE", columns->stride);
    }

    // The fallback stages, whatever the method.
    int64_t scratch_size = depthwise_plan_scratch(&tiling, DEPTHWISE_LONGEST_TILE);
    int64_t blocks = convolution_finish(lowering, &tiling.geometry);
    lowering_add_part(lowering, "depthwise", &tiling, sizeof tiling, blocks, scratch_size);
}
