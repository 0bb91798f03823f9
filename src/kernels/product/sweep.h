// The walk that pairs.h and halves.h share. In each pass an item's rows are copied once, and sweep
// over a copy of one narrow panel after another. Meanwhile the next panel arrives from memory.
#pragma once

#include "kernels/product/store.h"

#ifdef PRODUCT_METHOD
#define PRODUCT_PAIRS_TILE ((MicroTile){PRODUCT_TILE_ROWS, PRODUCT_TILE_WIDTH, ELEMENT_FLOAT})
#else
#define PRODUCT_PAIRS_TILE ((MicroTile){8, 2, ELEMENT_FLOAT})
#endif

// One pass over a panel that is as wide as the tile.
typedef struct {
    float *scratch;
    int64_t rows, column;
    int64_t steps, groups; // the groups are summed in pairs, and the remaining steps plainly
    uintptr_t next;        // where the following panel starts in the right factor
    int first;             // whether the totals are not yet set
} ProductSweep;

typedef struct {
    uintptr_t address, pace;
} ProductShare;

// In bytes, from the item's first column. The only factor in strips is one in panels.
KERNEL_INLINE int64_t product_pairs_offset(ProductWindow right, int64_t step, int64_t column) {
    int64_t within = right.strip ? column % PRODUCT_PANEL : 0;
    return (column - within) * right.line_stride + step * right.depth_stride +
           within * right.element_size;
}

// The next panel, or else the next pass, or the next item.
KERNEL_INLINE uintptr_t product_pairs_next(const ProductTiling *tiling, const ProductItem *item,
                                           int64_t step, int64_t column) {
    int64_t following = column + (int64_t)PRODUCT_PAIRS_TILE.width * LANES;
    int64_t next = product_pairs_offset(item->right, 0, item->right.lines);
    if (following < item->right.lines)
        next = product_pairs_offset(item->right, step, following);
    else if (step + tiling->pass_steps < tiling->depth)
        next = product_pairs_offset(item->right, step + tiling->pass_steps, 0);
    return (uintptr_t)item->right.origin + (uintptr_t)next;
}

// Each group of each tile fetches a share of the next panel, at an even pace through LANES steps.
KERNEL_INLINE ProductShare product_pairs_share(const ProductTiling *tiling, uintptr_t next,
                                               uint64_t share) {
    const ProductFactor *right = &tiling->right;
    uint64_t size = (uint64_t)right->operand.element_size, pass = (uint64_t)tiling->pass_steps;
    uint64_t width = (uint64_t)PRODUCT_PAIRS_TILE.width * LANES;
    if (!right->strip && !right->along_depth) { // a vector of each step
        uint64_t vectors = width / LANES, stride = (uint64_t)right->depth_stride * size;
        if (share / vectors * LANES >= pass)
            return (ProductShare){next, 0};
        return (ProductShare){next + (share / vectors * stride + share % vectors * size) * LANES,
                              stride};
    }

    // The panel is a few long runs.
    uint64_t across = right->strip ? PRODUCT_PANEL : 1, runs = (width + across - 1) / across;
    int64_t shares = divide_up(tiling->item_rows, PRODUCT_PAIRS_TILE.rows) *
                     (tiling->pass_steps / PRODUCT_GROUP);
    uint64_t pieces = (uint64_t)greater(1, shares / (int64_t)runs);
    uint64_t pace = (pass * across * size + pieces * LANES - 1) / (pieces * LANES);
    if (share >= pieces * runs)
        return (ProductShare){next, 0};
    next += share / pieces * across * (uint64_t)right->line_stride * size;
    return (ProductShare){next + share % pieces * LANES * pace, pace};
}
