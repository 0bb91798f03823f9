// Running an expression inside a kernel. The family loads each input into a frame, in the input's
// own domain, calls expression_run, and stores each output from handle->output_domains[n]:
//
//     ExpressionFrame frame;
//     frame.inputs[n][i] = numbers_load(operand, from, domain_of(operand->element));
//     expression_run(&tiling->expression, &frame, vectors);
//     numbers_store(operand, to, frame.outputs[n][i], tiling->expression.output_domains[n]);
//
// A static kernel runs printed C on one vector (or a few), and the frame dissolves into registers
// if every index into it is a constant. The fallback interprets a step at a time over a batch,
// which spreads the cost of choosing the step. Neither changes the inputs.
#pragma once

#include "kernels/expression/handle.h"
#include "kernels/simd/numbers.h"

#ifdef KERNEL_IS_STATIC
#ifndef EXPRESSION_BATCH
#define EXPRESSION_BATCH 1 // a `lower` function may define it as 2 or 4
#endif
// The vectors that a run takes, when `count` are wanted: a static kernel takes a whole batch.
#define EXPRESSION_VECTORS(count) EXPRESSION_BATCH
#define EXPRESSION_UNROLL UNROLL
#else
#define EXPRESSION_BATCH (256 / LANES)
#define EXPRESSION_VECTORS(count) (count)
#define EXPRESSION_UNROLL
#endif

typedef struct {
    Numbers inputs[EXPRESSION_MOST_INPUTS][EXPRESSION_BATCH];
    Numbers outputs[EXPRESSION_MOST_OUTPUTS][EXPRESSION_BATCH];
    Numbers uniforms[EXPRESSION_MOST_STEPS + 1]; // what expression_prepare leaves for the runs
} ExpressionFrame;

#ifdef KERNEL_EXPRESSIONS
// A static kernel that has expressions. The emitter prints these after the families.
KERNEL_INLINE void expression_printed_prepare(int64_t number, ExpressionFrame *frame);
KERNEL_INLINE void expression_printed_run(int64_t number, ExpressionFrame *frame);
#elif !defined(KERNEL_IS_STATIC)
// interpreter.h, which the library compiles once for each level, under that level's name.
void expression_interpret(const ExpressionHandle *handle, int64_t first, int64_t end,
                          ExpressionFrame *frame, int64_t vectors);
#endif

// Only for an expression with uniform inputs (Expression.uniform_inputs): call it whenever they
// have been loaded, each into frame->inputs[n][0] alone. It computes what depends only on them.
KERNEL_INLINE void expression_prepare(const ExpressionHandle *handle, ExpressionFrame *frame) {
#ifdef KERNEL_EXPRESSIONS
    expression_printed_prepare(handle->number, frame);
#elif !defined(KERNEL_IS_STATIC)
    if (handle->prepared > 0)
        expression_interpret(handle, 0, handle->prepared, frame, 1);
#endif
    (void)handle, (void)frame;
}

// Computes the first EXPRESSION_VECTORS(vectors) of each output, from 1 to EXPRESSION_BATCH.
KERNEL_INLINE void expression_run(const ExpressionHandle *handle, ExpressionFrame *frame,
                                  int64_t vectors) {
#ifdef KERNEL_EXPRESSIONS
    expression_printed_run(handle->number, frame);
#elif !defined(KERNEL_IS_STATIC)
    expression_interpret(handle, handle->prepared, handle->length, frame, vectors);
#endif
    (void)handle, (void)frame, (void)vectors;
}
