// Vectors of the target's width, and the few operations that depend on the instruction set.
//
// immintrin.h would cost half a second a kernel, and the builtins behind it differ between gcc and
// clang and between widths. A line of assembly serves both compilers, AVX2 and AVX-512.
#pragma once

#include "kernels/operand.h"

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif
#define LANES (VECTOR_BYTES / 4)

// The constraint for an operand of assembly.
#if defined(__AVX2__)
#define VECTOR_REGISTER "v"
#elif defined(__x86_64__)
#define VECTOR_REGISTER "x"
#else
#define VECTOR_REGISTER "w"
#endif

// Given the choice, clang always takes memory, even for a value that it must first spill.
#ifdef __clang__
#define REGISTER_OR_MEMORY "v"
#define UNROLL _Pragma("unroll")
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define REGISTER_OR_MEMORY "vm"
#define UNROLL _Pragma("GCC unroll 32")
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (VInt){__VA_ARGS__})
#endif

// `lane(0, x), lane(1, x), ...`: the indexes of a SHUFFLE, for any width.
#define FOUR_LANES(lane, x, at) lane(at, x), lane((at) + 1, x), lane((at) + 2, x), lane((at) + 3, x)
#define EIGHT_LANES(lane, x, at) FOUR_LANES(lane, x, at), FOUR_LANES(lane, x, (at) + 4)
#if LANES == 16
#define EACH_LANE(lane, x) EIGHT_LANES(lane, x, 0), EIGHT_LANES(lane, x, 8)
#elif LANES == 8
#define EACH_LANE(lane, x) EIGHT_LANES(lane, x, 0)
#else
#define EACH_LANE(lane, x) FOUR_LANES(lane, x, 0)
#endif
#define LANE_PLUS(lane, x) ((lane) + (x))
#define LANE_XOR(lane, x) ((lane) ^ (x))
#define LANE_SAME(lane, x) (x)

#define IS_NAN(x) ((x) != (x)) // NOLINT(misc-redundant-expression)

typedef float VFloat __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t VInt __attribute__((vector_size(VECTOR_BYTES))); // also masks: -1 or 0
typedef uint32_t VBits __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t VHalf __attribute__((vector_size(VECTOR_BYTES / 2))); // as many lanes

KERNEL_INLINE VFloat vector_of(float value) {
    return (VFloat){EACH_LANE(LANE_SAME, value)};
}

KERNEL_INLINE VInt vector_lane_numbers(void) {
    return (VInt){EACH_LANE(LANE_PLUS, 0)};
}

KERNEL_INLINE VFloat vector_select(VInt mask, VFloat chosen, VFloat otherwise) {
    return (VFloat)((mask & (VInt)chosen) | (~mask & (VInt)otherwise));
}

KERNEL_INLINE VFloat vector_abs(VFloat x) {
    return (VFloat)((VInt)x & 0x7fffffff);
}

// `a > b ? a : b`, so b if either is NaN.
KERNEL_INLINE VFloat vector_max(VFloat a, VFloat b) {
#if defined(__AVX2__)
    __asm__("vmaxps %2, %1, %0" : "=v"(a) : "v"(a), REGISTER_OR_MEMORY(b));
#elif defined(__x86_64__)
    __asm__("maxps %1, %0" : "+x"(a) : "x"(b));
#else
    a = vector_select(a > b, a, b);
#endif
    return a;
}

// `a < b ? a : b`, so b if either is NaN.
KERNEL_INLINE VFloat vector_min(VFloat a, VFloat b) {
#if defined(__AVX2__)
    __asm__("vminps %2, %1, %0" : "=v"(a) : "v"(a), REGISTER_OR_MEMORY(b));
#elif defined(__x86_64__)
    __asm__("minps %1, %0" : "+x"(a) : "x"(b));
#else
    a = vector_select(a < b, a, b);
#endif
    return a;
}

KERNEL_INLINE VFloat vector_sqrt(VFloat x) {
#if defined(__AVX2__)
    __asm__("vsqrtps %1, %0" : "=v"(x) : "v"(x));
#elif defined(__x86_64__)
    __asm__("sqrtps %0, %0" : "+x"(x));
#else
    __asm__("fsqrt %0.4s, %1.4s" : "=w"(x) : "w"(x));
#endif
    return x;
}

