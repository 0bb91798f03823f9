// The operator table of the host backend, kept in one piece for each group of operators.
#pragma once

#include "ops/lowering.h"

extern const Operator attention_operators[];
extern const Operator bag_operators[];
extern const Operator convolution_operators[];
extern const Operator elementwise_operators[];
extern const Operator expanded_operators[];
extern const Operator gather_operators[];
extern const Operator gating_operators[];
extern const Operator indexing_operators[];
extern const Operator moments_operators[];
extern const Operator movement_operators[];
extern const Operator padding_operators[];
extern const Operator pooling_operators[];
extern const Operator product_operators[];
extern const Operator reduction_operators[];
extern const Operator relayout_operators[];
extern const Operator resizing_operators[];
extern const Operator row_operators[];
extern const Operator scan_operators[];
extern const Operator slicing_operators[];
extern const Operator sort_operators[];

// NULL if there is no kernel for this type.
const Operator *operator_find(const char *type);
// NULL past the last row.
const Operator *operator_at(size_t place);
