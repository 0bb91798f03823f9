// The primitives that expressions are made of. The builder, the codec, the printer and the
// interpreter all follow from this table, so a new primitive is one row:
//
//     row(number, NAME, name in messages, operands, domains, traits, header, statement)
//
// Dumps store the number, so it never changes. A name that is a sign is printed between its
// operands. The header is the one in kernels/math/ that the statement needs, if any.
//
// A statement computes y from a, b and c, which it may overwrite; t is spare. All are vectors of
// one domain (domain.h). Integer lanes are unsigned, so that they wrap, and ORDERED gives them
// their sign back. words.h defines the words in capitals.
#pragma once

#include "kernels/domain.h"

// The domains that a primitive works in.
#define IN_FLOAT (1 << DOMAIN_FLOAT)
#define IN_REALS (IN_FLOAT | 1 << DOMAIN_DOUBLE)
#define IN_LONGS (1 << DOMAIN_INT64 | 1 << DOMAIN_UINT64)
#define IN_INTEGERS (IN_LONGS | 1 << DOMAIN_INT32)
#define IN_ALL (IN_REALS | IN_INTEGERS)

// Its traits.
#define KEEPS_DTYPE 1 // if a and b have one dtype, the result needs no rounding to it
#define GIVES_TWO 2   // it also computes z, which a step of PRIMITIVE_SECOND fetches
#define MIXES_LANES 4 // it depends on how its family fills a vector, so no dump may hold it
#define KEEPS_REAL 8  // as KEEPS_DTYPE, for reals only: the least integer has no opposite

