// Plans the Sweep of a row operator or a reduction.
//
// If the contiguous axis is kept, the knob "tile_width" is the columns that advance together, and
// "segment_steps" the rows that are combined in registers at a time.
#pragma once

#include "kernels/sweep/stages.h"
#include "ops/axes.h"
#include "ops/fusion/fusion.h"

enum {
    SWEEP_MOST_OWN_VIEWS = 9,
    SWEEP_MOST_VIEWS = SWEEP_MOST_OWN_VIEWS + 2 * SWEEP_MOST_STAGE_OPERANDS
};

enum { FUSES_BOTH = FUSES_PROLOGUE | FUSES_EPILOGUE };

typedef struct {
    // The first is the input, which leads the order of the loops. The others are absent, or have
    // its shape. Those of the stages come after the family's own.
    View views[SWEEP_MOST_VIEWS];
    size_t count, staged; // all the views, and those of the stages
    int stages;           // SWEEP_PROLOGUE and SWEEP_EPILOGUE
    Axes reduced;
    uint32_t results; // a bit for each view that has one element for each sweep
    bool may_cross;   // the lanes may lie across a kept axis
    bool must_cross;  // whatever that costs
    bool wide_tiles;  // a tile may then have many strips
    bool needs_order; // the lanes must hold their elements in order
} SweepRequest;

// Checks that `result` has the shape of x without the reduced axes, or with them as 1, and then
// gives it the shape of x.
bool sweep_align_result(Lowering *lowering, View *result, const View *x, Axes reduced,
                        bool keep_dims);
// Input 0 and output 0, which must be floats unless a prologue or an epilogue stands between them
// and the operator.
bool sweep_read_input(Lowering *lowering, View *x);
bool sweep_read_output(Lowering *lowering, View *y);
// Adds SWEEP_PROLOGUE or SWEEP_EPILOGUE, after all of the family's own views. Its views go to the
// end of the request, where the caller must give them the shape of x.
void sweep_add_stage(Lowering *lowering, SweepRequest *request, int which,
                     const ExpressedCall *call, SweepStages *stages);
// As lowering_add_expression, for one that runs over whole steps.
ExpressionHandle sweep_add_expression(Lowering *lowering, const Expression *expression);
// Fills one operand for each view, defines the sweep's macros, and returns the number of blocks.
int64_t sweep_plan(Lowering *lowering, const SweepRequest *request, Sweep *sweep,
                   SweepOperand *operands, SweepStages *stages);
