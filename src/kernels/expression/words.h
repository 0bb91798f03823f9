// What the statements of primitives.h are written in, for printed code and for the interpreter.
// Whoever runs one also defines MATH(name), which names a function of the domain.
#pragma once

#include "kernels/expression/run.h"

#if DOMAIN_USED(DOMAIN_FLOAT)
#include "kernels/math/singles.h"
#endif
#if DOMAIN_USED(DOMAIN_DOUBLE)
#include "kernels/math/doubles.h"
#endif
#if DOMAIN_USED(DOMAIN_INT32) || DOMAIN_USED(DOMAIN_INT64) || DOMAIN_USED(DOMAIN_UINT64)
#include "kernels/math/integers.h"
#endif

// A family that keeps a bool in each byte of a lane defines this as 0x01010101.
#ifndef EXPRESSION_TRUE
#define EXPRESSION_TRUE 1
#endif

#define ORDERED(x) ((Ordered)(x))
#define ALL(number) ((Number)(number) - (Lanes){0})
#define TRUTH(mask) ((Lanes)((VInt)(mask) & (VInt)ALL(1)))
#define ANY(mask) __builtin_expect(lanes_any_sign((VInt)(mask)), 0)
#define BITS ALL(8 * sizeof(Number))
#define LARGEST ALL(sizeof(Number) == 4 ? __FLT_MAX__ : __DBL_MAX__)
#define SMALLEST ALL(sizeof(Number) == 4 ? __FLT_MIN__ : __DBL_MIN__)
#define LN_4 0x1.62e42fefa39efp0
// Gelu's tanh form is x * sigmoid(x * (GELU_LINEAR + GELU_CUBIC * x^2)).
#define GELU_SLOPE 0x1.9884533d43651p0 // 2 * sqrt(2 / pi)
#define GELU_LINEAR ALL(GELU_SLOPE)
#define GELU_CUBIC ALL(0.044715 * GELU_SLOPE)
// These three are explained in logistic.h.
#define FAR(x) __builtin_expect(MATH(any_far)(x), 0)
#define BRING_IN(x, factor) MATH(bring_in)(x, &(factor))
#define TAME(value, x) LOGISTIC_TAME(value, x)

// Runs a statement on one part of the Numbers `first`, `second` and `third`, and puts y and z in
// that part of `result` and `other`.
#define STEP(LanesType, OrderedType, half, result, other, first, second, third, ...) \
    {                                                                                \
        typedef LanesType Lanes;                                                     \
        typedef OrderedType Ordered __attribute__((unused));                         \
        typedef __typeof__((Lanes){0}[0]) Number __attribute__((unused));            \
        __attribute__((unused)) Lanes a = (Lanes)(first).part[half],                 \
                                      b = (Lanes)(second).part[half],                \
                                      c = (Lanes)(third).part[half], t, y, z = {0};  \
        __VA_ARGS__;                                                                 \
        (result).part[half] = (VBits)y;                                              \
        (other).part[half] = (VBits)z;                                               \
    }

// Keeps the compiler from contracting the multiplication that gave x with an addition that takes
// it.
#define KEEP_ROUNDED(x) __asm__("" : "+" VECTOR_REGISTER(x))

// `bits` is an integer, or the bits of a double.
KERNEL_INLINE Numbers step_constant(int64_t bits, int64_t domain) {
    if (domain == DOMAIN_FLOAT)
        return NUMBERS_OF(vector_of((float)tiling_real(bits)));
    if (domain == DOMAIN_INT32)
        return NUMBERS_OF((uint32_t)bits + (VBits){0});
    VBits copies = (VBits)((uint64_t)bits + (VLongBits){0});
    return (Numbers){{copies, copies}};
}

// All ones for a NaN whose low half may be rounded into its exponent: see interleaved_store.
#if ELEMENTWISE_INTERLEAVES
#define LOOSE_NAN(x) 0
#else
#define LOOSE_NAN(x) ((VBits)IS_NAN((VFloat)(x)))
#endif

// A cast is a conversion between domains, and then one of the narrowings below. Its element need
// not be one of the call's, so ELEMENT_IS would not serve.
KERNEL_INLINE Numbers step_convert(Numbers x, int64_t from, int64_t to, int64_t element) {
    if (element == ELEMENT_BOOL)
        return numbers_truth(x, from);
#if WIDE_DOMAINS_USED
    if (element == ELEMENT_FLOAT16 && from == DOMAIN_DOUBLE)
        x = numbers_round_to_odd(x);
#endif
    return numbers_convert(x, from, to);
}