// clang-format off
#define PRIMITIVES(row)                                                                            \
    row( 4, NEGATE,        "-",             1, IN_ALL, KEEPS_REAL, "", y = -a)                     \
    row( 5, ADD,           "+",             2, IN_ALL, 0, "", y = a + b)                           \
    row( 6, SUBTRACT,      "-",             2, IN_ALL, 0, "", y = a - b)                           \
    row( 7, MULTIPLY,      "*",             2, IN_ALL, 0, "", y = a * b)                           \
    row( 8, MULTIPLY_ADD,  "multiply_add",  3, IN_ALL, 0, "", y = a * b + c)                       \
    row(46, MULTIPLY_SUBTRACT, "multiply_subtract", 3, IN_ALL, 0, "", y = a * b - c)               \
    row( 9, DIVIDE,        "/",             2, IN_ALL, 0, "",                                      \
        y = MATH(divide)(a, b, TOWARDS_ZERO))                                                      \
    row(10, DIVIDE_DOWN,   "divide_down",   2, IN_ALL, 0, "", y = MATH(divide)(a, b, DOWNWARDS))   \
    row(11, ABS,           "abs",           1, IN_ALL, KEEPS_REAL, "", y = MATH(abs)(a))           \
    row(12, POWER,         "pow",           2, IN_ALL, 0, "logarithm",                             \
        y = MATH(pow)(a, b))                                                                       \
                                                                                                   \
    /* A comparison gives 1 or 0 in the domain of its operands. */                                 \
    row(13, LESS,          "<",             2, IN_ALL, 0, "", y = TRUTH(ORDERED(a) < ORDERED(b)))  \
    row(14, LESS_EQUAL,    "<=",            2, IN_ALL, 0, "", y = TRUTH(ORDERED(a) <= ORDERED(b))) \
    row(15, EQUAL,         "==",            2, IN_ALL, 0, "", y = TRUTH(a == b))                   \
    row(16, NOT_EQUAL,     "!=",            2, IN_ALL, 0, "", y = TRUTH(a != b))                   \
    row(17, SELECT,        "select",        3, IN_ALL, KEEPS_DTYPE, "", y = SELECT(c == 0, b, a))  \
    row(47, KEEP_ABOVE_ZERO, "keep_above_zero", 2, IN_ALL, KEEPS_DTYPE, "",                        \
        y = SELECT(ORDERED(b) > ORDERED(ALL(0)), a, ALL(0)))                                       \
    /* These two give NaN if either operand is NaN, and the next two only if a is. */              \
    row(18, MAXIMUM,       "maximum",       2, IN_ALL, KEEPS_DTYPE, "",                            \
        y = SELECT((ORDERED(a) > ORDERED(b)) | IS_NAN(a), a, b))                                   \
    row(19, MINIMUM,       "minimum",       2, IN_ALL, KEEPS_DTYPE, "",                            \
        y = SELECT((ORDERED(a) < ORDERED(b)) | IS_NAN(a), a, b))                                   \
    row(20, AT_LEAST,      "at_least",      2, IN_ALL, KEEPS_DTYPE, "",                            \
        y = MATH(at_least)(a, b))                                                                  \
    row(21, AT_MOST,       "at_most",       2, IN_ALL, KEEPS_DTYPE, "", y = MATH(at_most)(a, b))   \
                                                                                                   \
    /* NOT is for bools; the others work on all bits. */                                           \
    row(22, NOT,           "!",             1, IN_INTEGERS, KEEPS_DTYPE, "",                       \
        y = a ^ ALL(EXPRESSION_TRUE))                                                              \
    row(23, AND,           "&",             2, IN_INTEGERS, KEEPS_DTYPE, "", y = a & b)            \
    row(24, OR,            "|",             2, IN_INTEGERS, KEEPS_DTYPE, "", y = a | b)            \
    row(49, XOR,           "^",             2, IN_INTEGERS, KEEPS_DTYPE, "", y = a ^ b)            \
    /* By halves, since a count that is negative or too large shifts all the bits out. */          \
    row(50, SHIFT_LEFT,    "shift_left",    2, IN_INTEGERS, 0, "",                                 \
        t = SELECT(b < BITS, b, BITS); y = a << t / 2 << (t - t / 2))                              \
    row(51, SHIFT_RIGHT,   "shift_right",   2, IN_INTEGERS, 0, "",                                 \
        t = SELECT(b < BITS, b, BITS);                                                             \
        y = (Lanes)(ORDERED(a) >> ORDERED(t / 2) >> ORDERED(t - t / 2)))                           \
    /* a + b * (c >> 7) / 2^(c & 127), for integers that a double would round. */                  \
    row(25, ADD_FRACTION,  "add_fraction",  3, IN_LONGS, 0, "fractions",                           \
        y = MATH(add_fraction)(a, b, c))                                                           \
                                                                                                   \
    row(26, ROUND,         "round",         1, IN_REALS, 0, "rounding",                            \
        ROUND_LANES(y, a, NEAREST))                                                                \
    row(27, FLOOR,         "floor",         1, IN_REALS, 0, "rounding", ROUND_LANES(y, a, BELOW))  \
    row(28, CEIL,          "ceil",          1, IN_REALS, 0, "rounding", ROUND_LANES(y, a, ABOVE))  \
    row(29, TRUNC,         "trunc",         1, IN_REALS, 0, "rounding",                            \
        ROUND_LANES(y, a, INWARDS))                                                                \
    row(54, FMOD,          "fmod",          2, IN_REALS, 0, "remainder", y = MATH(fmod)(a, b))     \
    row(30, SQRT,          "sqrt",          1, IN_REALS, 0, "", y = MATH(sqrt)(a))                 \
    row(48, RSQRT,         "rsqrt",         1, IN_REALS, 0, "", y = 1 / MATH(sqrt)(a))             \
    row(31, EXP,           "exp",           1, IN_REALS, 0, "exponential",                         \
        y = MATH(exp)(a))                                                                          \
    row(52, EXPM1,         "expm1",         1, IN_REALS, 0, "exponential",                         \
        y = MATH(expm1)(a))                                                                        \
    row(32, LOG,           "log",           1, IN_REALS, 0, "logarithm",                           \
        y = MATH(log)(a))                                                                          \
    row(33, SIN,           "sin",           1, IN_REALS, 0, "trigonometry",                        \
        y = MATH(sin)(a))                                                                          \
    row(34, COS,           "cos",           1, IN_REALS, 0, "trigonometry",                        \
        y = MATH(cos)(a))                                                                          \
    row(35, TANH,          "tanh",          1, IN_REALS, 0, "trigonometry",                        \
        y = MATH(tanh)(a))                                                                         \
    row(36, SIGMOID,       "sigmoid",       1, IN_REALS, 0, "exponential",                         \
        y = MATH(sigmoid)(a))                                                                      \
    row(53, ERF,           "erf",           1, IN_REALS, 0, "gaussian", y = MATH(erf)(a))          \
    row(37, NORMAL_CDF,    "normal_cdf",    1, IN_REALS, 0, "gaussian",                            \
        y = MATH(normal_cdf)(a))                                                                   \
                                                                                                   \
    /* The rest are right even where a part of their formula is out of range. */                   \
    /* log(b * a + c), or else log(b) + log(a + c / b), by halves. */                              \
    row(38, LOG_OF_LINE,   "log_of_line",   3, IN_REALS, 0, "logarithm",                           \
        t = b * a + c;                                                                             \
        Lanes size = MATH(abs)(t); Lanes rest = ALL(0);                                            \
        Lanes out = (Lanes)((size > LARGEST) | ((size < SMALLEST) & (c == 0) & (b != 0)));         \
        if (ANY(out)) {                                                                            \
            Lanes share = SELECT(size > 1, ALL(0.5), ALL(1));                                      \
            Lanes sum = share * a + share * c / b;                                                 \
            t = SELECT(out, SELECT(b < 0, -sum, sum), t);                                          \
            rest = SELECT(out, MATH(log)(MATH(abs)(b)) + (1 - share) * ALL(LN_4), rest);           \
        }                                                                                          \
        y = MATH(log)(t) + rest)                                                                   \
    /* a * sigmoid(b * a) */                                                                       \
    row(39, SWISH,         "swish",         2, IN_REALS, 0, "logistic",                            \
        t = -b * a;                                                                                \
        if (FAR(t)) { a = TAME(a, t); t = BRING_IN(t, a); }                                        \
        y = MATH(logistic)(a, t))                                                                  \
    /* The tanh form. */                                                                           \
    row(40, GELU,          "gelu",          1, IN_REALS, 0, "logistic",                            \
        t = a * (-GELU_LINEAR - GELU_CUBIC * a * a);                                               \
        if (FAR(t)) { a = TAME(a, t); t = BRING_IN(t, a); }                                        \
        y = MATH(logistic)(a, t))                                                                  \
    /* a * gelu'(b) */                                                                             \
    row(41, GELU_GRAD,     "gelu_grad",     2, IN_REALS, 0, "logistic",                            \
        t = b * (-GELU_LINEAR - GELU_CUBIC * b * b);                                               \
        if (FAR(t)) { b = TAME(b, MATH(abs)(t)); t = BRING_IN(t, a); }                             \
        t = MATH(logistic)(ALL(1), t);                                                             \
        y = a * (t + t * (1 - t) * b * (GELU_LINEAR + 3 * GELU_CUBIC * b * b)))                    \
    /* a * sigmoid(a) * b */                                                                       \
    row(42, SWI_GLU,       "swi_glu",       2, IN_REALS, 0, "logistic",                            \
        t = a;                                                                                     \
        if (FAR(t)) { a = TAME(a, -t); t = -BRING_IN(-t, b); }                                     \
        y = MATH(logistic)(a, -t) * b)                                                             \
    /* The same, for a result that is rounded to 16 bits. */                                       \
    row(43, SWI_GLU_COARSE, "swi_glu_coarse", 2, IN_FLOAT, 0, "sigmoid_coarse",                    \
        t = a;                                                                                     \
        if (FAR(t)) { a = TAME(a, -t); t = -BRING_IN(-t, b); }                                     \
        y = vector_sigmoid_coarse(a, t) * b)                                                       \
    /* a times the slopes of swi_glu(b, c): along b, and then along c. */                          \
    row(44, SWI_GLU_GRAD,  "swi_glu_grad",  3, IN_REALS, GIVES_TWO, "gate_gradient",               \
        t = b;                                                                                     \
        Lanes gate = b; Lanes dy = a;                                                              \
        if (FAR(4 * t)) {                                                                          \
            Lanes all[GATE_OPERANDS] = {a, c, a, b};                                               \
            MATH(settle_gate)(all);                                                                \
            dy = all[GATE_SLOPE_DY]; c = all[GATE_SLOPE_B];                                        \
            a = all[GATE_DY]; t = all[GATE_ARGUMENT];                                              \
            gate = TAME(b, MATH(abs)(b)); b = TAME(b, -b);                                         \
        }                                                                                          \
        t = MATH(logistic)(ALL(1), -t);                                                            \
        y = dy * (t + t * gate * (1 - t)) * c; z = a * (t * b))                                    \
    /* Each pair of neighbours (p, q) becomes (-q, p). */                                          \
    row(45, TURN_PAIRS,    "turn_pairs",    1, IN_REALS, MIXES_LANES, "",                          \
        y = MATH(turn_pairs)(a))

