// ExpandedDepthwise: the first two layers of an inverted residual block, in one call.
#include "ops/convolution/plan.h"

#include "kernels/expanded/tiling.h"
#include "kernels/product/tiling.h"
#include "ops/attribute.h"
#include "ops/expression/codec.h"
#include "ops/expression/epilogue.h"
#include "ops/operators.h"

#include <string.h>

enum { SLOT_X, SLOT_WEIGHTS, SLOT_WEIGHTS_BIAS, SLOT_FILTER, SLOT_BIAS };
enum { MOST_TAPS = 7, MOST_STRIDE = 2 };

typedef struct {
    View x, y;                  // [N,H,W,depth] and [N,H,W,C]
    View weights, weights_bias; // [depth,C] and [C]
    View filter, bias;          // [KH,KW,C] and [C]
    ConvolutionAxis rows, columns;
    Expression activation;
} Expanded;

// Floats, whose last axis is contiguous.
static bool input_read(Lowering *lowering, size_t slot, int rank, View *view) {
    if (!view_input(lowering, slot, rank == 1 ? VIEW_OPTIONAL : VIEW_REQUIRED, view))
        return false;
    if (!view->tensor)
        return true;
    if (view->rank != rank)
        return lowering_invalid(lowering, "%s has %d axes, not %d", view->label, view->rank, rank);
    if (view->dtype != DTYPE_FLOAT || view_element_count(view) == 0 ||
        !view_is_dense_from(view, rank - 1))
        return lowering_unsupported(lowering, "%s has no contiguous channels of float",
                                    view->label);
    return true;
}

static bool tensors_read(Lowering *lowering, Expanded *call) {
    if (!input_read(lowering, SLOT_X, 4, &call->x) ||
        !input_read(lowering, SLOT_WEIGHTS, 2, &call->weights) ||
        !input_read(lowering, SLOT_WEIGHTS_BIAS, 1, &call->weights_bias) ||
        !input_read(lowering, SLOT_FILTER, 3, &call->filter) ||
        !input_read(lowering, SLOT_BIAS, 1, &call->bias) ||
        !view_output(lowering, 0, VIEW_FLOATS, &call->y))
        return false;

    int64_t shape[] = {call->x.shape[3], call->filter.shape[2]};
    Integers channels = {shape + 1, 1};
    if (!view_expect_shape(lowering, &call->weights, (Integers){shape, 2}) ||
        (call->weights_bias.tensor &&
         !view_expect_shape(lowering, &call->weights_bias, channels)) ||
        (call->bias.tensor && !view_expect_shape(lowering, &call->bias, channels)))
        return false;
    return shape[1] >= CONVOLUTION_WIDEST_VECTOR ||
           lowering_unsupported(lowering, "it has fewer than %d channels",
                                CONVOLUTION_WIDEST_VECTOR);
}

static bool axes_read(Lowering *lowering, Expanded *call) {
    int64_t stride = 1;
    Integers pads = {0};
    if (!attribute_integer(lowering, "stride", &stride) ||
        !attribute_integers(lowering, "pads", &pads))
        return false;
    if (pads.count != 4 || stride < 1)
        return lowering_invalid(lowering, "it needs 4 pads and a stride of 1 or more");

    ConvolutionAxis *axes[] = {&call->rows, &call->columns};
    for (size_t i = 0; i < COUNT_OF(axes); i++) {
        int64_t input = call->x.shape[1 + i], taps = call->filter.shape[i];
        int64_t before = pads.items[2 * i], after = pads.items[2 * i + 1];
        if (taps > MOST_TAPS || stride > MOST_STRIDE || MAX(before, after) >= taps)
            return lowering_unsupported(
                lowering, "it has over %d taps, a stride over %d, or a pad as wide as the filter",
                MOST_TAPS, MOST_STRIDE);
        if (MIN(before, after) < 0 || before + input + after < taps)
            return lowering_invalid(lowering, "a pad is negative, or the filter does not fit");
        *axes[i] = (ConvolutionAxis){.input = input,
                                     .output = (before + input + after - taps) / stride + 1,
                                     .taps = taps,
                                     .stride = stride,
                                     .dilation = 1,
                                     .pad = before};
    }

    int64_t shape[] = {call->x.shape[0], call->rows.output, call->columns.output,
                       call->filter.shape[2]};
    return view_expect_shape(lowering, &call->y, (Integers){shape, COUNT_OF(shape)});
}

static bool activation_read(Lowering *lowering, Expression *activation) {
    Integers words = {0};
    if (!attribute_require(lowering, "activation") ||
        !attribute_integers(lowering, "activation", &words))
        return false;
    if (!expression_decode(words, activation, lowering->error))
        return error_at(lowering->error, "the attribute activation");

    if (activation->input_count != 1 || activation->inputs[0] != DTYPE_FLOAT ||
        activation->output_count != 1 ||
        expression_dtype(activation, activation->outputs[0]) != DTYPE_FLOAT)
        return lowering_invalid(lowering, "the activation must take one float and give one");
    return true;
}

