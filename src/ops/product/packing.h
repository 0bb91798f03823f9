// Packing a product's weights ahead of time. PANELS_16 stores a [K, N] matrix as [N/16, K, 16],
// which the micro-kernel reads in place, front to back, on every target.
#pragma once

#include "ops/view.h"

typedef struct {
    size_t argument; // the right factor's place among the product's tensors
    Call pack;       // a TransData: its input is a view of that factor's buffer, its output solid
    Call product;    // the same tensors as before, but for the packed factor in its place
    int64_t bytes;   // of the packed factor
} ProductPacking;

// Whether `call` is a product that gains from a packed right factor. The new calls borrow from
// `call` and from `arena`.
bool product_packing_find(const Call *call, const Target *target, Arena *arena,
                          ProductPacking *packing);
// For any call whose second input is `factor`. `order` lists the axes of the packed storage from
// the outermost in memory, or is NULL to keep them as they are.
ProductPacking product_packing_make(Arena *arena, const Call *call, const View *factor,
                                    Format format, const int *order);
