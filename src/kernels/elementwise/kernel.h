// The element-wise family: finds the spans of a block, and runs one vector loop over each.
#pragma once

#include "kernels/elementwise/apply.h"
#include "kernels/elementwise/pack.h"

#if ELEMENTWISE_SHARING == SHARING_PAIRS
#include "kernels/simd/interleaved.h"
#endif
#if ELEMENTWISE_STREAMS
#include "kernels/simd/streaming.h"
#endif

// The points that the vector loop must take together.
#define ELEMENTWISE_GRAIN ((int64_t)LANES * ELEMENTWISE_SHARING)
// Whether a pair of vectors holds the even and the odd elements, rather than consecutive ones.
#define ELEMENTWISE_INTERLEAVES (ELEMENTWISE_SHARING == SHARING_PAIRS && KERNEL_ELEMENTS == 1 << 27)
_Static_assert(ELEMENT_BFLOAT16 == 27, "the preprocessor cannot read an enumerator");

// Whether any span is shorter than the grain, and the counts of operands. These are macros since
// many parts may share one copy of the code, and then their tilings are not constant.
#ifndef ELEMENTWISE_TAILS
#define ELEMENTWISE_TAILS 1
#define ELEMENTWISE_INPUTS (tiling->input_count)
#define ELEMENTWISE_OPERANDS (tiling->operand_count)
#endif

