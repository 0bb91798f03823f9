// Copying runs of bytes. Addresses need no alignment.
#pragma once

#include "kernels/simd/vector.h"

// From here on the C library's copy, which knows the processor, repays its call.
enum { BYTES_LONG_RUN = 2048 };

// Covers any size from `width` to twice that.
#define BYTES_COPY_ENDS(to, from, size, width) \
    (__builtin_memcpy(to, from, width),        \
     __builtin_memcpy((to) + (size) - (width), (from) + (size) - (width), width))

// For sizes from 1 to VECTOR_BYTES.
KERNEL_INLINE void bytes_copy_few(char *to, const char *from, int64_t size) {
    // The two ends of one element are the same, but the compiler would copy both.
    if (__builtin_constant_p(size) && size <= 16 && (size & (size - 1)) == 0)
        __builtin_memmove(to, from, (uint64_t)size);
    else if (VECTOR_BYTES > 32 && size >= 32)
        BYTES_COPY_ENDS(to, from, size, 32);
    else if (size >= 16)
        BYTES_COPY_ENDS(to, from, size, 16);
    else if (size >= 8)
        BYTES_COPY_ENDS(to, from, size, 8);
    else if (size >= 4)
        BYTES_COPY_ENDS(to, from, size, 4);
    else if (size >= 2)
        BYTES_COPY_ENDS(to, from, size, 2);
    else
        *to = *from;
}

// Through a vector, since gcc would split a plain memcpy into pieces of 16 bytes.
KERNEL_INLINE void bytes_copy_vector(char *to, const char *from) {
    VBits vector;
    __builtin_memcpy(&vector, from, sizeof vector);
    __builtin_memcpy(to, &vector, sizeof vector);
}

// `size` is at least 1. The runs are apart, or the same.
KERNEL_INLINE void bytes_copy(char *to, const char *from, int64_t size) {
    if (size < VECTOR_BYTES) {
        bytes_copy_few(to, from, size);
    } else if (size < BYTES_LONG_RUN) {
        for (int64_t at = 0; at < size - VECTOR_BYTES; at += VECTOR_BYTES)
            bytes_copy_vector(to + at, from + at);
        bytes_copy_vector(to + size - VECTOR_BYTES, from + size - VECTOR_BYTES);
    } else if (to != from) {
        __asm__("" : "+r"(size)); // for a known size gcc emits `rep movsq`, which is slower
        __builtin_memcpy(to, from, (uint64_t)size);
    }
}
