// Decides how a checked matrix product is computed: its method, register tile, cache blocks and
// split into blocks.
#pragma once

#include "kernels/product/tiling.h"
#include "ops/lowering.h"

// Takes a tiling with just its sizes, batch and operands, and adds the finished part. Its method
// is PRODUCT_PANELS if the right factor suits that, and is otherwise left to the plan.
void product_plan(Lowering *lowering, ProductTiling tiling, int64_t matrices);
