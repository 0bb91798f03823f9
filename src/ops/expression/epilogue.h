// Builds what turns an operator's sums into its results: the operator's own steps, such as a bias,
// and then those of the fusion that it anchors. kernels/expression/epilogue.h runs it.
#pragma once

#include "kernels/expression/epilogue_plan.h"
#include "ops/fusion/fusion.h"

enum { EPILOGUE_MOST_VIEWS = EXPRESSION_MOST_INPUTS + EXPRESSION_MOST_OUTPUTS };

// Returns the step of the sums, which are DTYPE_FLOAT or DTYPE_INT32.
int epilogue_begin(ExpressedCall *epilogue, Dtype sums);
// Returns the step of an operand, which has the result's shape.
int epilogue_read(ExpressedCall *epilogue, const View *operand);
// Adds the lowering's epilogue, if it has one, to the step `value`, and stores that in `result`.
bool epilogue_end(Lowering *lowering, ExpressedCall *epilogue, int value, const View *result);

// Lists its tensors, so that the caller can merge their axes with its own. Returns their number.
size_t epilogue_views(ExpressedCall *epilogue, View *views[EPILOGUE_MOST_VIEWS]);
// For a view that is [batch..., rows, columns].
EpilogueMatrix epilogue_matrix(const View *view);
// By now all the views are such.
void epilogue_lower(Lowering *lowering, const ExpressedCall *epilogue, Epilogue *plan);
// For an operator that computes the transpose of its result.
void epilogue_transpose(Epilogue *plan);
// Defines the macros of a static kernel, all of whose runs are multiples of `unit` points long.
void epilogue_define(Lowering *lowering, const Epilogue *plan, int64_t unit);
