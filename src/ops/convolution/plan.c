#include "ops/convolution/plan.h"

#include "ops/expression/epilogue.h"

enum {
    MOST_BLOCKS = 4096,
    BLOCK_WORK = 1 << 18, // multiply-adds that are worth a thread's while
    STORING_WORK = 32,    // moving a result costs about as much as this many do
};

int64_t convolution_piece_size(int64_t extent, int64_t most, int64_t unit) {
    return MIN(extent, piece_size(extent, MAX(most, 1), unit));
}

void convolution_cut(ConvolutionAxis *axis, int64_t most, int64_t unit) {
    axis->item = convolution_piece_size(axis->output, most, unit);
    int64_t span = (axis->item - 1) * axis->stride + 1;
    axis->tap_step = MIN(axis->dilation, span);
    axis->staged = (axis->taps - 1) * axis->tap_step + span;
}

static int64_t item_count(const ConvolutionGeometry *geometry) {
    return geometry->lines.extent[0] * divide_up(geometry->rows.output, geometry->rows.item) *
           divide_up(geometry->columns.output, geometry->columns.item) *
           divide_up(geometry->outputs, geometry->item_outputs);
}

static double item_work(const Lowering *lowering, const ConvolutionGeometry *geometry) {
    int64_t results = geometry->rows.item * geometry->columns.item * geometry->item_outputs;
    return lowering->operations / 2 / (double)item_count(geometry) + STORING_WORK * (double)results;
}

bool convolution_starves(Lowering *lowering, const ConvolutionGeometry *geometry) {
    int64_t fewest = lowering_choose(lowering, "fewest_items", 4, 1, 2, 4, 8, 16, 32);
    int64_t items = item_count(geometry);
    bool is_uneven = items % 2 != 0 && items < 4 * fewest && fewest > 1;
    return (items < fewest || is_uneven) && item_work(lowering, geometry) >= 2 * BLOCK_WORK;
}

// If unrolling leaves a rest, gcc stores the sums at every turn of the loop.
void convolution_define_unroll(Lowering *lowering, int64_t steps, int64_t most) {
    int64_t unroll = lowering->operations >= 1e7 ? most : 1;
    while (steps % unroll != 0)
        unroll--;
    lowering_define(lowering, "MICRO_UNROLL",
                    lowering_choose(lowering, "unroll", unroll, 1, 2, 3, 4));
}

int64_t convolution_finish(Lowering *lowering, ConvolutionGeometry *geometry) {
    int64_t features = 0;
    if (geometry->x.stride[CONVOLUTION_CHANNEL] == 1)
        features = CONVOLUTION_STAGES_PIXELS;
    else if (geometry->x.stride[CONVOLUTION_COLUMN] == 1)
        features = CONVOLUTION_STAGES_PLANES;
    lowering_define(lowering, "CONVOLUTION_FEATURES", features);
    int64_t ends = geometry->outputs | geometry->item_outputs;
    epilogue_define(lowering, &geometry->epilogue, ends & -ends);

    geometry->items = item_count(geometry);
    int64_t worthwhile = (int64_t)(BLOCK_WORK / item_work(lowering, geometry));
    geometry->items_per_block = MAX(worthwhile, divide_up(geometry->items, MOST_BLOCKS));
    return divide_up(geometry->items, geometry->items_per_block);
}
