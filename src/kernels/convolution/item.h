// Finds an item, and stores its finished sums.
#pragma once

#include "kernels/convolution/geometry.h"
#include "kernels/expression/epilogue.h"

typedef struct {
    int64_t image, row, column, output; // of its corner
    int64_t rows, columns, outputs;     // its size
} ConvolutionItem;

// The compiler sees that this is constant, if all pieces are alike.
KERNEL_INLINE int64_t convolution_piece(int64_t extent, int64_t first, int64_t most) {
    return extent % most == 0 ? most : lesser(most, extent - first);
}

// Channels vary fastest, since their items read the same pixels.
KERNEL_INLINE ConvolutionItem convolution_item(const ConvolutionGeometry *geometry, int64_t index) {
    const ConvolutionAxis *rows = &geometry->rows, *columns = &geometry->columns;
    int64_t deep = divide_up(geometry->outputs, geometry->item_outputs);
    int64_t across = divide_up(columns->output, columns->item);
    int64_t down = divide_up(rows->output, rows->item);

    ConvolutionItem item = {.image = index / deep / across / down,
                            .row = index / deep / across % down * rows->item,
                            .column = index / deep % across * columns->item,
                            .output = index % deep * geometry->item_outputs};
    item.rows = convolution_piece(rows->output, item.row, rows->item);
    item.columns = convolution_piece(columns->output, item.column, columns->item);
    item.outputs = convolution_piece(geometry->outputs, item.output, geometry->item_outputs);
    return item;
}

// Stores one of the item's rows, whose pixels' sums are `stride` floats apart.
KERNEL_INLINE void convolution_store_row(const ConvolutionGeometry *geometry, void *const args[],
                                         const ConvolutionItem *item, int64_t row,
                                         const float *sums, int64_t stride) {
    const Epilogue *epilogue = &geometry->epilogue;
    EpiloguePlace line, pixel;
    epilogue_locate(epilogue, &geometry->lines, args,
                    item->image * geometry->rows.output + item->row + row, &line);
    for (int64_t i = 0, columns = item->columns, outputs = item->outputs; i < columns; i++) {
        epilogue_move(epilogue, &line, item->column + i, item->output, &pixel);
        epilogue_run(epilogue, &pixel, sums + i * stride, outputs);
    }
}
