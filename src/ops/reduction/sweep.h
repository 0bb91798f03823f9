// Plans the Sweep of a row operator or a reduction.
#pragma once

#include "kernels/sweep/plan.h"
#include "ops/axes.h"

enum { SWEEP_MOST_VIEWS = 9 };

typedef struct {
    // The first is the input, which leads the order of the loops. The others are absent, or have
    // its shape.
    View views[SWEEP_MOST_VIEWS];
    size_t count;
    Axes reduced;
    uint32_t results; // a bit for each view that has one element for each sweep
    uint32_t uniform; // and for each that must be the same in every lane, which makes them cross
    bool may_cross;   // the lanes may lie across a kept axis
    bool wide_tiles;  // a tile may then have many strips
    bool needs_order; // the lanes must hold their elements in order
} SweepRequest;

// Checks that `result` has the shape of x without the reduced axes, or with them as 1, and then
// gives it the shape of x.
bool sweep_align_result(Lowering *lowering, View *result, const View *x, Axes reduced,
                        bool keep_dims);
// Fills one operand for each view, defines the sweep's macros, and returns the number of blocks.
int64_t sweep_plan(Lowering *lowering, const SweepRequest *request, Sweep *sweep,
                   SweepOperand *operands);
