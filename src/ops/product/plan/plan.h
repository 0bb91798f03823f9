// Decides how a checked matrix product is computed: its method, register tile, cache blocks and
// split into blocks.
//
// A product with few columns is computed as its transpose, and matrices that share their right
// factor become one tall matrix. The methods, in kernels/product/:
//
//   dots    up to 56 rows (12 of int8, fewer if K is short), with plain weights stored [N,K]
//   stream  up to 16 rows (12 of int8), with plain weights stored [K,N]
//   panels  any rows, with floating weights in PANELS_16
//   pairs   x86-64-v4, floating, from 64 rows (48 with packed weights, 32 of bfloat16), 128
//           columns and a K of 144 that is a multiple of 16. Where it sums every step plainly,
//           it is about a tenth slower than panels
//   packed  everything else
//
// The knobs:
//
//   packing        between packed and a method that reads in place, up to 128 rows
//   pairs          whether to take that method, from 32 rows and columns
//   transpose      packed: which factor is swept by rows, and which is held in panels
//   tile_rows, tile_width    the register tile
//   item_rows, item_columns  the rectangle of the result that a block computes
//   run_bytes, stream_steps  stream: how long and how many the runs of weights are
//   unroll         the unrolling of the innermost loop
//   panel_steps    packed, pairs: how much of K is packed at once
//   pass_steps     dots, stream: how much of K is summed at once
//   left_in_place  whether float rows are read without a copy
//   sums_in_place  whether a float result takes its sums without a copy
//   left_bytes     dots, panels: how much of the second-level cache the rows take
//   split          packed, dots: whether a few items are made an even number, for threads
//   fewest_items   into how many pieces, at least, the columns are split for threads
//   resident       panels: whether the weights or the rows stay in the cache
//   widen          panels: whether 16-bit weights become floats once, or in each tile
//   prefetch       whether the next lines are fetched while these are multiplied
#pragma once

#include "kernels/product/tiling.h"
#include "ops/lowering.h"

// Takes a tiling with just its sizes, batch and operands, and adds the finished part. Its method
// is PRODUCT_PANELS if the right factor suits that, and is otherwise left to the plan.
void product_plan(Lowering *lowering, ProductTiling tiling, int64_t matrices);