// Zero-extends. gcc's own conversion works on each half of the vector apart.
KERNEL_INLINE VBits vector_widen(VHalf half) {
#if defined(__AVX2__)
    VBits wide;
    __asm__("vpmovzxwd %1, %0" : "=v"(wide) : REGISTER_OR_MEMORY(half));
    return wide;
#else
    return __builtin_convertvector(half, VBits);
#endif
}

// For lanes that are below 65536.
KERNEL_INLINE VHalf vector_narrow(VBits wide) {
#if VECTOR_BYTES == 32
    VHalf half;
    __asm__("vextracti128 $1, %1, %0\n\tvpackusdw %0, %x1, %0" : "=&x"(half) : "x"(wide));
    return half;
#else
    return __builtin_convertvector(wide, VHalf);
#endif
}

KERNEL_INLINE VFloat vector_from_bfloat16(VHalf half) {
    return (VFloat)(vector_widen(half) << 16);
}

// To nearest, ties to even.
KERNEL_INLINE VHalf vector_to_bfloat16(VFloat x) {
    VBits bits = (VBits)x, nan = (VBits)(x != x); // NOLINT(misc-redundant-expression)
    // A NaN becomes all ones: rounding could carry its payload into an infinity.
    return vector_narrow(((bits + 0x7fff + (bits >> 16 & 1)) | nan) >> 16);
}

KERNEL_INLINE VFloat vector_from_float16(VHalf half) {
    VFloat x;
#if defined(__AVX2__)
    __asm__("vcvtph2ps %1, %0" : "=v"(x) : REGISTER_OR_MEMORY(half));
#elif defined(__aarch64__)
    __asm__("fcvtl %0.4s, %1.4h" : "=w"(x) : "w"(half));
#else
    VBits bits = vector_widen(half), magnitude = (bits & 0x7fff) << 13;
    VBits scaled = (VBits)((VFloat)magnitude * 0x1p112F);
    VBits special = (VBits)((VInt)magnitude >= 0x0f800000) & 0x7f800000;
    x = (VFloat)(scaled | special | (bits & 0x8000) << 16);
#endif
    return x;
}

// To nearest, ties to even.
KERNEL_INLINE VHalf vector_to_float16(VFloat x) {
    VHalf half;
#if defined(__AVX2__)
    __asm__("vcvtps2ph $0, %1, %0" : "=v"(half) : "v"(x));
#elif defined(__aarch64__)
    __asm__("fcvtn %0.4h, %1.4s" : "=w"(half) : "w"(x));
#else
    VFloat size = vector_abs(x);
    VBits bits = (VBits)size;
    VBits normal = (bits - (112U << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
    // Adding 0.5 leaves the bits of a subnormal result, rounded, at the bottom of the mantissa.
    VBits subnormal = (VBits)(size + 0.5F) - 0x3f000000;
    VBits special = ((VBits)((VInt)bits > 0x7f800000) & 0x200) | 0x7c00;
    VFloat finite = vector_select(size < 0x1p-14F, (VFloat)subnormal, (VFloat)normal);
    VBits magnitude = (VBits)vector_select(size < 65536.0F, finite, (VFloat)special);
    half = vector_narrow(magnitude | ((VBits)x >> 16 & 0x8000));
#endif
    return half;
}

// Combines the lanes of `x` by halves, leaving the result in each.
#define VECTOR_FOLD(x, combine)                                              \
    do {                                                                     \
        if (LANES > 8)                                                       \
            (x) = combine(x, SHUFFLE(x, x, EACH_LANE(LANE_XOR, 8 % LANES))); \
        if (LANES > 4)                                                       \
            (x) = combine(x, SHUFFLE(x, x, EACH_LANE(LANE_XOR, 4 % LANES))); \
        (x) = combine(x, SHUFFLE(x, x, EACH_LANE(LANE_XOR, 2)));             \
        (x) = combine(x, SHUFFLE(x, x, EACH_LANE(LANE_XOR, 1)));             \
    } while (0)

KERNEL_INLINE VFloat vector_add(VFloat a, VFloat b) {
    return a + b;
}

KERNEL_INLINE float vector_sum(VFloat x) {
    VECTOR_FOLD(x, vector_add);
    return x[0];
}
