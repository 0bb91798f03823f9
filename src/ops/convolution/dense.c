// The plan of a dense or grouped convolution.
#include "ops/convolution/plan.h"

enum {
    CHUNK_STEPS = 288,       // so that a chunk takes about half of the first-level cache
    THINNEST_SLICE = 8,      // a thinner one would stage parts of vectors
    STAGE_WORDS = 1 << 16,   // half of the second-level cache
    LARGEST_SLICE = 1 << 24, // in steps, so that places in the stage fit in 32 bits
};

typedef struct {
    int64_t pixels, width; // the width is in vectors
} Tile;

int64_t convolution_slice(const Convolution *convolution) {
    if (convolution->packed_slice > 0)
        return convolution->packed_slice;
    if (convolution_uses_winograd(convolution))
        return convolution_winograd_slice(convolution);

    int64_t channels = convolution->group_inputs;
    int64_t most = CHUNK_STEPS / (convolution->rows.taps * convolution->columns.taps);
    most = MAX(most, THINNEST_SLICE);
    if (channels <= most + most / 2)
        return channels;

    for (int64_t unit = LINE_WORDS; unit >= 1; unit /= 2)
        for (int64_t slice = most / unit * unit; slice >= MAX(most / 4, THINNEST_SLICE);
             slice -= unit)
            if (channels % slice == 0)
                return slice;
    return convolution_piece_size(channels, most, THINNEST_SLICE);
}

// The time that a pixel of one group takes, in no particular unit.
static double tile_cost(Tile tile, int64_t vectors) {
    // It takes eight sums to hide the latency of a multiply-add, and loads are not quite free.
    int64_t loads = tile.pixels + tile.width + 1;
    double step = (double)MAX(MAX(tile.pixels * tile.width, loads), 8) +
                  0.1 * (double)(tile.pixels + 3 * tile.width);
    return step / (double)tile.pixels * (double)divide_up(vectors, tile.width);
}

// Each pixel takes a general register, so a tile has at most eight.
static Tile plan_tile(Lowering *lowering, const ConvolutionTiling *tiling) {
    const Target *target = lowering->target;
    int64_t registers = target->registers - (target->lanes == 4 ? 2 : 1);
    int64_t vectors = divide_up(tiling->group_outputs, target->lanes);
    Tile best = {8, 1};
    for (int64_t width = 2; width <= 4; width++) {
        Tile tile = {MIN(registers / width - 1, 8), width};
        if (tile_cost(tile, vectors) < tile_cost(best, vectors))
            best = tile;
    }
    return (Tile){lowering_choose(lowering, "tile_pixels", best.pixels, 3, 4, 5, 6, 7, 8),
                  lowering_choose(lowering, "tile_width", best.width, 1, 2, 3, 4)};
}

static int64_t stage_size(const ConvolutionTiling *tiling) {
    return tiling->geometry.rows.staged * tiling->geometry.columns.staged * tiling->slice;
}

static bool stage_overflows(const ConvolutionTiling *tiling) {
    return tiling->geometry.rows.staged >
           STAGE_WORDS / tiling->slice / tiling->geometry.columns.staged;
}

// Each item packs a plain filter anew, which more pixels repay.
static void plan_pixels(Lowering *lowering, ConvolutionTiling *tiling) {
    ConvolutionAxis *rows = &tiling->geometry.rows, *columns = &tiling->geometry.columns;
    int64_t pixels = lowering_choose(lowering, "item_pixels", tiling->is_packed ? 256 : 448, 64,
                                     128, 256, 448, 896);
    convolution_cut(columns, pixels / MIN(rows->output, 2), 1);
    convolution_cut(rows, pixels / columns->item, 1);

    while (stage_overflows(tiling) && rows->item * columns->item > 1) {
        ConvolutionAxis *axis = rows->item > 1 ? rows : columns;
        convolution_cut(axis, axis->item - 1, 1);
    }
}

// Whole groups, or equal parts of one that are whole panels and tiles.
static int64_t item_outputs(const ConvolutionTiling *tiling, int64_t most, int64_t tile_outputs) {
    int64_t outputs = tiling->geometry.outputs, group = tiling->group_outputs;
    int64_t unit = tile_outputs;
    while (unit % PRODUCT_PANEL != 0)
        unit += tile_outputs;
    if (group < outputs && (group <= most || group % PRODUCT_PANEL != 0 || group % unit != 0))
        unit = group;
    return convolution_piece_size(outputs, most, unit);
}

