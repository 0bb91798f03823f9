// Finds an item, and stores its finished sums.
#pragma once

#include "kernels/convolution/geometry.h"
#include "kernels/expression/epilogue.h"
#include "kernels/product/tiling.h"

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

// Fetches an address, which may lie anywhere, into the second-level cache.
KERNEL_INLINE void convolution_fetch(uintptr_t address) {
    __builtin_prefetch((const void *)address, 0, 2); // NOLINT(performance-no-int-to-ptr)
    __asm__ volatile(""); // or gcc takes the caller for pure, and drops it
}

KERNEL_INLINE void convolution_fetch_pixels(const EpilogueMatrix *matrix, void *const args[],
                                            const ConvolutionItem *part) {
    const Operand *operand = &matrix->operand;
    if (matrix->row_stride == 0 || matrix->column_stride != 1)
        return;
    int64_t line =
        operand->offset + part->image * operand->stride[0] + part->row * operand->stride[1];
    uintptr_t first = (uintptr_t)args[operand->argument] +
                      (uintptr_t)(line * operand->element_size +
                                  epilogue_offset(matrix, part->column, part->output));
    for (int64_t i = 0; i < part->columns; i++)
        for (int64_t byte = 0; byte < part->outputs * operand->element_size;
             byte += PRODUCT_CACHE_LINE)
            convolution_fetch(first + (uintptr_t)(epilogue_offset(matrix, i, 0) + byte));
}

// Fetches what the epilogue will touch in the first row of `part`, so that it need not wait then.
KERNEL_INLINE void convolution_fetch_row(const ConvolutionGeometry *geometry, void *const args[],
                                         const ConvolutionItem *part) {
    const Epilogue *epilogue = &geometry->epilogue;
    EPILOGUE_EACH_INPUT(epilogue, n) {
        convolution_fetch_pixels(&epilogue->inputs[n], args, part);
    }
    EPILOGUE_EACH_OUTPUT(epilogue, n) {
        convolution_fetch_pixels(&epilogue->outputs[n], args, part);
    }
}

// Stores one of the item's rows, whose pixels' sums are `stride` floats apart.
KERNEL_INLINE void convolution_store_row(const ConvolutionGeometry *geometry, void *const args[],
                                         const ConvolutionItem *item, int64_t row,
                                         const float *sums, int64_t stride) {
    const Epilogue *epilogue = &geometry->epilogue;
    EpiloguePlace line = {0}, pixel = {0};
    epilogue_locate(epilogue, &geometry->lines, args,
                    item->image * geometry->rows.output + item->row + row, &line);
    for (int64_t i = 0, columns = item->columns, outputs = item->outputs; i < columns; i++) {
        epilogue_move(epilogue, &line, item->column + i, item->output, &pixel);
        epilogue_run(epilogue, &pixel, sums + i * stride, outputs);
    }
}
