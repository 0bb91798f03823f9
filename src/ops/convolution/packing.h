// Packing a convolution's filter ahead of time.
//
// A dense filter becomes PANELS_16 of [groups, slices, KH, KW, channels of a slice, O/groups], with
// strides that put each panel's taps side by side. A depthwise one gets contiguous channels.
#pragma once

#include "ops/product/packing.h"

// Like product_packing_find, for a Conv2D that gains from a packed filter.
bool convolution_packing_find(const Call *call, const Target *target, Arena *arena,
                              ProductPacking *packing);
