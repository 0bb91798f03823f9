// Vectors of bytes and of 64-bit lanes, and operations on masks of any lane width.
#pragma once

#include "kernels/simd/vector.h"

typedef uint8_t VBytes __attribute__((vector_size(LANES)));

// These fill a register, and so have half as many lanes as a VFloat.
typedef double VDouble __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t VLong __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t VLongBits __attribute__((vector_size(VECTOR_BYTES)));

// These have as many lanes as a VFloat, and fill two registers. They serve for arithmetic and
// conversion inside one function: gcc compares them lane by lane, and warns if they are passed.
typedef double WideDouble __attribute__((vector_size(2 * VECTOR_BYTES)));
typedef int64_t WideLong __attribute__((vector_size(2 * VECTOR_BYTES)));
typedef uint64_t WideLongBits __attribute__((vector_size(2 * VECTOR_BYTES)));

#define CONVERT(vector, Type) __builtin_convertvector(vector, Type)
#define SELECT(mask, chosen, otherwise) \
    ((__typeof__(otherwise))vector_select((VInt)(mask), (VFloat)(chosen), (VFloat)(otherwise)))

// How a quotient of integers is rounded.
enum { TOWARDS_ZERO, DOWNWARDS };

KERNEL_INLINE int lanes_any(VInt mask) {
#if VECTOR_BYTES == 32
    int signs;
    __asm__("vmovmskps %1, %0" : "=r"(signs) : "x"(mask));
    return signs != 0;
#else
    uint64_t any = 0;
    UNROLL
    for (int i = 0; i < LANES / 2; i++)
        any |= ((VLongBits)mask)[i];
    return any != 0;
#endif
}

// Whether any lane has its sign bit set.
KERNEL_INLINE int lanes_any_sign(VInt x) {
#if VECTOR_BYTES == 64
    uint16_t signs;
    __asm__("vpmovd2m %1, %0" : "=k"(signs) : "v"(x));
    return signs != 0;
#elif VECTOR_BYTES == 32
    int none;
    __asm__("vtestps %1, %1" : "=@ccz"(none) : "x"(x));
    return !none;
#elif defined(__x86_64__)
    int signs;
    __asm__("movmskps %1, %0" : "=r"(signs) : "x"(x));
    return signs != 0;
#else
    return lanes_any(x >> 31);
#endif
}

// Zero-extends. gcc's own conversion goes lane by lane.
KERNEL_INLINE VBits lanes_from_bytes(VBytes bytes) {
#if defined(__AVX2__)
    VBits wide;
    __asm__("vpmovzxbd %1, %0" : "=v"(wide) : "vm"(bytes));
    return wide;
#else
    return CONVERT(CONVERT(bytes, VHalf), VBits);
#endif
}