// Where the vector loop is to find input n: in its tensor, or else in scratch.
KERNEL_INLINE char *elementwise_open_input(const ElementwiseTiling *tiling, ElementwiseSpan *span,
                                           int64_t n) {
    const Operand *operand = &tiling->operands[n];
    char *buffer = span->scratch + n * ELEMENTWISE_BUFFER_BYTES;
#if ELEMENTWISE_ACCESSES >> ACCESS_BITS
    if (tiling->access[n] >= ACCESS_BITS) {
        elementwise_generate(tiling, span, n, buffer);
        return buffer;
    }
#endif
#if ELEMENTWISE_ACCESSES >> ACCESS_TRANSPOSED & 1
    if (tiling->access[n] == ACCESS_TRANSPOSED)
        return elementwise_open_panel(tiling, span, n);
#endif
    if (ELEMENTWISE_ACCESS_IS(n, ACCESS_CYCLIC))
        return buffer + span->first % tiling->cycle[n] * operand->element_size;
    char *start = operand_at(operand, &tiling->nest, span->args, span->first);
    if (ELEMENTWISE_ACCESS_IS(n, ACCESS_REPEATED)) {
        elementwise_repeat(buffer, start, operand->element_size);
    } else if (ELEMENTWISE_ACCESS_IS(n, ACCESS_PACKED)) {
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
    return operand_at(&tiling->operands[n], &tiling->nest, span->args, span->first);
}

// Moves output n to its tensor, if it was written to scratch.
KERNEL_INLINE void elementwise_close_output(const ElementwiseTiling *tiling,
                                            const ElementwiseSpan *span, int64_t n) {
    const Operand *operand = &tiling->operands[n];
    if (ELEMENTWISE_ACCESS_IS(n, ACCESS_PACKED))
        elementwise_pack(tiling, span, n, span->starts[n]);
    else if (ELEMENTWISE_TAILS && span->count < ELEMENTWISE_GRAIN)
        __builtin_memcpy(operand_at(operand, &tiling->nest, span->args, span->first),
                         span->starts[n], (uint64_t)(span->count * operand->element_size));
}

// The fallback's quick way for the floating types: runs the statement for each vector i, with a
// constant `element`, and returns.
#ifdef ELEMENTWISE_OPERATION
#define ELEMENTWISE_TRY_FLOATS(operand, statement)
#else
#define ELEMENTWISE_TRY(operand, kind, statement)                 \
    if (domain == DOMAIN_FLOAT && (operand)->element == (kind)) { \
        const int64_t element = (kind);                           \
        for (int64_t i = 0; i < vectors; i++)                     \
            (statement);                                          \
        return;                                                   \
    }
#define ELEMENTWISE_TRY_FLOATS(operand, statement)        \
    ELEMENTWISE_TRY(operand, ELEMENT_FLOAT, statement)    \
    ELEMENTWISE_TRY(operand, ELEMENT_BFLOAT16, statement) \
    ELEMENTWISE_TRY(operand, ELEMENT_FLOAT16, statement)
#endif

KERNEL_INLINE void elementwise_load(const Operand *input, const char *from, int64_t step,
                                    int64_t domain, Numbers *values, int64_t vectors) {
#if ELEMENTWISE_INTERLEAVES
    interleaved_load(from, values[0].part, values[1].part);
#elif ELEMENTWISE_SHARING == SHARING_BOOLS
    typedef int8_t Bools __attribute__((vector_size(VECTOR_BYTES)));
    values[0] = NUMBERS_OF(((Bools)floats_load(ELEMENT_FLOAT, from) == 0) + 1);
#else
    ELEMENTWISE_TRY_FLOATS(input, values[i].part[0] =
                                      (VBits)floats_load(element, from + i * LANES * step));
    ELEMENTWISE_UNROLL
    for (int64_t i = 0; i < ELEMENTWISE_VECTORS(vectors); i++)
        values[i] = numbers_load(input, from + i * LANES * step, domain);
#endif
}

KERNEL_INLINE void elementwise_store(const Operand *output, char *to, int64_t domain,
                                     const Numbers *values, int64_t vectors) {
#if ELEMENTWISE_INTERLEAVES
    interleaved_store(to, values[0].part[0], values[1].part[0]);
#elif ELEMENTWISE_SHARING == SHARING_PAIRS
    interleaved_store_in_order(to, (VFloat)values[0].part[0], (VFloat)values[1].part[0]);
#elif ELEMENTWISE_SHARING == SHARING_BOOLS
    floats_store(ELEMENT_FLOAT, to, (VFloat)values[0].part[0]);
#elif ELEMENTWISE_STREAMS
    streaming_store(to, (VFloat)values[0].part[0]);
#else
    ELEMENTWISE_TRY_FLOATS(output, floats_store(element, to + i * LANES * floats_size(element),
                                                (VFloat)values[i].part[0]));
    ELEMENTWISE_UNROLL
    for (int64_t i = 0; i < ELEMENTWISE_VECTORS(vectors); i++)
        numbers_store(output, to + i * LANES * output->element_size, values[i], domain);
#endif
}

// Loads the inputs that repeat one element, or else the others.
KERNEL_INLINE void elementwise_load_inputs(const ElementwiseTiling *tiling,
                                           const ElementwiseSpan *span, ElementwiseBatch *batch,
                                           int64_t first, int64_t vectors, int repeated) {
    ELEMENTWISE_UNROLL
    for (int64_t n = 0; n < ELEMENTWISE_INPUTS; n++) {
        const Operand *input = &tiling->operands[n];
        int64_t step = repeated ? 0 : input->element_size;
        if (ELEMENTWISE_ACCESS_IS(n, ACCESS_REPEATED) == repeated)
            elementwise_load(input, span->starts[n] + first * step, step, tiling->domain,
                             batch->inputs[n], vectors);
    }
}

// Every input is loaded before any output is stored, so they may be the same tensors.
KERNEL_INLINE void elementwise_step(const ElementwiseTiling *tiling, const ElementwiseSpan *span,
                                    ElementwiseBatch *batch, int64_t first) {
    int64_t vectors =
        ELEMENTWISE_VECTORS(lesser(divide_up(span->count - first, LANES), ELEMENTWISE_BATCH));
#ifdef ELEMENTWISE_OPERATION
    elementwise_load_inputs(tiling, span, batch, first, vectors, 0);
#else
    // One copy of the code for both kinds.
    for (int repeated = first == 0; repeated >= 0; repeated--)
        elementwise_load_inputs(tiling, span, batch, first, vectors, repeated);
#endif
    elementwise_apply(tiling, batch, vectors);
    ELEMENTWISE_UNROLL
    for (int64_t n = ELEMENTWISE_INPUTS; n < ELEMENTWISE_OPERANDS; n++) {
        const Operand *output = &tiling->operands[n];
        elementwise_store(output, span->starts[n] + first * output->element_size, tiling->domain,
                          batch->outputs[n - ELEMENTWISE_INPUTS], vectors);
    }
}

KERNEL_INLINE void elementwise_span(const ElementwiseTiling *tiling, ElementwiseSpan *span) {
    ELEMENTWISE_UNROLL
    for (int64_t n = 0; n < ELEMENTWISE_INPUTS; n++)
        span->starts[n] = elementwise_open_input(tiling, span, n);
    ELEMENTWISE_UNROLL
    for (int64_t n = ELEMENTWISE_INPUTS; n < ELEMENTWISE_OPERANDS; n++)
        span->starts[n] = elementwise_open_output(tiling, span, n);
    int64_t step = greater(ELEMENTWISE_GRAIN, (int64_t)ELEMENTWISE_BATCH * LANES);
    ElementwiseBatch batch;
    batch.factors = span->factors;
#if defined(ELEMENTWISE_OPERATION) && ELEMENTWISE_ACCESSES >> ACCESS_REPEATED & 1
    elementwise_load_inputs(tiling, span, &batch, 0, ELEMENTWISE_BATCH, 1);
#endif
    for (int64_t done = 0; done < span->count; done += step)
        elementwise_step(tiling, span, &batch, done);
    ELEMENTWISE_UNROLL
    for (int64_t n = ELEMENTWISE_INPUTS; n < ELEMENTWISE_OPERANDS; n++)
        elementwise_close_output(tiling, span, n);
}

// A span is whole grains, or less than one: a tail is a span of its own, which goes through
// scratch and needs no second copy of the loop.
KERNEL_INLINE void elementwise_measure(const ElementwiseTiling *tiling, ElementwiseSpan *span,
                                       int64_t end) {
#if defined(ELEMENTWISE_OPERATION) && !ELEMENTWISE_CUTS_ROWS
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
#if ELEMENTWISE_OPTIMISES
    AdamFactors factors = {0};
    if (operation_is_adam((Operation)ELEMENTWISE_CHOSEN(tiling->operation)))
        factors = adam_factors(tiling, args);
    span.factors = &factors;
#endif
#if ELEMENTWISE_ACCESSES >> ACCESS_CYCLIC & 1
    ELEMENTWISE_UNROLL
    for (int64_t n = 0; n < ELEMENTWISE_INPUTS; n++)
        if (tiling->access[n] == ACCESS_CYCLIC)
            elementwise_pack_cycles(tiling, span, n);
#endif
    int64_t end = lesser(span.first + tiling->block_points, tiling->points);
    for (; span.first < end; span.first += span.count) {
        elementwise_measure(tiling, &span, end);
        elementwise_span(tiling, &span);
    }
#if ELEMENTWISE_STREAMS
    streaming_finish();
#endif
    return 0;
}
