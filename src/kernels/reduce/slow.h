// The slow path of the reduce family: the sums of one strip again, in double.
#pragma once

#include "kernels/reduce/common.h"
#include "kernels/sweep/line.h"

#if REDUCE_STAGES & SWEEP_PROLOGUE
// Runs the prologue again for one element, and stores nothing.
KERNEL_INLINE double reduce_slow_prologue(const ReduceTiling *tiling, const Line *line,
                                          int64_t index) {
    const SweepStage *stage = &tiling->fusion.prologue;
    const SweepOperand *inputs = &tiling->fusion.operands[stage->inputs];
    if (REDUCE_FORM_HAS(tiling, REDUCE_PRODUCTS))
        return line_load(line, &inputs[0], index) *
               (line_load(line, &inputs[1], index) * line_load(line, &inputs[2], index));

    ExpressionFrame frame;
    EXPRESSION_UNROLL
    for (int64_t n = 0; n < stage->expression.input_count; n++)
        frame.inputs[n][0] = frame.inputs[n][1] =
            sweep_repeat(&inputs[n].run, line_at(line, &inputs[n], index));
    expression_run(&stage->expression, &frame, 1);
    return ((VFloat)frame.outputs[0][0].part[0])[0];
}
#else
#define reduce_slow_prologue(tiling, line, index) 0
#endif

LINE_COLD double reduce_slow_element(const ReduceTiling *tiling, const Line *line, int64_t index) {
    if (REDUCE_RUNS(tiling, SWEEP_PROLOGUE))
        return reduce_slow_prologue(tiling, line, index);
    return line_load(line, &tiling->x, index);
}

#if REDUCE_FORM & REDUCE_POWERS
// The magnitude whose term is the largest, or 1 if it cannot serve as a unit.
KERNEL_INLINE double reduce_slow_unit(const ReduceTiling *tiling, const Line *line, double p) {
    double unit = p > 0 ? 0 : __builtin_inf();
    for (int64_t i = 0; i < line->length; i++) {
        double size = __builtin_fabs(reduce_slow_element(tiling, line, i));
        if (p > 0 ? size > unit : size < unit)
            unit = size;
    }
    return unit > 0 && unit < __builtin_inf() ? unit : 1;
}

KERNEL_INLINE double reduce_slow_powers(const ReduceTiling *tiling, const Line *line) {
    int roots = REDUCE_FORM_HAS(tiling, REDUCE_ROOT) != 0;
    double p = tiling_real(tiling->exponent), sum = 0;
    double unit = roots ? reduce_slow_unit(tiling, line, p) : 1;
    for (int64_t i = 0; i < line->length; i++)
        sum += __builtin_pow(__builtin_fabs(reduce_slow_element(tiling, line, i)) / unit, p);
    return roots ? unit * __builtin_pow(sum, 1 / p) : sum;
}
#endif

LINE_COLD double reduce_slow_sum(const ReduceTiling *tiling, const Line *line) {
#if REDUCE_FORM & REDUCE_POWERS
    if (REDUCE_FORM_HAS(tiling, REDUCE_POWERS))
        return reduce_slow_powers(tiling, line);
#endif
    // Doubles have no wider type, so they are summed in larger units.
    double unit = REDUCE_KIND_IS(tiling, REDUCE_PLAIN_SUM) ? 0x1p64 : 1, sum = 0;
    for (int64_t i = 0; i < line->length; i++) {
        double term = reduce_slow_element(tiling, line, i) / unit;
        if (REDUCE_FORM_HAS(tiling, REDUCE_MAGNITUDES))
            term = __builtin_fabs(term);
        if (REDUCE_FORM_HAS(tiling, REDUCE_SQUARES))
            term *= term;
        sum += term;
    }

    if (REDUCE_FORM_HAS(tiling, REDUCE_ROOT))
        return __builtin_sqrt(sum);
    if (REDUCE_FORM_HAS(tiling, REDUCE_MEAN))
        sum /= (double)line->length;
    return sum * unit;
}

// Mends a strip's results. A sum that came out finite never overflowed, and stays. A norm may hide
// an underflow.
LINE_COLD Pair reduce_slow(const ReduceTiling *tiling, Strip strip, Pair results) {
    const Sweep *sweep = strip.sweep;
    union {
        Pair pair;
        float floats[2 * LANES];
        double doubles[LANES];
    } all = {results};
    int64_t count =
        SWEEP_HAS(sweep, SWEEP_ACROSS) ? lesser(sweep->lanes, sweep->width - strip.column) : 1;
    Line line = {strip, tiling->length};
    for (int64_t i = 0; i < count; i++, line.strip.column++) {
        int64_t lane = line_lane(sweep, i);
        int wide = REDUCE_KIND_IS(tiling, REDUCE_PLAIN_SUM);
        if (!REDUCE_FORM_HAS(tiling, REDUCE_SQUARES | REDUCE_POWERS) &&
            __builtin_isfinite(wide ? all.doubles[lane] : all.floats[lane]))
            continue;

        double sum = reduce_slow_sum(tiling, &line);
        if (wide)
            all.doubles[lane] = sum;
        else
            all.floats[lane] = (float)sum;
    }
    return all.pair;
}