// A cast converts to its dtype's domain. If the dtype does not fill that, one of these statements
// then narrows `a`, as storing and loading it would.
#define NARROWINGS(row)                                                                            \
    row(FLOAT16,  y = (VBits)vector_from_float16(vector_to_float16((VFloat)a)))                    \
    row(BFLOAT16, y = ((a + 0x7fff + (a >> 16 & 1)) | LOOSE_NAN(a)) & 0xffff0000)                  \
    row(INT8,     y = (VBits)((VInt)(a << 24) >> 24))                                              \
    row(INT16,    y = (VBits)((VInt)(a << 16) >> 16))                                              \
    row(UINT8,    y = a & 0xff)                                                                    \
    row(UINT16,   y = a & 0xffff)                                                                  \
    row(UINT32,   y = (VBits)((VLongBits)a & 0xffffffff))

#define PRIMITIVE_ENUMERATOR(number, name, ...) PRIMITIVE_##name = (number),
typedef enum {
    PRIMITIVE_INPUT = 0,
    PRIMITIVE_CONSTANT = 1,
    PRIMITIVE_CAST = 2,   // converts by the rules of Cast, and rounds or wraps to its dtype
    PRIMITIVE_SECOND = 3, // the other result of a primitive that gives two
    PRIMITIVES(PRIMITIVE_ENUMERATOR)
} Primitive;
// clang-format on
