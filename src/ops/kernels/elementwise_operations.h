// What each element-wise operation computes, as lists of `row(NAME, statement)`.
//
// The inputs are a to f, the outputs y, z and w, and the call's constants p, q and r. All are
// vectors of one domain (domain.h). Integer lanes are unsigned, so that they wrap, and ORDERED
// gives them their sign back. elementwise_apply.h defines the words in capitals.
#pragma once

#include "operand.h"

// clang-format off

// For every domain. These call no MATH function, which makes their kernels quicker to compile.
#define ELEMENTWISE_ARITHMETIC(row)                                             \
    row(COPY,          y = a)                                                   \
    row(CONSTANT,      y = p)                                                   \
    row(NEGATE,        y = -a)                                                  \
    row(SQUARE,        y = a * a)                                               \
    row(ADD,           y = a + b)                                               \
    row(SUBTRACT,      y = a - b)                                               \
    row(MULTIPLY,      y = a * b)                                               \
    row(SHIFT,         y = a + p)                                               \
    row(SCALE,         y = a * p)                                               \
    row(ROTATE,        y = a * c - b * e; z = b * d + a * f)                    \
    row(RELU,          y = SELECT(ORDERED(a) < ORDERED(ALL(0)), ALL(0), a))     \
    row(CLAMP,         y = SELECT(ORDERED(a) < ORDERED(p), p,                   \
                                  SELECT(ORDERED(a) > ORDERED(q), q, a)))       \
    row(MAXIMUM,       y = SELECT((ORDERED(a) > ORDERED(b)) | IS_NAN(a), a, b)) \
    row(MINIMUM,       y = SELECT((ORDERED(a) < ORDERED(b)) | IS_NAN(a), a, b)) \
    row(LESS,          y = TRUTH(ORDERED(a) < ORDERED(b)))                      \
    row(LESS_EQUAL,    y = TRUTH(ORDERED(a) <= ORDERED(b)))                     \
    row(GREATER,       y = TRUTH(ORDERED(a) > ORDERED(b)))                      \
    row(GREATER_EQUAL, y = TRUTH(ORDERED(a) >= ORDERED(b)))                     \
    row(EQUAL,         y = TRUTH(a == b))                                       \
    row(NOT_EQUAL,     y = TRUTH(a != b))

// For every domain.
#define ELEMENTWISE_FUNCTIONS(row)                                              \
    row(ABS,           y = MATH(abs)(a))                                        \
    row(DIVIDE,        y = MATH(divide)(a, b, TOWARDS_ZERO))                    \
    row(DIVIDE_DOWN,   y = MATH(divide)(a, b, DOWNWARDS))                       \
    row(POWER,         y = MATH(pow)(a, b))

// For bools, which are 0 or 1. These may use only bitwise operators: see SHARING_BOOLS.
#define ELEMENTWISE_LOGIC(row)                                                  \
    row(NOT,           y = a ^ ALL_TRUE)                                        \
    row(AND,           y = a & b)                                               \
    row(OR,            y = a | b)

// For float and double.
#define ELEMENTWISE_REAL_FUNCTIONS(row)                                         \
    row(SQRT,          y = MATH(sqrt)(a))                                       \
    row(RSQRT,         y = 1 / MATH(sqrt)(a))                                   \
    row(RECIPROCAL,    y = 1 / a)                                               \
    row(SIN,           y = MATH(sin)(a))                                        \
    row(COS,           y = MATH(cos)(a))                                        \
    row(TANH,          y = MATH(tanh)(a))                                       \
    row(EXP,           y = MATH(exp)(p * a + q))                                \
    row(EXP_BASE,      y = MATH(pow)(r, p * a + q))                             \
    row(LOG,           y = MATH(log)(p * a + q) * r)                            \
    row(SIGMOID,       y = MATH(logistic)(ALL(1), -a))                          \
    row(SWISH,         y = MATH(logistic)(a, -p * a))                           \
    row(GELU,          y = MATH(logistic)(a, a * (-p - q * a * a)))             \
    row(SWI_GLU,       y = MATH(logistic)(a, -a) * b)                           \
    row(ROTATE_PAIRS,  y = a * b + MATH(turn_pairs)(a) * c)

#define ELEMENTWISE_ENUMERATOR(name, ...) OPERATION_##name,
typedef enum {
    ELEMENTWISE_ARITHMETIC(ELEMENTWISE_ENUMERATOR)
    OPERATION_END_OF_ARITHMETIC,
    ELEMENTWISE_FUNCTIONS(ELEMENTWISE_ENUMERATOR)
    OPERATION_END_OF_FUNCTIONS,
    ELEMENTWISE_LOGIC(ELEMENTWISE_ENUMERATOR)
    OPERATION_END_OF_LOGIC,
    ELEMENTWISE_REAL_FUNCTIONS(ELEMENTWISE_ENUMERATOR)
} Operation;

// clang-format on

KERNEL_INLINE int operation_calls_functions(Operation operation) {
    return operation > OPERATION_END_OF_ARITHMETIC;
}

KERNEL_INLINE int operation_is_logic(Operation operation) {
    return operation > OPERATION_END_OF_FUNCTIONS && operation < OPERATION_END_OF_LOGIC;
}

KERNEL_INLINE int operation_needs_reals(Operation operation) {
    return operation > OPERATION_END_OF_LOGIC;
}
