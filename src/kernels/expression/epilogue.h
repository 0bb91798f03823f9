// Runs an epilogue over finished sums, which are floats or int32, and stores its results:
//
//     EpiloguePlace matrix, run;
//     epilogue_locate(epilogue, batch, args, index, &matrix);
//     epilogue_move(epilogue, &matrix, row, column, &run);
//     epilogue_run(epilogue, &run, sums, count);
//
// All inputs of a point are read before its outputs are written, so an output may be an input.
#pragma once

#include "kernels/expression/epilogue_plan.h"
#include "kernels/expression/run.h"
#include "kernels/simd/partial.h"

// A static kernel unrolls its loops over the tensors, so it is told how many there can be.
#ifdef EPILOGUE_INPUTS
#define EPILOGUE_END(most, count) (most)
#else
#define EPILOGUE_INPUTS EXPRESSION_MOST_INPUTS
#define EPILOGUE_OUTPUTS EXPRESSION_MOST_OUTPUTS
#define EPILOGUE_RAGGED 1 // whether a run may end within a batch of vectors
#define EPILOGUE_END(most, count) (count)
#endif

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EPILOGUE_EACH(n, first, most, count)                    \
    EXPRESSION_UNROLL                                           \
    for (int64_t n = first; n < EPILOGUE_END(most, count); n++) \
        if (n < (count))
// NOLINTEND(bugprone-macro-parentheses)
#define EPILOGUE_EACH_INPUT(epilogue, n) \
    EPILOGUE_EACH(n, 1, EPILOGUE_INPUTS, (epilogue)->expression.input_count)
#define EPILOGUE_EACH_OUTPUT(epilogue, n) \
    EPILOGUE_EACH(n, 0, EPILOGUE_OUTPUTS, (epilogue)->expression.output_count)

// One point of the result, in each tensor.
typedef struct {
    const char *inputs[EPILOGUE_INPUTS];
    char *outputs[EPILOGUE_OUTPUTS];
} EpiloguePlace;

// The first point of matrix `index` of the batch.
KERNEL_INLINE void epilogue_locate(const Epilogue *epilogue, const Nest *batch, void *const args[],
                                   int64_t index, EpiloguePlace *place) {
    EPILOGUE_EACH_INPUT(epilogue, n) {
        place->inputs[n] = operand_at(&epilogue->inputs[n].operand, batch, args, index);
    }
    EPILOGUE_EACH_OUTPUT(epilogue, n) {
        place->outputs[n] = operand_at(&epilogue->outputs[n].operand, batch, args, index);
    }
}

KERNEL_INLINE int64_t epilogue_offset(const EpilogueMatrix *matrix, int64_t row, int64_t column) {
    return (row * matrix->row_stride + column * matrix->column_stride) *
           matrix->operand.element_size;
}

KERNEL_INLINE void epilogue_move(const Epilogue *epilogue, const EpiloguePlace *from, int64_t rows,
                                 int64_t columns, EpiloguePlace *to) {
    EPILOGUE_EACH_INPUT(epilogue, n) {
        to->inputs[n] = from->inputs[n] + epilogue_offset(&epilogue->inputs[n], rows, columns);
    }
    EPILOGUE_EACH_OUTPUT(epilogue, n) {
        to->outputs[n] = from->outputs[n] + epilogue_offset(&epilogue->outputs[n], rows, columns);
    }
}

// The strides are in elements.
KERNEL_INLINE void epilogue_copy(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                                 int64_t count, int64_t size) {
    for (int64_t i = 0; i < count; i++) {
        char *target = to + i * to_stride * size;
        const char *source = from + i * from_stride * size;
        if (size == 4)
            __builtin_memcpy(target, source, 4);
        else if (size == 2)
            __builtin_memcpy(target, source, 2);
        else if (size == 1)
            *target = *source;
        else
            __builtin_memcpy(target, source, 8);
    }
}

// Whether `count` points are the first lanes of a vector of floats, and not all of them.
KERNEL_INLINE int epilogue_is_partial(const EpilogueMatrix *matrix, int64_t count) {
    return count < LANES && matrix->column_stride == 1 &&
           ELEMENT_IS(matrix->operand.element, ELEMENT_FLOAT);
}

KERNEL_INLINE Numbers epilogue_load(const EpilogueMatrix *matrix, const char *from, int64_t count) {
    if (epilogue_is_partial(matrix, count))
        return NUMBERS_OF(partial_load(from, count));

    const Operand *operand = &matrix->operand;
    char bytes[sizeof(Numbers)];
    if (matrix->column_stride != 1 || count < LANES) {
        __builtin_memset(bytes, 0, sizeof bytes);
        epilogue_copy(bytes, 1, from, matrix->column_stride, count, operand->element_size);
        from = bytes;
    }
    return numbers_load(operand, from, domain_of(operand->element));
}

