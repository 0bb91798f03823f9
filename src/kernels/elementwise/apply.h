// Turns the rows of operations.h into one function for each domain.
#pragma once

#include "kernels/elementwise/tiling.h"
#include "kernels/simd/numbers.h"

// The words of the rows. MATH names a function of the domain, and is defined for each below.
#define ORDERED(x) ((Ordered)(x))
#define ALL(number) ((Number)(number) - (Lanes){0})
#define ALL_TRUE ALL(ELEMENTWISE_SHARING == SHARING_BOOLS ? 0x01010101 : 1)
#define TRUTH(mask) ((Lanes)((VInt)(mask) & (VInt)ALL(1)))
#define LARGER(a, b) SELECT((ORDERED(a) > ORDERED(b)) | IS_NAN(a), a, b)
#define FACTORS (batch->factors)
#define ANY(mask) __builtin_expect(lanes_any_sign((VInt)(mask)), 0)
#define LARGEST ALL(sizeof(Number) == 4 ? __FLT_MAX__ : __DBL_MAX__)
#define SMALLEST ALL(sizeof(Number) == 4 ? __FLT_MIN__ : __DBL_MIN__)
#define LN_4 0x1.62e42fefa39efp0
// These three are explained in logistic.h.
#define FAR(x) __builtin_expect(MATH(any_far)(x), 0)
#define BRING_IN(x, factor) MATH(bring_in)(x, &(factor))
#define TAME(value, x) LOGISTIC_TAME(value, x)

#ifdef ELEMENTWISE_OPERATION
#define ELEMENTWISE_MAY_RUN(group) (ELEMENTWISE_OPERATION / GROUP_SIZE == (group))
#define ELEMENTWISE_CHOSEN(operation) ELEMENTWISE_OPERATION
#define ELEMENTWISE_MAY_USE(kind) (ELEMENTWISE_DOMAIN == (kind))
#define ELEMENTWISE_BATCH (ELEMENTWISE_SHARING == SHARING_PAIRS ? 2 : 1)
#define ELEMENTWISE_VECTORS(count) ELEMENTWISE_BATCH
#define ELEMENTWISE_UNROLL UNROLL
#else
#define ELEMENTWISE_MAY_RUN(group) 1
#define ELEMENTWISE_CHOSEN(operation) (operation)
#define ELEMENTWISE_MAY_USE(kind) 1
#define ELEMENTWISE_BATCH 32
#define ELEMENTWISE_VECTORS(count) (count)
#define ELEMENTWISE_SHARING SHARING_NONE
#define ELEMENTWISE_UNROLL
#define ELEMENTWISE_OPTIMISES 1
#define ELEMENTWISE_STREAMS 0
#endif

// A static kernel takes one vector (or pair) at a time from loading to storing, in registers. The
// fallback takes a batch through each stage in turn, which spreads the cost of choosing the
// operation and the element types.
typedef struct {
    Numbers inputs[ELEMENTWISE_MOST_INPUTS][ELEMENTWISE_BATCH];
    Numbers outputs[ELEMENTWISE_MOST_OUTPUTS][ELEMENTWISE_BATCH];
    const void *factors; // AdamFactors
} ElementwiseBatch;

#define ELEMENTWISE_CASE(name, ...) \
    case OPERATION_##name:          \
        __VA_ARGS__;                \
        break;
#define ELEMENTWISE_INPUT(n) ((Lanes)batch->inputs[n][i].part[part])

#define ELEMENTWISE_DEFINE(name, LanesType, OrderedType, CONSTANT_OF, ROWS)                        \
    KERNEL_INLINE void name(const ElementwiseTiling *tiling, int64_t operation,                    \
                            ElementwiseBatch *batch, int64_t vectors) {                            \
        typedef LanesType Lanes;                                                                   \
        typedef OrderedType Ordered;                                                               \
        typedef __typeof__((Lanes){0}[0]) Number;                                                  \
        __attribute__((unused)) Lanes a, b, c, d, e, f, p, q, r, t, y = {0}, z = {0}, w = {0},     \
                                                                    v = {0};                       \
        p = ALL(CONSTANT_OF(tiling->constants[0])), q = ALL(CONSTANT_OF(tiling->constants[1]));    \
        r = ALL(CONSTANT_OF(tiling->constants[2]));                                                \
        ELEMENTWISE_UNROLL                                                                         \
        for (int64_t i = 0; i < ELEMENTWISE_VECTORS(vectors); i++) {                               \
            ELEMENTWISE_UNROLL                                                                     \
            for (int part = 0; part < (int)sizeof(Number) / 4; part++) {                           \
                a = ELEMENTWISE_INPUT(0), b = ELEMENTWISE_INPUT(1), c = ELEMENTWISE_INPUT(2);      \
                d = ELEMENTWISE_INPUT(3), e = ELEMENTWISE_INPUT(4), f = ELEMENTWISE_INPUT(5);      \
                switch (ELEMENTWISE_CHOSEN(operation)) { ROWS(ELEMENTWISE_CASE) default : break; } \
                batch->outputs[0][i].part[part] = (VBits)y;                                        \
                batch->outputs[1][i].part[part] = (VBits)z;                                        \
                batch->outputs[2][i].part[part] = (VBits)w;                                        \
                batch->outputs[3][i].part[part] = (VBits)v;                                        \
            }                                                                                      \
        }                                                                                          \
    }