// The sums stay in the second-level cache. Narrow items stage x more often, and so do short ones.
static void plan_items(Lowering *lowering, ConvolutionTiling *tiling, int64_t tile_outputs) {
    ConvolutionGeometry *geometry = &tiling->geometry;
    ConvolutionAxis *rows = &geometry->rows;
    plan_pixels(lowering, tiling);
    int64_t sums =
        lowering_choose(lowering, "item_sums", 1 << 15, 1 << 13, 1 << 14, 1 << 15, 1 << 16);
    int64_t most = sums / (rows->item * geometry->columns.item);
    geometry->item_outputs = item_outputs(tiling, most, tile_outputs);

    while (convolution_starves(lowering, geometry)) {
        int64_t narrower = item_outputs(tiling, divide_up(geometry->item_outputs, 2), tile_outputs);
        bool can_narrow = narrower < geometry->item_outputs && narrower >= 32;
        if (can_narrow)
            geometry->item_outputs = narrower;
        else if (rows->item > 1 && rows->item * geometry->columns.item >= 96)
            convolution_cut(rows, rows->item - 1, 1);
        else
            break;
    }
}

// Returns its size in bytes. It suits any tile, since the fallback has its own.
static int64_t plan_scratch(ConvolutionTiling *tiling, int64_t steps) {
    const ConvolutionGeometry *geometry = &tiling->geometry;
    int64_t pixels = geometry->rows.item * geometry->columns.item + PRODUCT_TALLEST_TILE;
    tiling->sums_stride = odd_lines(geometry->item_outputs + PRODUCT_WIDEST_TILE);
    tiling->places_start = round_up(stage_size(tiling) + CONVOLUTION_WIDEST_VECTOR, LINE_WORDS);
    tiling->chunk_start = tiling->places_start + round_up(pixels, LINE_WORDS);
    tiling->sums_start = tiling->chunk_start + steps * PRODUCT_WIDEST_TILE;
    return 4 * (tiling->sums_start + pixels * tiling->sums_stride);
}

static void plan_define(Lowering *lowering, const ConvolutionTiling *tiling, Tile tile) {
    const ConvolutionGeometry *geometry = &tiling->geometry;
    int64_t pixels = geometry->rows.item * geometry->columns.item;
    int64_t turns = divide_up(pixels, tile.pixels);
    lowering_define(lowering, "CONVOLUTION_TILE_PIXELS", tile.pixels);
    lowering_define(lowering, "CONVOLUTION_TILE_WIDTH", tile.width);
    if (!tiling->is_packed)
        lowering_define(lowering, "CONVOLUTION_FEATURES", CONVOLUTION_PLAIN_FILTER);
    // A second size of tile takes time to compile, which only a few percent repay.
    if (50 * (turns * tile.pixels - pixels) > pixels)
        lowering_define(lowering, "CONVOLUTION_FEATURES", CONVOLUTION_SHORT_TILES);

    // A small filter stays in the cache from one item to the next.
    int64_t weights =
        geometry->outputs * tiling->group_inputs * geometry->rows.taps * geometry->columns.taps;
    int64_t piece_outputs = tiling->is_packed ? LINE_WORDS : 1; // that a stream can fetch
    int64_t streams =
        MIN(divide_up(tile.width * lowering->target->lanes, turns * piece_outputs), 2);
    lowering_define(lowering, "CONVOLUTION_STREAMS",
                    lowering_choose(lowering, "streams", weights > 1 << 15 ? streams : 0, 0, 1, 2));
    int64_t run = tiling->slice * (geometry->columns.tap_step == 1 ? geometry->columns.taps : 1);
    convolution_define_unroll(lowering, run, 4);
}

ConvolutionTiling convolution_dense_tiling(const Convolution *convolution,
                                           const ConvolutionGeometry *geometry) {
    ConvolutionTiling tiling = {.group_inputs = convolution->group_inputs,
                                .group_outputs = convolution->group_outputs,
                                .slice = convolution_slice(convolution),
                                .is_packed = convolution->packed_slice > 0,
                                .geometry = *geometry};
    if (tiling.is_packed)
        tiling.geometry.filter.stride[CONVOLUTION_PANEL] = geometry->filter.stride[PACKED_CHANNEL];
    return tiling;
}

bool convolution_plan_dense(Lowering *lowering, const Convolution *convolution,
                            const ConvolutionGeometry *geometry) {
    ConvolutionTiling tiling = convolution_dense_tiling(convolution, geometry);
    int64_t steps = tiling.slice * geometry->rows.taps * geometry->columns.taps;
    if (steps > LARGEST_SLICE)
        return lowering_unsupported(lowering, "a slice of the filter has more than %d steps",
                                    LARGEST_SLICE);

    Tile tile = plan_tile(lowering, &tiling);
    plan_items(lowering, &tiling, tile.width * lowering->target->lanes);
    plan_define(lowering, &tiling, tile);
    int64_t scratch_size = plan_scratch(&tiling, steps);
    int64_t blocks = convolution_finish(lowering, &tiling.geometry);
    lowering_add_part(lowering, "convolution", &tiling, sizeof tiling, blocks, scratch_size);
    return true;
}