static bool epilogue_describe(Lowering *lowering, Expanded *call, Epilogue *plan) {
    ExpressedCall epilogue;
    int value = epilogue_begin(&epilogue, DTYPE_FLOAT);
    if (call->bias.tensor) {
        if (!view_broadcast(lowering, &call->bias, view_shape(&call->y)))
            return false;
        int term = epilogue_read(&epilogue, &call->bias);
        value = expression_apply(&epilogue.expression, PRIMITIVE_ADD, value, term);
    }
    if (!epilogue_end(lowering, &epilogue, value, &call->y))
        return false;
    epilogue_lower(lowering, &epilogue, plan);
    return true;
}

// Wide items gain more than a ring in the first-level cache would. Each band of rows expands some
// of its neighbours' again, so bands are tall; with two, a thread still keeps its rows between
// calls.
static void plan_items(Lowering *lowering, ConvolutionGeometry *geometry) {
    ConvolutionAxis *rows = &geometry->rows, *columns = &geometry->columns;
    int64_t ring = lowering_choose(lowering, "ring_words", 24576, 6144, 12288, 24576, 49152);
    int64_t step = CONVOLUTION_WIDEST_VECTOR, outputs = geometry->outputs;
    geometry->item_outputs = step;
    for (int64_t width = 2 * step; width <= MIN(3 * step, outputs); width += step)
        if (round_up(outputs, width) == round_up(outputs, step) &&
            rows->taps * columns->input * width <= ring)
            geometry->item_outputs = width;

    int64_t band = lowering_choose(lowering, "band_rows", 28, 7, 14, 28, 56);
    convolution_cut(columns, columns->output, 1);
    convolution_cut(rows, MIN(band, divide_up(rows->output, 2)), 1);
}

// The length that passes the end of a row least, among those that keep the multipliers busy.
static int64_t tile_length(int64_t extent, int64_t longest) {
    int64_t best = MIN(longest, extent);
    for (int64_t length = best - 1; 3 * length >= 2 * longest; length--)
        if (round_up(extent, length) < round_up(extent, best))
            best = length;
    return best;
}

static void plan_tiles(Lowering *lowering, const ConvolutionGeometry *geometry) {
    const Target *target = lowering->target;
    const ConvolutionAxis *columns = &geometry->columns;
    int64_t vectors = geometry->item_outputs / target->lanes;
    if (vectors > 3)
        vectors = vectors % 3 == 0 ? 3 : 2;
    int64_t pixels = MIN((target->registers - 1) / vectors - 1, MICRO_MOST_ROWS);
    lowering_define(lowering, "EXPANDED_VECTORS", vectors);
    lowering_define(lowering, "EXPANDED_PIXELS", tile_length(columns->input, pixels));

    int64_t longest = target->registers > 16 ? EXPANDED_LONGEST_TILE : DEPTHWISE_LONGEST_TILE;
    lowering_define(lowering, "DEPTHWISE_TILE", tile_length(columns->output, longest));
    lowering_define(lowering, "DEPTHWISE_TAPS", columns->taps);
    lowering_define(lowering, "DEPTHWISE_STRIDE", columns->stride);
}

static bool lower_expanded(Lowering *lowering) {
    Expanded call;
    if (!tensors_read(lowering, &call) || !axes_read(lowering, &call) ||
        !activation_read(lowering, &call.activation))
        return false;

    ExpandedTiling tiling = {.depth = call.x.shape[3],
                             .weights = operand_of(&call.weights),
                             .bias = operand_of(&call.weights_bias),
                             .activation = lowering_add_expression(lowering, &call.activation)};
    ConvolutionGeometry *geometry = &tiling.depthwise.geometry;
    *geometry = (ConvolutionGeometry){.rows = call.rows,
                                      .columns = call.columns,
                                      .outputs = call.y.shape[3],
                                      .multiplier = 1,
                                      .x = operand_of(&call.x),
                                      .filter = operand_of(&call.filter),
                                      .lines = {2, {call.y.shape[0], call.y.shape[1]}}};
    const int64_t *x = call.x.stride, *filter = call.filter.stride;
    memcpy(geometry->x.stride, (int64_t[]){x[0], 1, x[1], x[2]}, 4 * sizeof *x);
    memcpy(geometry->filter.stride, (int64_t[]){1, 0, filter[0], filter[1]}, 4 * sizeof *filter);
    if (!epilogue_describe(lowering, &call, &geometry->epilogue))
        return false;

    lowering->operations =
        2 * (double)view_element_count(&call.x) * (double)geometry->outputs +
        2 * (double)view_element_count(&call.y) * (double)(call.rows.taps * call.columns.taps);
    plan_items(lowering, geometry);
    plan_tiles(lowering, geometry);
    lowering_define(lowering, "EXPANDED_UNROLLS", depthwise_may_repeat(&call.activation));
    int64_t scratch_size = depthwise_plan_scratch(&tiling.depthwise, EXPANDED_LONGEST_TILE);
    int64_t blocks = convolution_finish(lowering, geometry);
    lowering_add_part(lowering, "expanded", &tiling, sizeof tiling, blocks, scratch_size);
    return true;
}

const Operator expanded_operators[] = {
    {"ExpandedDepthwise", lower_expanded, "stride pads activation", .fuses = FUSES_EPILOGUE},
    {0},
};
