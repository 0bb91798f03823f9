// The element-wise family: finds the spans of a block, and runs one vector loop over each.
#pragma once

#include "kernels/elementwise/pack.h"
#include "kernels/expression/run.h"

// A static kernel defines these. They are macros since many parts may share one copy of the code,
// and then their tilings are not constant.
#ifndef KERNEL_IS_STATIC
#define ELEMENTWISE_INPUTS (tiling->input_count)
#define ELEMENTWISE_OPERANDS (tiling->operand_count)
#define ELEMENTWISE_SHARING SHARING_NONE
#define ELEMENTWISE_INTERLEAVES 0 // a pair holds the even and the odd elements
#define ELEMENTWISE_STREAMS 0     // stores pass the caches by
#define ELEMENTWISE_PREFETCH 0    // how far ahead inputs are fetched, in bytes
#define ELEMENTWISE_TAILS 1       // some span is shorter than the grain
#define ELEMENTWISE_CUTS_ROWS 1   // some span is shorter than the period
#endif

#if ELEMENTWISE_SHARING == SHARING_PAIRS
#include "kernels/simd/interleaved.h"
#endif
#if ELEMENTWISE_STREAMS
#include "kernels/simd/streaming.h"
#endif

// The points that the vector loop must take together.
#define ELEMENTWISE_GRAIN ((int64_t)LANES * ELEMENTWISE_SHARING)

// Where the vector loop is to find input n: in its tensor, or else in scratch.
KERNEL_INLINE char *elementwise_open_input(const ElementwiseTiling *tiling, ElementwiseSpan *span,
                                           int64_t n) {
    const Operand *operand = &tiling->operands[n].place;
    char *buffer = span->scratch + n * ELEMENTWISE_BUFFER_BYTES;
#if ELEMENTWISE_ACCESSES >> ACCESS_BITS
    if (tiling->operands[n].access >= ACCESS_BITS) {
        elementwise_generate(tiling, span, n, buffer);
        return buffer;
    }
#endif
#if ELEMENTWISE_ACCESSES >> ACCESS_TRANSPOSED & 1
    if (tiling->operands[n].access == ACCESS_TRANSPOSED)
        return elementwise_open_panel(tiling, span, n);
#endif
    if (ELEMENTWISE_ACCESS_IS(n, ACCESS_CYCLIC))
        return buffer + span->first % tiling->operands[n].cycle * operand->element_size;
    char *start = operand_at(operand, &tiling->nest, span->args, span->first);
    if (ELEMENTWISE_ACCESS_IS(n, ACCESS_PACKED)) {
        elementwise_pack(tiling, span, n, buffer);
    } else if (ELEMENTWISE_TAILS && span->count < ELEMENTWISE_GRAIN) {
        __builtin_memcpy(buffer, start, (uint64_t)(span->count * operand->element_size));
    } else {
        return start;
    }
    return buffer;
}

// Where the vector loop is to write output n.
KERNEL_INLINE char *elementwise_open_output(const ElementwiseTiling *tiling,
                                            const ElementwiseSpan *span, int64_t n) {
    if (ELEMENTWISE_ACCESS_IS(n, ACCESS_PACKED) ||
        (ELEMENTWISE_TAILS && span->count < ELEMENTWISE_GRAIN))
        return span->scratch + n * ELEMENTWISE_BUFFER_BYTES;
    return operand_at(&tiling->operands[n].place, &tiling->nest, span->args, span->first);
}

// Moves output n to its tensor, if it was written to scratch.
KERNEL_INLINE void elementwise_close_output(const ElementwiseTiling *tiling,
                                            const ElementwiseSpan *span, int64_t n) {
    const Operand *operand = &tiling->operands[n].place;
    if (ELEMENTWISE_ACCESS_IS(n, ACCESS_PACKED))
        elementwise_pack(tiling, span, n, span->starts[n]);
    else if (ELEMENTWISE_TAILS && span->count < ELEMENTWISE_GRAIN)
        __builtin_memcpy(operand_at(operand, &tiling->nest, span->args, span->first),
                         span->starts[n], (uint64_t)(span->count * operand->element_size));
}

