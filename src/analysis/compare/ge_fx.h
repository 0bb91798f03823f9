// Compares the kernels of a GE dump with the nodes of an FX dump, which is the reference whether it
// is A or B. Only the fx_map.json in the GE dump says what pairs with what.
#pragma once

#include "analysis/compare/findings.h"

// Whether one of the comparison's trees is a GE dump with a map, and the other an FX dump.
bool ge_fx_applies(const Comparison *comparison);
// Fails if the FX dump holds several runs, or on an interrupt.
bool ge_fx_compare(Comparison *comparison, const Thresholds *thresholds, Error *error);
