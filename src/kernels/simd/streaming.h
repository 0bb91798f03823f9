// Stores that pass the caches by, and so spare memory the reading of lines that are overwritten.
#pragma once

#include "kernels/simd/floats.h"

// An ordinary store, unless `to` is aligned to 16 bytes and the target has a better one.
KERNEL_INLINE void streaming_store(char *to, VFloat x) {
#if defined(__AVX2__)
    typedef float Piece __attribute__((vector_size(16)));
    if ((uintptr_t)to % sizeof(Piece) == 0) {
        UNROLL
        for (int i = 0; i < LANES; i += 4)
            __asm__("vmovntps %1, %0"
                    : "=m"(((Piece *)to)[i / 4])
                    : "v"((Piece){x[i], x[i + 1], x[i + 2], x[i + 3]}));
        return;
    }
#endif
    floats_store(ELEMENT_FLOAT, to, x);
}

// Orders the stores before whatever tells another thread that they are done.
KERNEL_INLINE void streaming_finish(void) {
#if defined(__AVX2__)
    __asm__ volatile("sfence" ::: "memory");
#endif
}
