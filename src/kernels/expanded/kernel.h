// Depthwise convolutions of an expansion: see tiling.h.
#pragma once

#include "kernels/depthwise/staged.h"
#include "kernels/expanded/tiling.h"

// The register tile of the expansion. Its vectors divide an item's channels.
#ifndef EXPANDED_PIXELS // the fallback
#define EXPANDED_PIXELS 6
#define EXPANDED_VECTORS (LANES == CONVOLUTION_WIDEST_VECTOR ? 1 : 2)
#define EXPANDED_UNROLLS 0 // whether the activation is repeated for each register of the tile
#endif

KERNEL_INLINE const float *expanded_at(const Operand *operand, void *const args[], int64_t index) {
    return (const float *)args[operand->argument] + operand->offset + index;
}

KERNEL_INLINE void expanded_activate(const ExpandedTiling *tiling, float *values, int64_t vectors) {
    ExpressionFrame frame;
    _Pragma("GCC unroll 3") for (int64_t start = 0; start < vectors; start += EXPRESSION_BATCH) {
        int64_t batch = EXPRESSION_VECTORS(lesser(vectors - start, EXPRESSION_BATCH));
        float *at = values + start * LANES;
        for (int64_t i = 0; i < batch; i++)
            frame.inputs[0][i] = NUMBERS_OF(floats_load(ELEMENT_FLOAT, at + i * LANES));
        expression_run(&tiling->activation, &frame, batch);
        for (int64_t i = 0; i < batch; i++)
            floats_store(ELEMENT_FLOAT, at + i * LANES, (VFloat)frame.outputs[0][i].part[0]);
    }
}

// Expands a tile's pixels, but for the `spare` last ones, into the tile's vectors from `channel`.
KERNEL_INLINE void expanded_tile(const ExpandedTiling *tiling, void *const args[],
                                 const float *pixels, int64_t spare, int64_t channel, float *to) {
    const MicroTile tile = {.rows = EXPANDED_PIXELS, .width = EXPANDED_VECTORS};
    MicroOperands operands = {.step_stride = convolution_stride(&tiling->weights, 0)};
    micro_set_rows(tile, &operands, pixels, tiling->depthwise.geometry.x.stride[CONVOLUTION_COLUMN],
                   spare);
    UNROLL
    for (int64_t i = 0; i < tile.width; i++)
        operands.vectors[i] =
            (const char *)expanded_at(&tiling->weights, args, channel + i * LANES);

    MicroSums sums;
    micro_clear(tile, sums);
    micro_accumulate(tile, sums, &operands, tiling->depth);

    MicroTotals totals = micro_totals(to, tiling->depthwise.width, 1);
    totals.spare_rows = spare;
    if (tiling->bias.argument >= 0)
        totals.from = expanded_at(&tiling->bias, args, channel);
    if (!EXPANDED_UNROLLS) {
        micro_flush(tile, sums, totals);
        return;
    }

    UNROLL
    for (int64_t i = 0; i < tile.width; i++) {
        VFloat bias = floats_load(ELEMENT_FLOAT, totals.from + i * LANES);
        UNROLL
        for (int64_t row = 0; row < tile.rows - spare; row++) {
            VFloat sum = bias + sums[row][i];
            expanded_activate(tiling, (float *)&sum, 1);
            floats_store(ELEMENT_FLOAT, to + row * totals.to_stride + i * LANES, sum);
        }
    }
}

// An item's share of a row of the result is in short runs, which processors do not foresee. This
// asks for those that lie under a tile of the expansion, from `pixel` on.
KERNEL_INLINE void expanded_prefetch(const DepthwiseTiling *tiling, const char *result,
                                     int64_t pixel) {
    const EpilogueMatrix *matrix = &tiling->geometry.epilogue.outputs[0];
    int64_t stride = tiling->geometry.columns.stride;
    for (int64_t i = 0; i < divide_up(EXPANDED_PIXELS, stride); i++)
        for (int64_t j = 0; j < tiling->width; j += CONVOLUTION_WIDEST_VECTOR)
            micro_prefetch((uintptr_t)result +
                           (uintptr_t)epilogue_offset(matrix, pixel / stride + i, j));
}

