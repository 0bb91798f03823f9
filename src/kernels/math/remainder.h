// The remainder of float vectors. It is the C library's, lane by lane, since a - trunc(a / b) * b
// loses every digit once the quotient is large.
#pragma once

#include "kernels/simd/vector.h"

KERNEL_INLINE VFloat vector_fmod(VFloat x, VFloat y) {
    for (int i = 0; i < LANES; i++)
        x[i] = __builtin_fmodf(x[i], y[i]);
    return x;
}