// The fallback's quick way for the floating types: runs the statement for each vector i, with a
// constant `element`, and returns.
#ifdef KERNEL_IS_STATIC
#define ELEMENTWISE_TRY_FLOATS(operand, domain, statement)
#else
#define ELEMENTWISE_TRY(operand, domain, kind, statement)           \
    if ((domain) == DOMAIN_FLOAT && (operand)->element == (kind)) { \
        const int64_t element = (kind);                             \
        for (int64_t i = 0; i < vectors; i++)                       \
            (statement);                                            \
        return;                                                     \
    }
#define ELEMENTWISE_TRY_FLOATS(operand, domain, statement)        \
    ELEMENTWISE_TRY(operand, domain, ELEMENT_FLOAT, statement)    \
    ELEMENTWISE_TRY(operand, domain, ELEMENT_BFLOAT16, statement) \
    ELEMENTWISE_TRY(operand, domain, ELEMENT_FLOAT16, statement)
#endif

// Loads vectors that are `step` bytes apart, in the input's own domain.
KERNEL_INLINE void elementwise_load(const Operand *input, const char *from, int64_t step,
                                    Numbers *values, int64_t vectors) {
#if ELEMENTWISE_INTERLEAVES
    interleaved_load(from, values[0].part, values[1].part);
#elif ELEMENTWISE_SHARING == SHARING_BOOLS
    typedef int8_t Bools __attribute__((vector_size(VECTOR_BYTES)));
    values[0] = NUMBERS_OF(((Bools)floats_load(ELEMENT_FLOAT, from) == 0) + 1);
#else
    ELEMENTWISE_TRY_FLOATS(input, DOMAIN_FLOAT,
                           values[i].part[0] = (VBits)floats_load(element, from + i * step));
    EXPRESSION_UNROLL
    for (int64_t i = 0; i < EXPRESSION_VECTORS(vectors); i++)
        values[i] = numbers_load(input, from + i * step, domain_of(input->element));
#endif
}

KERNEL_INLINE void elementwise_store(const Operand *output, char *to, int64_t domain,
                                     const Numbers *values, int64_t vectors) {
#if ELEMENTWISE_INTERLEAVES
    interleaved_store(to, values[0].part[0], values[1].part[0]);
#elif ELEMENTWISE_ROUNDS_PAIRS
    interleaved_store_in_order(to, (VFloat)values[0].part[0], (VFloat)values[1].part[0]);
#elif ELEMENTWISE_SHARING == SHARING_BOOLS
    floats_store(ELEMENT_FLOAT, to, (VFloat)values[0].part[0]);
#elif ELEMENTWISE_STREAMS
    UNROLL
    for (int64_t i = 0; i < EXPRESSION_BATCH; i++)
        streaming_store(to + i * VECTOR_BYTES, (VFloat)values[i].part[0]);
#else
    ELEMENTWISE_TRY_FLOATS(
        output, domain,
        floats_store(element, to + i * LANES * floats_size(element), (VFloat)values[i].part[0]));
    EXPRESSION_UNROLL
    for (int64_t i = 0; i < EXPRESSION_VECTORS(vectors); i++)
        numbers_store(output, to + i * LANES * output->element_size, values[i], domain);
#endif
}

#if ELEMENTWISE_ACCESSES >> ACCESS_REPEATED & 1
// Loads the inputs that repeat one element, and computes what depends only on them.
KERNEL_INLINE void elementwise_prepare(const ElementwiseTiling *tiling, const ElementwiseSpan *span,
                                       ExpressionFrame *frame) {
    EXPRESSION_UNROLL
    for (int64_t n = 0; n < ELEMENTWISE_INPUTS; n++) {
        if (tiling->operands[n].access != ACCESS_REPEATED)
            continue;
        const Operand *input = &tiling->operands[n].place;
        VLongBits vectors[2] = {{0}};
        char *copies = (char *)vectors;
        elementwise_repeat(copies, operand_at(input, &tiling->nest, span->args, span->first),
                           input->element_size);
        elementwise_load(input, copies, 0, frame->inputs[n], 1);
    }
    expression_prepare(&tiling->expression, frame);
}
#endif