#ifdef ELEMENTWISE_OPERATION
#if ELEMENTWISE_MAY_RUN(GROUP_ARITHMETIC)
#define ELEMENTWISE_OWN_ROWS ELEMENTWISE_ARITHMETIC
#elif ELEMENTWISE_MAY_RUN(GROUP_SELECTIONS)
#define ELEMENTWISE_OWN_ROWS ELEMENTWISE_SELECTIONS
#elif ELEMENTWISE_MAY_RUN(GROUP_FUNCTIONS)
#define ELEMENTWISE_OWN_ROWS ELEMENTWISE_FUNCTIONS
#elif ELEMENTWISE_MAY_RUN(GROUP_LOGIC)
#define ELEMENTWISE_OWN_ROWS ELEMENTWISE_LOGIC
#elif ELEMENTWISE_MAY_RUN(GROUP_REAL_FUNCTIONS)
#define ELEMENTWISE_OWN_ROWS ELEMENTWISE_REAL_FUNCTIONS
#elif ELEMENTWISE_MAY_RUN(GROUP_ACTIVATIONS)
#define ELEMENTWISE_OWN_ROWS ELEMENTWISE_ACTIVATIONS
#elif ELEMENTWISE_MAY_RUN(GROUP_FLOAT_FUNCTIONS)
#define ELEMENTWISE_OWN_ROWS ELEMENTWISE_FLOAT_FUNCTIONS
#elif ELEMENTWISE_MAY_RUN(GROUP_GATE_GRADIENTS)
#define ELEMENTWISE_OWN_ROWS ELEMENTWISE_GATE_GRADIENTS
#elif ELEMENTWISE_MAY_RUN(GROUP_COARSE_GATES)
#define ELEMENTWISE_OWN_ROWS ELEMENTWISE_COARSE_GATES
#elif ELEMENTWISE_MAY_RUN(GROUP_FRACTIONS)
#define ELEMENTWISE_OWN_ROWS ELEMENTWISE_FRACTIONS
#endif
#define ELEMENTWISE_LONG_ROWS ELEMENTWISE_OWN_ROWS
#define ELEMENTWISE_INTEGER_ROWS ELEMENTWISE_OWN_ROWS
#define ELEMENTWISE_DOUBLE_ROWS ELEMENTWISE_OWN_ROWS
#define ELEMENTWISE_FLOAT_ROWS ELEMENTWISE_OWN_ROWS
#else
#define ELEMENTWISE_COMMON_ROWS(row) \
    ELEMENTWISE_ARITHMETIC(row) ELEMENTWISE_SELECTIONS(row) ELEMENTWISE_FUNCTIONS(row)
#define ELEMENTWISE_INTEGER_ROWS(row) ELEMENTWISE_COMMON_ROWS(row) ELEMENTWISE_LOGIC(row)
#define ELEMENTWISE_LONG_ROWS(row) ELEMENTWISE_INTEGER_ROWS(row) ELEMENTWISE_FRACTIONS(row)
#define ELEMENTWISE_DOUBLE_ROWS(row) \
    ELEMENTWISE_COMMON_ROWS(row)     \
    ELEMENTWISE_REAL_FUNCTIONS(row) ELEMENTWISE_ACTIVATIONS(row) ELEMENTWISE_GATE_GRADIENTS(row)
#define ELEMENTWISE_FLOAT_ROWS(row) \
    ELEMENTWISE_DOUBLE_ROWS(row) ELEMENTWISE_FLOAT_FUNCTIONS(row) ELEMENTWISE_COARSE_GATES(row)
#endif

#if ELEMENTWISE_MAY_RUN(GROUP_ACTIVATIONS) || ELEMENTWISE_MAY_RUN(GROUP_COARSE_GATES)
#include "kernels/math/logistic.h"
#endif
#if ELEMENTWISE_MAY_RUN(GROUP_GATE_GRADIENTS)
#include "kernels/math/gate_gradient.h"
#endif

