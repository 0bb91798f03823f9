// What each element-wise operation computes, as groups of `row(NAME, statement)`. A static kernel
// parses only its own group, and the headers that the group needs.
//
// The inputs are a to f, the outputs y, z, w and v, and the call's constants p, q and r; t is
// spare, and a row may overwrite a to f. All are vectors of one domain (domain.h). Integer lanes
// are unsigned, so that they wrap, and ORDERED gives them their sign back. apply.h
// defines the words in capitals.
#pragma once

#include "kernels/operand.h"

// Macros, so that the preprocessor can select by them.
#define GROUP_ARITHMETIC 0
#define GROUP_SELECTIONS 1
#define GROUP_FUNCTIONS 2
#define GROUP_LOGIC 3
#define GROUP_REAL_FUNCTIONS 4
#define GROUP_ACTIVATIONS 5
#define GROUP_FLOAT_FUNCTIONS 6
#define GROUP_FRACTIONS 7
#define GROUP_GATE_GRADIENTS 8
#define GROUP_COARSE_GATES 9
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
    row(LOG,           y = MATH(log)(a) * r)                                                  \
    row(LOG_OF_LINE,   t = p * a + q; b = MATH(abs)(t); c = ALL(0);                           \
                       d = (Lanes)((b > LARGEST) | ((b < SMALLEST) & (q == 0) & (p != 0)));   \
                       if (ANY(d)) { /* out of range: log(p) + log(a + q / p), by halves */   \
                           e = SELECT(b > 1, ALL(0.5), ALL(1)); f = e * a + e * q / p;        \
                           t = SELECT(d, SELECT(p < 0, -f, f), t);                            \
                           c = SELECT(d, MATH(log)(MATH(abs)(p)) + (1 - e) * ALL(LN_4), c);   \
                       }                                                                      \
                       y = (MATH(log)(t) + c) * r)                                            \
    row(NORM_ROOT,     t = MATH(pow)(a, q); y = LARGER(t, p))                                 \
    row(GELU_EXACT,    y = MATH(at_least)(a, ALL(-64)) * MATH(normal_cdf)(a))

// For float and double. Of the headers of functions, these need only logistic.h.
#define ELEMENTWISE_ACTIVATIONS(row)                                                          \
    row(SQRT,          y = MATH(sqrt)(a))                                                     \
    row(RSQRT,         y = 1 / MATH(sqrt)(a))                                                 \
    row(NORM_SQRT,     t = MATH(sqrt)(a); y = LARGER(t, p))                                   \
    row(RECIPROCAL,    y = 1 / a)                                                             \
    row(DROP_OUT,      y = SELECT(c == 0, ALL(0), a / b))                                     \
    row(EXP,           y = MATH(exp)(p * a + q))                                              \
    row(SIGMOID,       y = MATH(sigmoid)(a))                                                  \
    row(SWISH,         t = -p * a;                                                            \
                       if (FAR(t)) { a = TAME(a, t); t = BRING_IN(t, a); }                    \
                       y = MATH(logistic)(a, t))                                              \
    row(GELU,          t = a * (-p - q * a * a);                                              \
                       if (FAR(t)) { a = TAME(a, t); t = BRING_IN(t, a); }                    \
                       y = MATH(logistic)(a, t))                                              \
    row(GELU_GRAD,     t = b * (-p - q * b * b);                                              \
                       if (FAR(t)) { b = TAME(b, MATH(abs)(t)); t = BRING_IN(t, a); }         \
                       t = MATH(logistic)(ALL(1), t);                                         \
                       y = a * (t + t * (1 - t) * b * (p + 3 * q * b * b)))                   \
    row(SWI_GLU,       t = a;                                                                 \
                       if (FAR(t)) { a = TAME(a, -t); t = -BRING_IN(-t, b); }                 \
                       y = MATH(logistic)(a, -t) * b)                                         \
    row(ROTATE_PAIRS,  y = a * b + MATH(turn_pairs)(a) * c)                                   \
    row(ROTATE_PAIRS_BACK, y = a * b - MATH(turn_pairs)(a * c))

// For float and double.
#define ELEMENTWISE_GATE_GRADIENTS(row)                                                       \
    row(SWI_GLU_GRAD,  t = d = b; e = a;                                                      \
                       if (FAR(4 * t)) {                                                      \
                           Lanes all[GATE_OPERANDS] = {a, c, a, b};                           \
                           MATH(settle_gate)(all);                                            \
                           e = all[GATE_SLOPE_DY], c = all[GATE_SLOPE_B];                     \
                           a = all[GATE_DY], t = all[GATE_ARGUMENT];                          \
                           d = TAME(b, MATH(abs)(b)); b = TAME(b, -b);                        \
                       }                                                                      \
                       t = MATH(logistic)(ALL(1), -t);                                        \
                       y = e * (t + t * d * (1 - t)) * c; z = a * (t * b))

// For float alone.
#define ELEMENTWISE_COARSE_GATES(row)                                                         \
    row(SWI_GLU_COARSE, t = a;                                                                \
                       if (FAR(t)) { a = TAME(a, -t); t = -BRING_IN(-t, b); }                 \
                       y = vector_sigmoid_coarse(a, t) * b)

// For float alone.
#define ELEMENTWISE_FLOAT_FUNCTIONS(row)                                                      \
    row(QUANTISE,      t = a * SELECT(p == 0, ALL(1), b) * b + SELECT(q == 0, ALL(0), c);     \
                       y = quantise_to_int8(t, (int)r[0]))                                    \
    row(ADAM,          adam_moments(FACTORS, d, b, c, &z, &w); y = adam_step(FACTORS, a, z, w)) \
    row(ADAM_AMSGRAD,  adam_moments(FACTORS, d, b, c, &z, &w); v = LARGER(w, e);              \
                       y = adam_step(FACTORS, a, z, v))

// For 64-bit integers, which a double would round, and the fraction p / 2^q.
#define ELEMENTWISE_FRACTIONS(row)                                                            \
    row(SHIFT_BY_FRACTION, y = MATH(add_fraction)(a, ALL(1), p << 7 | q))                           \
    row(SCALE_BY_FRACTION, y = MATH(add_fraction)(ALL(0), a, p << 7 | q))                           \
    row(ADD_FRACTION,  y = MATH(add_fraction)(a, b, p << 7 | q))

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
    ELEMENTWISE_ENUMERATE(FRACTIONS)
    ELEMENTWISE_ENUMERATE(GATE_GRADIENTS)
    ELEMENTWISE_ENUMERATE(COARSE_GATES)
} Operation;

// clang-format on

KERNEL_INLINE int operation_group(Operation operation) {
    return (int)operation / GROUP_SIZE;
}

KERNEL_INLINE int operation_is_adam(Operation operation) {
    return operation == OPERATION_ADAM || operation == OPERATION_ADAM_AMSGRAD;
}
