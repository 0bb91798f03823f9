// Positions on an axis, which tensors hold as int32 or int64.
#pragma once

#include "kernels/operand.h"

KERNEL_INLINE int64_t index_load(int64_t element, const void *from) {
    return ELEMENT_IS(element, ELEMENT_INT32) ? *(const int32_t *)from : *(const int64_t *)from;
}

KERNEL_INLINE void index_store(int64_t element, void *to, int64_t index) {
    if (ELEMENT_IS(element, ELEMENT_INT32))
        *(int32_t *)to = (int32_t)index;
    else
        *(int64_t *)to = index;
}
