// Depthwise convolutions: see tiling.h.
#pragma once

#ifdef DEPTHWISE_DIRECT
#include "kernels/depthwise/direct.h"
#else
#include "kernels/depthwise/staged.h"
#endif

KERNEL_INLINE int depthwise_kernel(const DepthwiseTiling *tiling, void *const args[], void *scratch,
                                   int64_t block) {
    const ConvolutionGeometry *geometry = &tiling->geometry;
    int64_t first = block * geometry->items_per_block;
    for (int64_t i = 0; i < geometry->items_per_block && first + i < geometry->items; i++) {
        ConvolutionItem item = convolution_item(geometry, first + i);
        depthwise_item(tiling, args, &item, scratch);
    }
    return 0;
}
