// The slow path of the reduce family: the sums of one tile again, in double.
#pragma once

#include "kernels/reduce/common.h"
#include "kernels/sweep/line.h"

#if !defined(REDUCE_KIND) || defined(REDUCE_NEEDS_POWER)
// The magnitude whose term is the largest, or 1 if it cannot serve as a unit.
KERNEL_INLINE double reduce_slow_unit(const ReduceTiling *tiling, const Line *line, double p) {
    double unit = p > 0 ? 0 : __builtin_inf();
    for (int64_t i = 0; i < line->length; i++) {
        double size = __builtin_fabs(line_load(line, &tiling->x, i));
        if (p > 0 ? size > unit : size < unit)
            unit = size;
    }
    return unit > 0 && unit < __builtin_inf() ? unit : 1;
}

KERNEL_INLINE double reduce_slow_powers(const ReduceTiling *tiling, const Line *line) {
    int roots = REDUCE_ENDING_IS(tiling, REDUCE_ROOT);
    double p = tiling_real(tiling->exponent), sum = 0;
    double unit = roots ? reduce_slow_unit(tiling, line, p) : 1;
    for (int64_t i = 0; i < line->length; i++)
        sum += __builtin_pow(__builtin_fabs(line_load(line, &tiling->x, i)) / unit, p);
    return roots ? unit * __builtin_pow(sum, 1 / p) : sum;
}
#else
#define reduce_slow_powers(tiling, line) 0
#endif

KERNEL_INLINE double reduce_slow_sum(const ReduceTiling *tiling, const Line *line) {
    // Doubles have no wider type, so they are summed in larger units.
    double unit = ELEMENT_IS(tiling->x.run.element, ELEMENT_DOUBLE) ? 0x1p64 : 1, sum = 0;
    for (int64_t i = 0; i < line->length; i++) {
        double term = line_load(line, &tiling->x, i) / unit;
        if (REDUCE_TERM_IS(tiling, REDUCE_MAGNITUDE))
            term = __builtin_fabs(term);
        if (REDUCE_TERM_IS(tiling, REDUCE_SQUARE))
            term *= term;
        if (REDUCE_TERM_IS(tiling, REDUCE_PRODUCT))
            term *= line_load(line, &tiling->factor, i) * line_load(line, &tiling->scale, i);
        sum += term;
    }

    if (REDUCE_ENDING_IS(tiling, REDUCE_ROOT))
        return __builtin_sqrt(sum);
    if (REDUCE_ENDING_IS(tiling, REDUCE_DIVIDE))
        sum /= (double)line->length;
    return sum * unit;
}

// A sum that came out finite never overflowed, and stays. A norm may hide an underflow.
LINE_COLD void reduce_slow(const ReduceTiling *tiling, void *const args[], int64_t position,
                           int64_t first, int64_t end) {
    Line line = {{&tiling->sweep, args, position, first}, tiling->length};
    for (; line.strip.column < end; line.strip.column++) {
        if (REDUCE_TERM_IS(tiling, REDUCE_POWER))
            line_store(&line, &tiling->y, 0, reduce_slow_powers(tiling, &line));
        else if (REDUCE_TERM_IS(tiling, REDUCE_SQUARE) ||
                 !__builtin_isfinite(line_load(&line, &tiling->y, 0)))
            line_store(&line, &tiling->y, 0, reduce_slow_sum(tiling, &line));
    }
}
