// What the files of the row family share.
#pragma once

#include "kernels/row/tiling.h"
#include "kernels/sweep/sweep.h"

#ifdef ROW_KIND
#define ROW_KIND_IS(tiling, which) (ROW_KIND == (which))
#define ROW_HAS(tiling, operand) ((ROW_OPERANDS >> (operand)) & 1)
#define ROW_HOLDS_ANY(tiling, what) (ROW_HOLDS & (what))
#define ROW_RUNS(tiling, which) (ROW_STAGES & (which))
#define ROW_MAY_BE(which) (ROW_KIND == (which))
#define ROW_MAY_BE_SLOW(tiling) ROW_SLOW
#else
#define ROW_KIND_IS(tiling, which) ((tiling)->kind == (which))
#define ROW_HAS(tiling, operand) ((tiling)->operands[operand].run.argument >= 0)
#define ROW_HOLDS_ANY(tiling, what) ((tiling)->holds & (what))
#define ROW_RUNS(tiling, which) ((tiling)->stages & (which))
#define ROW_STAGES (SWEEP_PROLOGUE | SWEEP_EPILOGUE)
#define ROW_MAY_BE(which) 1
#define ROW_MAY_BE_SLOW(tiling) ((tiling)->slow)
#define ROW_SLOW 1
#endif
#define ROW_IS_HELD(tiling) ROW_HOLDS_ANY(tiling, ROW_HOLDS_X)
#define ROW_IS_NORM(tiling) \
    (ROW_KIND_IS(tiling, ROW_RMS_NORM) || ROW_KIND_IS(tiling, ROW_LAYER_NORM))
#define ROW_IS_SOFTMAX(tiling) \
    (ROW_KIND_IS(tiling, ROW_SOFTMAX) || ROW_KIND_IS(tiling, ROW_LOG_SOFTMAX))

// A row between its reading and its writing.
typedef struct {
    Pair factor; // of each value; for a log-softmax, what is added to it
    Pair slope;  // of x in a gradient; in a LayerNorm, what has been taken from the held row
    Pair held[];
} RowSlot;

_Static_assert(sizeof(RowSlot) == ROW_HEADER_STEPS * sizeof(Pair), "scratch is sized so");

// Whether the first lane is at least `low` and below `high`, which are not negative. NaN is not.
KERNEL_INLINE int row_is_between(VFloat x, float low, float high) {
    uint32_t least = ((VBits)vector_of(low))[0];
    return ((VBits)x)[0] - least < ((VBits)vector_of(high))[0] - least;
}

// With epsilon added.
KERNEL_INLINE VFloat row_variance(const RowTiling *tiling, Pair squares) {
    return sweep_fold_sum(&tiling->sweep, squares).first * (1 / (float)tiling->length) +
           (float)tiling_real(tiling->epsilon);
}
