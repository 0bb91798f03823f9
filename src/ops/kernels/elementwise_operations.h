// What each element-wise operation computes, as groups of `row(NAME, statement)`. A static kernel
// parses only its own group, and the headers that the group needs.
//
// The inputs are a to f, the outputs y, z, w and v, and the call's constants p, q and r; t is
// spare. All are vectors of one domain (domain.h). Integer lanes are unsigned, so that they wrap,
// and ORDERED gives them their sign back. elementwise_apply.h defines the words in capitals.
#pragma once

#include "operand.h"

// Macros, so that the preprocessor can select by them.
#define GROUP_ARITHMETIC 0
#define GROUP_SELECTIONS 1
#define GROUP_FUNCTIONS 2
#define GROUP_LOGIC 3
#define GROUP_REAL_FUNCTIONS 4
#define GROUP_ACTIVATIONS 5
#define GROUP_FLOAT_FUNCTIONS 6
#define GROUP_SIZE 32

// clang-format off

// For every domain.
#define ELEMENTWISE_ARITHMETIC(row)                                                           \
    row(COPY,          y = a)                                                                 \
    row(CONSTANT,      y = p)                                                                 \
    row(NEGATE,        y = -a)                                                                \
    row(SQUARE,        y = a * a)                                                             \
    row(ADD,           y = a + b)                                                             \
    row(SUBTRACT,      y = a - b)                                                             \
    row(MULTIPLY,      y = a * b)                                                             \
    row(SHIFT,         y = a + p)                                                             \
    row(SCALE,         y = a * p)                                                             \
    row(ROTATE,        y = a * c - b * e; z = b * d + a * f)                                  \
    row(ROTATE_BACK,   y = a * c + b * f; z = b * d - a * e)                                  \
    row(LINE,          y = p + q * a)                                                         \
    row(ADD_SCALED,    y = a + p * b)                                                         \
    row(ADD_PRODUCT,   y = a + c * b)

// For every domain.
#define ELEMENTWISE_SELECTIONS(row)                                                           \
    row(RELU,          y = SELECT(ORDERED(a) < ORDERED(ALL(0)), ALL(0), a))                   \
    row(CLAMP,         y = SELECT(ORDERED(a) < ORDERED(p), p,                                 \
                                  SELECT(ORDERED(a) > ORDERED(q), q, a)))                     \
    row(MAXIMUM,       y = LARGER(a, b))                                                      \
    row(MINIMUM,       y = SELECT((ORDERED(a) < ORDERED(b)) | IS_NAN(a), a, b))               \
    row(LESS,          y = TRUTH(ORDERED(a) < ORDERED(b)))                                    \
    row(LESS_EQUAL,    y = TRUTH(ORDERED(a) <= ORDERED(b)))                                   \
    row(GREATER,       y = TRUTH(ORDERED(a) > ORDERED(b)))                                    \
    row(GREATER_EQUAL, y = TRUTH(ORDERED(a) >= ORDERED(b)))                                   \
    row(EQUAL,         y = TRUTH(a == b))                                                     \
    row(NOT_EQUAL,     y = TRUTH(a != b))                                                     \
    row(CHOOSE,        y = SELECT(c == 0, b, a))                                              \
    row(KEEP_ABOVE,    y = SELECT(ORDERED(b) > ORDERED(ALL(0)), a, ALL(0)))

// For every domain.
#define ELEMENTWISE_FUNCTIONS(row)                                                            \
    row(ABS,           y = MATH(abs)(a))                                                      \
    row(DIVIDE,        y = MATH(divide)(a, b, TOWARDS_ZERO))                                  \
    row(DIVIDE_DOWN,   y = MATH(divide)(a, b, DOWNWARDS))                                     \
    row(POWER,         y = MATH(pow)(a, b))

// For bools, which are 0 or 1. These may use only bitwise operators: see SHARING_BOOLS.
#define ELEMENTWISE_LOGIC(row)                                                                \
    row(NOT,           y = a ^ ALL_TRUE)                                                      \
    row(AND,           y = a & b)                                                             \
    row(OR,            y = a | b)

