// From an expression over views of one shape to a part of the element-wise family.
//
// Contiguous rows are used where they lie, and a value for a whole row or call is read once. An
// input that repeats every 64 elements or fewer is copied once for a block, and a transposed one of
// 2- or 4-byte elements is turned in registers. Other strides, and rows of 32 elements or fewer
// that end in part of a vector, go through scratch.
//
// The knobs, beside those of sharing.h and lowering.h:
//
//   streaming_stores  whether contiguous float outputs of 8 MiB or more bypass the caches; by
//                     default a lone one does from 64 MiB on
//   prefetch_bytes    how far ahead 4 steps or more fetch their inputs, from 2^19 elements on
#pragma once

#include "kernels/elementwise/tiling.h"
#include "ops/view.h"

typedef struct {
    int64_t domain;        // that the inputs are converted to, for the expression's first steps
    Expression expression; // with the views' inputs and outputs, by the time a part is added
    bool mixes_neighbours; // along the last axis, which must then stay last
    bool has_siblings;     // other parts of this family, which share its macros
    int64_t generated[EXPRESSION_MOST_INPUTS]; // ACCESS_BITS, ACCESS_COUNTED, or 0
    size_t input_count, output_count;
    View inputs[EXPRESSION_MOST_INPUTS], outputs[EXPRESSION_MOST_OUTPUTS];
} ElementwisePlan;

typedef struct {
    View *items[ELEMENTWISE_MOST_OPERANDS]; // the inputs, then the outputs
    size_t count;
} Views;

Views elementwise_views(ElementwisePlan *plan);
// Rearranges the plan's views and steps. If the lowering asks to be `expressed`, it does that
// instead.
void elementwise_add_part(Lowering *lowering, ElementwisePlan *plan);
