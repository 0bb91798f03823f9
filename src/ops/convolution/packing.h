// Packing a convolution's filter ahead of time.
#pragma once

#include "ops/product/packing.h"

// Like product_packing_find, for a Conv2D that gains from a packed filter.
bool convolution_packing_find(const Call *call, const Target *target, Arena *arena,
                              ProductPacking *packing);
