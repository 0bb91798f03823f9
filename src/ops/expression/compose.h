// Compound functions, as steps added to an expression. Each takes steps and returns one, in the
// domain of its first operand, and does not round it to a narrower dtype.
//
// The gates (swish, gelu, swi_glu and their gradients) are primitives, since they must stay right
// where a part of their formula is out of range.
#pragma once

#include "ops/expression/expression.h"

// For code that has an `expression` at hand.
#define APPLY(name, ...) expression_apply(expression, PRIMITIVE_##name, __VA_ARGS__)
#define CONSTANT(like, value) compose_constant(expression, like, value)

// A constant in the domain of the step `like`. For an integer domain it is whole, and fits int64.
int compose_constant(Expression *expression, int like, double value);

// For every domain.
int compose_relu(Expression *expression, int x);
int compose_clamp(Expression *expression, int x, double least, double most);
// x where `gate` is above 0, and 0 elsewhere.
int compose_keep_above_zero(Expression *expression, int x, int gate);
// a * b + c * d, and a * b - c * d.
int compose_sum_of_products(Expression *expression, int a, int b, int c, int d);
int compose_difference_of_products(Expression *expression, int a, int b, int c, int d);

// For int64 and uint64: a + b * factor, exactly, then truncated and saturated. The factor is finite
// and not whole.
int compose_add_fraction(Expression *expression, int a, int b, double factor);

// For float and double.
int compose_reciprocal(Expression *expression, int x);
// log(1 + x), without the error of rounding that sum.
int compose_log1p(Expression *expression, int x);
// scale * x + shift
int compose_line(Expression *expression, int x, double scale, double shift);
// base^(scale * x + shift), and the logarithm of scale * x + shift. A base of -1 stands for e.
int compose_exp(Expression *expression, int x, double base, double scale, double shift);
int compose_log(Expression *expression, int x, double base, double scale, double shift);
int compose_swish(Expression *expression, int x, double scale);
int compose_gelu_exact(Expression *expression, int x);
// x / keep where `mask` is not 0, and 0 elsewhere.
int compose_drop_out(Expression *expression, int x, int keep, int mask);
// The root of a norm of this order, and at least `least`.
int compose_norm_root(Expression *expression, int x, double order, double least);
// Turns each pair of neighbours, forwards or back. These use PRIMITIVE_TURN_PAIRS.
int compose_rotate_pairs(Expression *expression, int x, int cosine, int sine);
int compose_rotate_pairs_back(Expression *expression, int x, int cosine, int sine);

// x * scale (twice, if it `squares`) + offset, rounded to a value of int8 by PRIMITIVE_ROUND,
// FLOOR, CEIL or TRUNC. `offset` is -1 if there is none. NaN stays NaN.
int compose_quantise(Expression *expression, int x, int scale, int offset, bool squares,
                     Primitive rounding);

// The steps that AdamW reads. The settings may have any dtype, and are combined in double, so make
// those that are inputs uniform.
typedef struct {
    int weight, first, second, gradient; // in DOMAIN_FLOAT
    int largest;                         // of the second moments so far; -1 without amsgrad
    int power_1, power_2, rate, decay, beta_1, beta_2, epsilon; // the settings
    int steps; // earlier ones, which the powers do not include; -1 for none
    bool maximizes;
} AdamOperands;

typedef struct {
    int weight, first, second, largest;
} AdamResults;

AdamResults compose_adam(Expression *expression, const AdamOperands *operands);

#define BATCH_NORM_EPSILON 1e-5 // unless a call states one
// scale / sqrt(variance + epsilon)
int compose_norm_factor(Expression *expression, int scale, int variance, double epsilon);
