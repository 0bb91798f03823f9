// A product's plan while it is made, and the steps that make it.
#pragma once

#include "kernels/product/tiling.h"
#include "ops/lowering.h"
#include "ops/pieces.h"

enum {
    BLOCK_WORK = 1 << 17, // multiply-adds that are worth a thread's while
    LOADING_ROWS = 4,     // loading the right factor costs about as much as this many rows do
};

typedef struct {
    Lowering *lowering;
    ProductTiling tiling;
    int64_t matrices, lanes;
    bool integer;
    int64_t steps;                               // the depth, in pairs if the factors are integers
    int64_t tile_rows, tile_width, tile_columns; // the width is in vectors
    int64_t row_unit, column_unit;               // items are multiples of these
    int64_t features;                            // those that the method asks for
} ProductPlan;

// These two choose their own tile.
bool product_takes_pairs(const ProductPlan *plan);
void product_plan_pairs(ProductPlan *plan);
void product_plan_panels(ProductPlan *plan);

// Any other product gets a method, which may transpose it, then a tile, and then that method's
// plan.
void product_choose_method(ProductPlan *plan);
void product_choose_tile(ProductPlan *plan);
void product_plan_packed(ProductPlan *plan);
void product_plan_skinny(ProductPlan *plan);

// The rest is for the methods.

bool product_has_epilogue(const ProductTiling *tiling);
// The least multiple of `unit` that is whole strips of the factor, if they cut the given axis.
int64_t product_strip_unit(const ProductFactor *factor, bool depth, int64_t unit);
// The steps of equal passes: about `most` at most, a multiple of `unit`, and whole strips.
int64_t product_pass_size(const ProductPlan *plan, int64_t most, int64_t unit);
int64_t product_item_count(const ProductPlan *plan);
// More items mean more packing, so they are made only to feed threads: a few, and an even number.
void product_split_items(ProductPlan *plan, bool columns);
// Which of the copies in scratch a product of floats can do without.
void product_choose_in_place(ProductPlan *plan);