#if ELEMENTWISE_MAY_USE(DOMAIN_FLOAT)
#if ELEMENTWISE_MAY_RUN(GROUP_FUNCTIONS) || ELEMENTWISE_MAY_RUN(GROUP_REAL_FUNCTIONS)
#include "kernels/math/logarithm.h"
#endif
#if ELEMENTWISE_MAY_RUN(GROUP_REAL_FUNCTIONS)
#include "kernels/math/gaussian.h"
#include "kernels/math/trigonometry.h"
#endif
#if ELEMENTWISE_MAY_RUN(GROUP_FLOAT_FUNCTIONS)
#include "kernels/elementwise/adam.h"
#include "kernels/math/quantise.h"
#endif
#if ELEMENTWISE_MAY_RUN(GROUP_COARSE_GATES)
#include "kernels/math/sigmoid_coarse.h"
#endif

#include "kernels/math/singles.h"
#define MATH(name) vector_##name
ELEMENTWISE_DEFINE(elementwise_apply_float, VFloat, VFloat, tiling_real, ELEMENTWISE_FLOAT_ROWS)
#undef MATH
#endif

#if ELEMENTWISE_MAY_USE(DOMAIN_DOUBLE)
#include "kernels/math/doubles.h"

#define MATH(name) doubles_##name
ELEMENTWISE_DEFINE(elementwise_apply_double, VDouble, VDouble, tiling_real, ELEMENTWISE_DOUBLE_ROWS)
#undef MATH
#endif

#include "kernels/math/integers.h"
#if ELEMENTWISE_MAY_RUN(GROUP_FRACTIONS)
#include "kernels/math/fractions.h"
#endif

#if ELEMENTWISE_MAY_USE(DOMAIN_INT32)
#define MATH(name) int32s_##name
ELEMENTWISE_DEFINE(elementwise_apply_int32, VBits, VInt, (uint64_t), ELEMENTWISE_INTEGER_ROWS)
#undef MATH
#endif

#if ELEMENTWISE_MAY_USE(DOMAIN_INT64)
#define MATH(name) int64s_##name
ELEMENTWISE_DEFINE(elementwise_apply_int64, VLongBits, VLong, (uint64_t), ELEMENTWISE_LONG_ROWS)
#undef MATH
#endif

#if ELEMENTWISE_MAY_USE(DOMAIN_UINT64)
#define MATH(name) uint64s_##name
ELEMENTWISE_DEFINE(elementwise_apply_uint64, VLongBits, VLongBits, (uint64_t),
                   ELEMENTWISE_LONG_ROWS)
#undef MATH
#endif

#define ELEMENTWISE_FLOAT_LOOP(name, ...) \
    ELEMENTWISE_CASE(name, elementwise_apply_float(tiling, OPERATION_##name, batch, vectors))

KERNEL_INLINE void elementwise_apply(const ElementwiseTiling *tiling, ElementwiseBatch *batch,
                                     int64_t vectors) {
#ifndef ELEMENTWISE_OPERATION
    // Floats are most of the fallback's work, and so each operation gets a loop of its own.
    if (tiling->domain == DOMAIN_FLOAT) {
        switch (tiling->operation) {
            ELEMENTWISE_FLOAT_ROWS(ELEMENTWISE_FLOAT_LOOP)
        default: break;
        }
    }
#elif ELEMENTWISE_MAY_USE(DOMAIN_FLOAT)
    if (tiling->domain == DOMAIN_FLOAT)
        elementwise_apply_float(tiling, tiling->operation, batch, vectors);
#endif
#if ELEMENTWISE_MAY_USE(DOMAIN_DOUBLE)
    if (tiling->domain == DOMAIN_DOUBLE)
        elementwise_apply_double(tiling, tiling->operation, batch, vectors);
#endif
#if ELEMENTWISE_MAY_USE(DOMAIN_INT32)
    if (tiling->domain == DOMAIN_INT32)
        elementwise_apply_int32(tiling, tiling->operation, batch, vectors);
#endif
#if ELEMENTWISE_MAY_USE(DOMAIN_INT64)
    if (tiling->domain == DOMAIN_INT64)
        elementwise_apply_int64(tiling, tiling->operation, batch, vectors);
#endif
#if ELEMENTWISE_MAY_USE(DOMAIN_UINT64)
    if (tiling->domain == DOMAIN_UINT64)
        elementwise_apply_uint64(tiling, tiling->operation, batch, vectors);
#endif
}
