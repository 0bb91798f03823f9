// Runs expressions over the steps of a sweep. Their operands may be of any element type, and one
// whose lanes have a stride of 0 is a single element.
#pragma once

#include "kernels/expression/run.h"
#include "kernels/sweep/stages.h"
#include "kernels/sweep/sweep.h"

// The steps that one run takes. The fallback has one copy of a run, outside its families' loops.
#define SWEEP_BATCH (EXPRESSION_BATCH / 2)
#ifdef KERNEL_IS_STATIC
#define SWEEP_RUN KERNEL_INLINE
#else
#define SWEEP_RUN KERNEL_OUTLINE
#endif

// Some steps of a segment, at most SWEEP_BATCH.
typedef struct {
    Strip strip;
    Segment segment;
    int64_t first, count;
} SweepBatch;

// The elements of a step side by side, whatever their size.
typedef struct {
    VFloat vectors[WIDE_DOMAINS_USED ? 4 : 2];
} SweepPacked;

// One element in every lane.
KERNEL_INLINE Numbers sweep_repeat(const Operand *operand, const char *from) {
    typedef uint8_t Bytes __attribute__((vector_size(VECTOR_BYTES)));
    typedef uint64_t Longs __attribute__((vector_size(VECTOR_BYTES)));
    VFloat same;
    if (operand->element_size == 4)
        same = (VFloat)((VBits){0} + *(const uint32_t *)from);
    else if (operand->element_size == 2)
        same = (VFloat)((VShorts){0} + *(const uint16_t *)from);
    else if (operand->element_size == 1)
        same = (VFloat)((Bytes){0} + *(const uint8_t *)from);
    else
        same = (VFloat)((Longs){0} + *(const uint64_t *)from);
    Pair twice = pair_of(same);
    return numbers_load(operand, &twice, domain_of(operand->element));
}

KERNEL_INLINE void stream_load_numbers(Stream stream, int64_t step, Numbers *two) {
    const Operand *operand = &stream.operand->run;
    int64_t size = operand->element_size, domain = domain_of(operand->element);
    const char *from = stream_at(stream, step);
    if (stream.operand->lane_stride == 0) {
        Numbers same = sweep_repeat(operand, from);
        // A NaN loses its payload, for the sake of interleaved_store.
        VFloat real = (VFloat)same.part[0];
        if (SWEEP_HAS(stream.sweep, SWEEP_INTERLEAVED) && domain == DOMAIN_FLOAT)
            same = NUMBERS_OF(vector_select(IS_NAN(real), vector_of(__builtin_nanf("")), real));
        two[0] = two[1] = same;
    } else if (DOMAIN_IS(domain, DOMAIN_FLOAT)) {
        Pair x = stream_load(stream, step);
        two[0] = NUMBERS_OF(x.first);
        two[1] = NUMBERS_OF(x.second);
    } else if (KERNEL_DOMAINS != 1 << DOMAIN_FLOAT) {
        SweepPacked packed = {0};
        if (STREAM_IS_STRIDED(stream) || STREAM_IS_PARTIAL(stream, step)) {
            sweep_move((char *)&packed, 1, from, stream.operand->lane_stride,
                       stream_count(stream, step), size);
            from = (const char *)&packed;
        }
        two[0] = numbers_load(operand, from, domain);
        two[1] = numbers_load(operand, from + LANES * size, domain);
    }
}

KERNEL_INLINE void stream_store_numbers(Stream stream, int64_t step, const Numbers *two,
                                        int64_t domain) {
    const Operand *operand = &stream.operand->run;
    int single = stream.operand->lane_stride == 0;
    int direct = !single && !STREAM_IS_STRIDED(stream) && !STREAM_IS_PARTIAL(stream, step);
    SweepPacked packed;
    char *to = direct ? stream_at(stream, step) : (char *)&packed;
    if (SWEEP_HAS(stream.sweep, SWEEP_INTERLEAVED) && !single) {
        interleaved_store(to, two[0].part[0], two[1].part[0]);
    } else {
        numbers_store(operand, to, two[0], domain);
        numbers_store(operand, to + LANES * operand->element_size, two[1], domain);
    }

    if (single)
        __builtin_memcpy(stream_at(stream, step), &packed, (uint64_t)operand->element_size);
    else if (SWEEP_HAS(stream.sweep, SWEEP_STRIDED | SWEEP_TAIL) && __builtin_expect(!direct, 0))
        stream_unpack(stream, step, &packed);
}

#define SWEEP_EACH_STEP(i, count) \
    for (int64_t i = 0; (i) < EXPRESSION_VECTORS(2 * (count)) / 2; (i)++)

KERNEL_INLINE void sweep_give(ExpressionFrame *frame, const Pair *values, int64_t count) {
    SWEEP_EACH_STEP (i, count) {
        frame->inputs[0][2 * i] = NUMBERS_OF(values[i].first);
        frame->inputs[0][2 * i + 1] = NUMBERS_OF(values[i].second);
    }
    (void)count;
}

KERNEL_INLINE void sweep_take(const ExpressionFrame *frame, Pair *values, int64_t count) {
    SWEEP_EACH_STEP (i, count) {
        values[i] = (Pair){(VFloat)frame->outputs[0][2 * i].part[0],
                           (VFloat)frame->outputs[0][2 * i + 1].part[0]};
    }
    (void)count;
}

// Replaces each of `count` values by an expression of it alone.
SWEEP_RUN void sweep_map(const ExpressionHandle *expression, Pair *values, int64_t count) {
    ExpressionFrame frame;
    sweep_give(&frame, values, count);
    expression_run(expression, &frame, 2 * count);
    sweep_take(&frame, values, count);
}

// Every input is loaded before any output is stored, so they may be the same tensors. `values` are
// what a prologue gives, or what an epilogue takes.
SWEEP_RUN void sweep_run(const SweepStages *stages, int which, SweepBatch batch, Pair *values) {
    int ends = which == SWEEP_EPILOGUE;
    const SweepStage *stage = ends ? &stages->epilogue : &stages->prologue;
    const ExpressionHandle *expression = &stage->expression;
    ExpressionFrame frame;
    if (ends)
        sweep_give(&frame, values, batch.count);
    EXPRESSION_UNROLL
    for (int64_t n = ends; n < expression->input_count; n++) {
        Stream input =
            strip_stream(batch.strip, batch.segment, &stages->operands[stage->inputs + n]);
        SWEEP_EACH_STEP (i, batch.count) {
            stream_load_numbers(input, batch.first + i, &frame.inputs[n][2 * i]);
        }
    }

    expression_run(expression, &frame, 2 * batch.count);

    EXPRESSION_UNROLL
    for (int64_t n = !ends; n < expression->output_count; n++) {
        Stream output =
            strip_stream(batch.strip, batch.segment, &stages->operands[stage->outputs + n]);
        SWEEP_EACH_STEP (i, batch.count) {
            stream_store_numbers(output, batch.first + i, &frame.outputs[n][2 * i],
                                 expression->output_domains[n]);
        }
    }
    if (!ends)
        sweep_take(&frame, values, batch.count);
}