KERNEL_INLINE void epilogue_store(const EpilogueMatrix *matrix, char *to, int64_t count, Numbers x,
                                  int64_t domain) {
    if (epilogue_is_partial(matrix, count)) {
        partial_store(to, count, numbers_convert(x, domain, DOMAIN_FLOAT).part[0]);
        return;
    }

    char bytes[sizeof(Numbers)];
    int scatters = matrix->column_stride != 1 || count < LANES;
    numbers_store(&matrix->operand, scatters ? bytes : to, x, domain);
    if (scatters)
        epilogue_copy(to, matrix->column_stride, bytes, 1, count, matrix->operand.element_size);
}

// The address may lie past the tensor, so it is worked out as an integer.
KERNEL_INLINE void epilogue_prefetch(const EpilogueMatrix *matrix, const char *from,
                                     int64_t column) {
    uintptr_t address = (uintptr_t)from + (uintptr_t)epilogue_offset(matrix, 1, column);
    if (matrix->row_stride != 0 && matrix->column_stride == 1)
        __builtin_prefetch((const void *)address); // NOLINT(performance-no-int-to-ptr)
    __asm__ volatile(""); // or gcc drops the calls of a function that only prefetches
}

// The next run is usually a row below, and runs are too short for processors to foresee that.
KERNEL_INLINE void epilogue_prefetch_below(const Epilogue *epilogue, const EpiloguePlace *place,
                                           int64_t column) {
    EPILOGUE_EACH_INPUT(epilogue, n) {
        epilogue_prefetch(&epilogue->inputs[n], place->inputs[n], column);
    }
    EPILOGUE_EACH_OUTPUT(epilogue, n) {
        epilogue_prefetch(&epilogue->outputs[n], place->outputs[n], column);
    }
}

// How many of a run's `count` points the vector at `column` holds.
KERNEL_INLINE int64_t epilogue_lanes(int64_t column, int64_t count) {
    return EPILOGUE_RAGGED ? lesser(LANES, count - column) : LANES;
}

// Finishes `count` points of one row, from `place` on. The sums are read in whole vectors.
KERNEL_INLINE void epilogue_run(const Epilogue *epilogue, const EpiloguePlace *place,
                                const float *sums, int64_t count) {
    ExpressionFrame frame;
    int64_t batch = EXPRESSION_VECTORS(lesser(divide_up(count, LANES), EXPRESSION_BATCH));
    EPILOGUE_EACH_INPUT(epilogue, n) {
        if (epilogue->inputs[n].column_stride != 0)
            continue;
        frame.inputs[n][0] = epilogue_load(&epilogue->inputs[n], place->inputs[n], LANES);
        for (int64_t i = 1; i < batch; i++)
            frame.inputs[n][i] = frame.inputs[n][0];
    }

    for (int64_t start = 0; start < count; start += batch * LANES) {
        int64_t vectors = EXPRESSION_VECTORS(lesser(divide_up(count - start, LANES), batch));
        EXPRESSION_UNROLL
        for (int64_t i = 0; i < vectors; i++) {
            // A static batch that passes the end repeats its first vector.
            int64_t column =
                EPILOGUE_RAGGED && start + i * LANES >= count ? start : start + i * LANES;
            frame.inputs[0][i] = NUMBERS_OF(floats_load(ELEMENT_FLOAT, sums + column));
            EPILOGUE_EACH_INPUT(epilogue, n) {
                const EpilogueMatrix *matrix = &epilogue->inputs[n];
                if (matrix->column_stride != 0)
                    frame.inputs[n][i] =
                        epilogue_load(matrix, place->inputs[n] + epilogue_offset(matrix, 0, column),
                                      epilogue_lanes(column, count));
            }
        }

        epilogue_prefetch_below(epilogue, place, start);
        expression_run(&epilogue->expression, &frame, vectors);

        EXPRESSION_UNROLL
        for (int64_t i = 0; i < vectors; i++) {
            int64_t column = start + i * LANES;
            if (EPILOGUE_RAGGED && column >= count)
                break;
            EPILOGUE_EACH_OUTPUT(epilogue, n) {
                const EpilogueMatrix *matrix = &epilogue->outputs[n];
                epilogue_store(matrix, place->outputs[n] + epilogue_offset(matrix, 0, column),
                               epilogue_lanes(column, count), frame.outputs[n][i],
                               epilogue->expression.output_domains[n]);
            }
        }
    }
}