// For float and double.
#define ELEMENTWISE_REAL_FUNCTIONS(row)                                                       \
    row(SIN,           y = MATH(sin)(a))                                                      \
    row(COS,           y = MATH(cos)(a))                                                      \
    row(TANH,          y = MATH(tanh)(a))                                                     \
    row(EXP_BASE,      y = MATH(pow)(r, p * a + q))                                           \
    row(LOG,           y = MATH(log)(p * a + q) * r)                                          \
    row(NORM_ROOT,     t = MATH(pow)(a, q); y = LARGER(t, p))                                 \
    row(GELU_EXACT,    y = a * MATH(normal_cdf)(a))

// For float and double. Of the headers of functions, these need only exponential.h.
#define ELEMENTWISE_ACTIVATIONS(row)                                                          \
    row(SQRT,          y = MATH(sqrt)(a))                                                     \
    row(RSQRT,         y = 1 / MATH(sqrt)(a))                                                 \
    row(NORM_SQRT,     t = MATH(sqrt)(a); y = LARGER(t, p))                                   \
    row(RECIPROCAL,    y = 1 / a)                                                             \
    row(DROP_OUT,      y = SELECT(c == 0, ALL(0), a / b))                                     \
    row(EXP,           y = MATH(exp)(p * a + q))                                              \
    row(SIGMOID,       y = MATH(logistic)(ALL(1), -a))                                        \
    row(SWISH,         y = MATH(logistic)(a, -p * a))                                         \
    row(GELU,          y = MATH(logistic)(a, a * (-p - q * a * a)))                           \
    row(GELU_GRAD,     t = MATH(logistic)(ALL(1), b * (-p - q * b * b));                      \
                       y = a * (t + t * (1 - t) * b * (p + 3 * q * b * b)))                   \
    row(SWI_GLU,       y = MATH(logistic)(a, -a) * b)                                         \
    row(SWI_GLU_GRAD,  t = MATH(logistic)(ALL(1), -b);                                        \
                       y = a * t * c * (1 + b * (1 - t)); z = a * t * b)                      \
    row(ROTATE_PAIRS,  y = a * b + MATH(turn_pairs)(a) * c)                                   \
    row(ROTATE_PAIRS_BACK, y = a * b - MATH(turn_pairs)(a * c))

// For float alone.
#define ELEMENTWISE_FLOAT_FUNCTIONS(row)                                                      \
    row(SWI_GLU_COARSE, y = vector_sigmoid_coarse(a, a) * b)                                  \
    row(QUANTISE,      t = a * SELECT(p == 0, b, b * b) + SELECT(q == 0, ALL(0), c);          \
                       y = quantise_to_int8(t, (int)r[0]))                                    \
    row(ADAM,          adam_moments(FACTORS, d, b, c, &z, &w); y = adam_step(FACTORS, a, z, w)) \
    row(ADAM_AMSGRAD,  adam_moments(FACTORS, d, b, c, &z, &w); v = LARGER(w, e);              \
                       y = adam_step(FACTORS, a, z, v))

#define ELEMENTWISE_ENUMERATOR(name, ...) OPERATION_##name,
#define ELEMENTWISE_ENUMERATE(group)                       \
    OPERATION_BEFORE_##group = GROUP_##group * GROUP_SIZE, \
    ELEMENTWISE_##group(ELEMENTWISE_ENUMERATOR)
typedef enum {
    ELEMENTWISE_ENUMERATE(ARITHMETIC)
    ELEMENTWISE_ENUMERATE(SELECTIONS)
    ELEMENTWISE_ENUMERATE(FUNCTIONS)
    ELEMENTWISE_ENUMERATE(LOGIC)
    ELEMENTWISE_ENUMERATE(REAL_FUNCTIONS)
    ELEMENTWISE_ENUMERATE(ACTIVATIONS)
    ELEMENTWISE_ENUMERATE(FLOAT_FUNCTIONS)
} Operation;

// clang-format on

KERNEL_INLINE int operation_group(Operation operation) {
    return (int)operation / GROUP_SIZE;
}

KERNEL_INLINE int operation_is_adam(Operation operation) {
    return operation == OPERATION_ADAM || operation == OPERATION_ADAM_AMSGRAD;
}