// A static kernel takes one vector (or pair) from loading to storing, in registers, and the
// fallback a batch. Every input is loaded before any output is stored, so they may be one tensor.
KERNEL_INLINE void elementwise_step(const ElementwiseTiling *tiling, const ElementwiseSpan *span,
                                    ExpressionFrame *frame, int64_t first) {
    int64_t vectors =
        EXPRESSION_VECTORS(lesser(divide_up(span->count - first, LANES), EXPRESSION_BATCH));
    EXPRESSION_UNROLL
    for (int64_t n = 0; n < ELEMENTWISE_INPUTS; n++) {
        const Operand *input = &tiling->operands[n].place;
        if (ELEMENTWISE_ACCESS_IS(n, ACCESS_REPEATED))
            continue;
        const char *from = span->starts[n] + first * input->element_size;
        elementwise_load(input, from, LANES * input->element_size, frame->inputs[n], vectors);
#if ELEMENTWISE_PREFETCH
        if (tiling->operands[n].access == ACCESS_DIRECT)
            __builtin_prefetch(from + ELEMENTWISE_PREFETCH);
#endif
    }

    expression_run(&tiling->expression, frame, vectors);

    EXPRESSION_UNROLL
    for (int64_t n = ELEMENTWISE_INPUTS; n < ELEMENTWISE_OPERANDS; n++) {
        const Operand *output = &tiling->operands[n].place;
        elementwise_store(output, span->starts[n] + first * output->element_size,
                          tiling->expression.output_domains[n - ELEMENTWISE_INPUTS],
                          frame->outputs[n - ELEMENTWISE_INPUTS], vectors);
    }
}

KERNEL_INLINE void elementwise_span(const ElementwiseTiling *tiling, ElementwiseSpan *span,
                                    ExpressionFrame *frame) {
    EXPRESSION_UNROLL
    for (int64_t n = 0; n < ELEMENTWISE_INPUTS; n++)
        if (!ELEMENTWISE_ACCESS_IS(n, ACCESS_REPEATED))
            span->starts[n] = elementwise_open_input(tiling, span, n);
    EXPRESSION_UNROLL
    for (int64_t n = ELEMENTWISE_INPUTS; n < ELEMENTWISE_OPERANDS; n++)
        span->starts[n] = elementwise_open_output(tiling, span, n);

    int64_t step = greater(ELEMENTWISE_GRAIN, (int64_t)EXPRESSION_BATCH * LANES);
    for (int64_t done = 0; done < span->count; done += step)
        elementwise_step(tiling, span, frame, done);

    EXPRESSION_UNROLL
    for (int64_t n = ELEMENTWISE_INPUTS; n < ELEMENTWISE_OPERANDS; n++)
        elementwise_close_output(tiling, span, n);
}

// A span is whole grains, or less than one: a tail is a span of its own, which goes through
// scratch and needs no second copy of the loop.
KERNEL_INLINE void elementwise_measure(const ElementwiseTiling *tiling, ElementwiseSpan *span,
                                       int64_t end) {
#if !ELEMENTWISE_CUTS_ROWS
    // Knowing this saves most of the arithmetic on addresses, which short rows would feel.
    span->count = tiling->period;
    span->first = (int64_t)((uint64_t)span->first / (uint64_t)span->count) * span->count;
    (void)end;
#else
    span->count = lesser(end - span->first, tiling->longest_span);
    if (tiling->period < tiling->points)
        span->count = lesser(span->count, tiling->period - span->first % tiling->period);
    if (ELEMENTWISE_TAILS && span->count > ELEMENTWISE_GRAIN)
        span->count &= -ELEMENTWISE_GRAIN;
#endif
}

KERNEL_INLINE int elementwise_kernel(const ElementwiseTiling *tiling, void *const args[],
                                     void *scratch, int64_t block) {
    ElementwiseSpan span = {args, scratch, block * tiling->block_points};
    ExpressionFrame frame;
#if ELEMENTWISE_ACCESSES >> ACCESS_CYCLIC & 1
    EXPRESSION_UNROLL
    for (int64_t n = 0; n < ELEMENTWISE_INPUTS; n++)
        if (tiling->operands[n].access == ACCESS_CYCLIC)
            elementwise_pack_cycles(tiling, span, n);
#endif
    int64_t end = lesser(span.first + tiling->block_points, tiling->points);
    for (; span.first < end; span.first += span.count) {
        elementwise_measure(tiling, &span, end);
#if ELEMENTWISE_ACCESSES >> ACCESS_REPEATED & 1
        if (tiling->reloads || span.first == block * tiling->block_points)
            elementwise_prepare(tiling, &span, &frame);
#endif
        elementwise_span(tiling, &span, &frame);
    }
#if ELEMENTWISE_STREAMS
    streaming_finish();
#endif
    return 0;
}