// Fills a slot of the ring, but for its padding. The last tile steps back to fit.
KERNEL_INLINE void expanded_row(const ExpandedTiling *tiling, void *const args[],
                                const ConvolutionItem *item, int64_t row, float *slot,
                                const char *result) {
    const ConvolutionGeometry *geometry = &tiling->depthwise.geometry;
    const ConvolutionAxis *columns = &geometry->columns;
    const Operand *x = &geometry->x;
    const float *line = (const float *)convolution_image(geometry, args, item->image) +
                        row * x->stride[CONVOLUTION_ROW];
    int64_t width = tiling->depthwise.width, pixels = lesser(columns->input, EXPANDED_PIXELS);

    for (int64_t i = 0; i < columns->input; i += pixels) {
        int64_t first = lesser(i, columns->input - pixels);
        float *to = slot + (columns->pad + first) * width;
        if (result)
            expanded_prefetch(&tiling->depthwise, result, first);
        for (int64_t j = 0; j < width; j += (int64_t)EXPANDED_VECTORS * LANES)
            expanded_tile(tiling, args, line + first * x->stride[CONVOLUTION_COLUMN],
                          EXPANDED_PIXELS - pixels, item->output + j, to + j);
        if (!EXPANDED_UNROLLS)
            expanded_activate(tiling, to, pixels * width / LANES);
    }
}

KERNEL_INLINE void expanded_item(const ExpandedTiling *tiling, void *const args[],
                                 const ConvolutionItem *item, float *scratch) {
    const DepthwiseTiling *depthwise = &tiling->depthwise;
    const ConvolutionGeometry *geometry = &depthwise->geometry;
    const ConvolutionAxis *axis = &geometry->rows;

    // An item that is short of channels steps back to compute enough, and stores only its own.
    ConvolutionItem whole = *item;
    whole.outputs = depthwise->width;
    whole.output = lesser(item->output, geometry->outputs - whole.outputs);
    const float *sums = scratch + depthwise->sums_start + (item->output - whole.output);
    depthwise_stage_filter(depthwise, args, &whole, scratch + depthwise->filter_start);

    int64_t before = geometry->columns.pad * depthwise->width;
    int64_t after = before + geometry->columns.input * depthwise->width;
    for (int64_t slot = 0; slot < axis->taps; slot++) {
        float *padded = scratch + slot * depthwise->slot_size;
        convolution_clear(padded, before);
        convolution_clear(padded + after, depthwise->slot_size - after);
    }

    int64_t expanded_end = 0; // the ring has the rows just before it
    for (int64_t row = 0; row < item->rows; row++) {
        EpiloguePlace line, result = {0};
        epilogue_locate(&geometry->epilogue, &geometry->lines, args,
                        item->image * axis->output + item->row + row, &line);
        epilogue_move(&geometry->epilogue, &line, 0, item->output, &result);

        int64_t top = (item->row + row) * axis->stride - axis->pad;
        DepthwiseRows rows;
        rows.first = greater(0, -top);
        rows.end = lesser(axis->taps, axis->input - top);
        for (int64_t tap = rows.first; tap < rows.end; tap++) {
            float *slot = scratch + (top + tap) % axis->taps * depthwise->slot_size;
            rows.staged[tap] = slot;
            if (top + tap >= expanded_end)
                expanded_row(tiling, args, &whole, top + tap, slot,
                             tap == rows.end - 1 ? result.outputs[0] : 0);
        }
        expanded_end = top + rows.end;

        depthwise_sum_row(depthwise, &whole, &rows, scratch);
        convolution_store_row(geometry, args, item, row, sums, depthwise->width);
    }
}

KERNEL_INLINE int expanded_kernel(const ExpandedTiling *tiling, void *const args[], void *scratch,
                                  int64_t block) {
    const ConvolutionGeometry *geometry = &tiling->depthwise.geometry;
    int64_t first = block * geometry->items_per_block;
    for (int64_t i = 0; i < geometry->items_per_block && first + i < geometry->items; i++) {
        ConvolutionItem item = convolution_item(geometry, first + i);
        expanded_item(tiling, args, &item, scratch);
    }
    return 0;
}
