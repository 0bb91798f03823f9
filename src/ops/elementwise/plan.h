// From an operation on views of one shape to a part of the element-wise family.
#pragma once

#include "kernels/elementwise/tiling.h"
#include "ops/view.h"

typedef struct {
    Operation operation;
    int64_t domain;
    double constants[ELEMENTWISE_CONSTANTS]; // in a real domain
    int64_t wholes[ELEMENTWISE_CONSTANTS];   // the constants in an integer domain
    bool mixes_neighbours;                   // along the last axis, which must then stay last
    bool has_siblings;                       // other parts of this family, which share its macros
    int64_t generated[ELEMENTWISE_MOST_INPUTS]; // ACCESS_BITS, ACCESS_COUNTED, or 0
    AdamSetting adam[ADAM_SETTINGS];
    size_t input_count, output_count;
    View inputs[ELEMENTWISE_MOST_INPUTS], outputs[ELEMENTWISE_MOST_OUTPUTS];
} ElementwisePlan;

typedef struct {
    View *items[ELEMENTWISE_MOST_OPERANDS]; // the inputs, then the outputs
    size_t count;
} Views;

Views elementwise_views(ElementwisePlan *plan);
// Rearranges the plan's views.
void elementwise_add_part(Lowering *lowering, ElementwisePlan *plan);
