#include "ops/expression/compose.h"

#include <float.h>
#include <math.h>

int compose_constant(Expression *expression, int like, double value) {
    // Step 0 may be standing in for a real.
    if (expression->overflowed)
        return 0;
    Dtype dtype = expression_dtype(expression, like);
    if (dtype_is_float(dtype))
        return expression_real(expression, dtype, value);
    return expression_integer(expression, dtype, (int64_t)value);
}

int compose_relu(Expression *expression, int x) {
    return APPLY(AT_LEAST, x, CONSTANT(x, 0));
}

int compose_clamp(Expression *expression, int x, double least, double most) {
    x = APPLY(AT_LEAST, x, CONSTANT(x, least));
    return most == INFINITY ? x : APPLY(AT_MOST, x, CONSTANT(x, most));
}

int compose_keep_above_zero(Expression *expression, int x, int gate) {
    return APPLY(KEEP_ABOVE_ZERO, x, gate);
}

int compose_sum_of_products(Expression *expression, int a, int b, int c, int d) {
    return APPLY(MULTIPLY_ADD, a, b, APPLY(MULTIPLY, c, d));
}

int compose_difference_of_products(Expression *expression, int a, int b, int c, int d) {
    return APPLY(MULTIPLY_SUBTRACT, a, b, APPLY(MULTIPLY, c, d));
}

int compose_add_fraction(Expression *expression, int a, int b, double factor) {
    // Beyond this shift, any product is less than 1 in size, and only its sign matters.
    const int longest_shift = 126;
    int exponent;
    int64_t numerator = (int64_t)ldexp(frexp(factor, &exponent), DBL_MANT_DIG);
    int64_t fraction = numerator * 128 + MIN(DBL_MANT_DIG - exponent, longest_shift);
    return APPLY(ADD_FRACTION, a, b,
                 expression_integer(expression, expression_dtype(expression, a), fraction));
}

int compose_reciprocal(Expression *expression, int x) {
    return APPLY(DIVIDE, CONSTANT(x, 1), x);
}

// log(sum + lost) is log(sum) + lost / sum. That correction is NaN if the sum is 0 or infinite.
int compose_log1p(Expression *expression, int x) {
    int one = CONSTANT(x, 1), sum = APPLY(ADD, x, one), rough = APPLY(LOG, sum);
    int correction = APPLY(DIVIDE, APPLY(SUBTRACT, x, APPLY(SUBTRACT, sum, one)), sum);
    int corrected = APPLY(ADD, rough, correction);
    return APPLY(SELECT, corrected, rough, APPLY(EQUAL, correction, correction));
}

int compose_line(Expression *expression, int x, double scale, double shift) {
    if (scale == 1 && shift == 0)
        return x;
    int slope = CONSTANT(x, scale);
    return APPLY(MULTIPLY_ADD, slope, x, CONSTANT(x, shift));
}

int compose_exp(Expression *expression, int x, double base, double scale, double shift) {
    x = compose_line(expression, x, scale, shift);
    return base == -1 ? APPLY(EXP, x) : APPLY(POWER, CONSTANT(x, base), x);
}

int compose_log(Expression *expression, int x, double base, double scale, double shift) {
    if (scale == 1 && shift == 0) {
        x = APPLY(LOG, x);
    } else {
        int slope = CONSTANT(x, scale);
        x = APPLY(LOG_OF_LINE, x, slope, CONSTANT(x, shift));
    }
    return base == -1 ? x : APPLY(MULTIPLY, x, CONSTANT(x, 1 / log(base)));
}

int compose_swish(Expression *expression, int x, double scale) {
    return APPLY(SWISH, x, CONSTANT(x, scale));
}

// The bound keeps -infinity from meeting a probability of 0.
int compose_gelu_exact(Expression *expression, int x) {
    int bounded = APPLY(AT_LEAST, x, CONSTANT(x, -64));
    return APPLY(MULTIPLY, bounded, APPLY(NORMAL_CDF, x));
}

int compose_drop_out(Expression *expression, int x, int keep, int mask) {
    int scaled = APPLY(DIVIDE, x, keep);
    return APPLY(SELECT, scaled, CONSTANT(x, 0), mask);
}

int compose_norm_root(Expression *expression, int x, double order, double least) {
    if (order == 0 || order == 1 || isinf(order))
        return APPLY(AT_LEAST, x, CONSTANT(x, least));
    x = order == 2 ? APPLY(SQRT, x) : APPLY(POWER, x, CONSTANT(x, 1 / order));
    return APPLY(MAXIMUM, x, CONSTANT(x, least));
}

int compose_rotate_pairs(Expression *expression, int x, int cosine, int sine) {
    return compose_sum_of_products(expression, x, cosine, APPLY(TURN_PAIRS, x), sine);
}

int compose_rotate_pairs_back(Expression *expression, int x, int cosine, int sine) {
    return APPLY(MULTIPLY_SUBTRACT, x, cosine, APPLY(TURN_PAIRS, APPLY(MULTIPLY, x, sine)));
}

int compose_quantise(Expression *expression, int x, int scale, int offset, bool squares,
                     Primitive rounding) {
    if (squares)
        x = APPLY(MULTIPLY, x, scale);
    x = offset < 0 ? APPLY(MULTIPLY, x, scale) : APPLY(MULTIPLY_ADD, x, scale, offset);
    return expression_apply(expression, rounding, compose_clamp(expression, x, INT8_MIN, INT8_MAX));
}

// AdamW. What is the same for all elements is worked out in double, and rounded once.

typedef struct {
    int beta_1, beta_2, gain_1, gain_2; // a moment is beta * itself + gain * the gradient's power
    int retained, rate, epsilon;
    int correction; // of the second moment's root: the moment itself could overflow
} AdamFactors;

static int in_double(Expression *expression, int step) {
    return expression_convert(expression, step, DOMAIN_DOUBLE);
}

static int in_float(Expression *expression, int step) {
    return expression_convert(expression, step, DOMAIN_FLOAT);
}

static int one_minus(Expression *expression, int x) {
    return APPLY(SUBTRACT, CONSTANT(x, 1), x);
}

// 1 - power * beta^(steps + 1). Negative steps count as 0.
static int adam_bias(Expression *expression, int power, int beta, int steps) {
    if (steps >= 0) {
        steps = in_double(expression, steps);
        steps = APPLY(TRUNC, compose_keep_above_zero(expression, steps, steps));
        beta = APPLY(POWER, beta, APPLY(ADD, steps, CONSTANT(steps, 1)));
    }
    return one_minus(expression, APPLY(MULTIPLY, beta, power));
}

static AdamFactors adam_factors(Expression *expression, const AdamOperands *given) {
    int beta_1 = in_double(expression, given->beta_1);
    int beta_2 = in_double(expression, given->beta_2);
    int rate = in_double(expression, given->rate);
    int bias_1 = adam_bias(expression, given->power_1, beta_1, given->steps);
    int bias_2 = adam_bias(expression, given->power_2, beta_2, given->steps);

    AdamFactors factors;
    factors.beta_1 = in_float(expression, given->beta_1);
    factors.beta_2 = in_float(expression, given->beta_2);
    factors.gain_1 = in_float(expression, one_minus(expression, beta_1));
    if (given->maximizes)
        factors.gain_1 = APPLY(NEGATE, factors.gain_1);
    factors.gain_2 = in_float(expression, one_minus(expression, beta_2));
    factors.retained =
        in_float(expression, one_minus(expression, APPLY(MULTIPLY, rate, given->decay)));
    factors.rate = in_float(expression, APPLY(DIVIDE, rate, bias_1));
    factors.epsilon = in_float(expression, given->epsilon);
    factors.correction = APPLY(SQRT, in_float(expression, compose_reciprocal(expression, bias_2)));
    return factors;
}

AdamResults compose_adam(Expression *expression, const AdamOperands *operands) {
    AdamFactors factors = adam_factors(expression, operands);
    int gradient = operands->gradient;

    AdamResults results = {.largest = -1};
    results.first = compose_sum_of_products(expression, factors.beta_1, operands->first,
                                            factors.gain_1, gradient);
    results.second = compose_sum_of_products(expression, factors.beta_2, operands->second,
                                             APPLY(MULTIPLY, factors.gain_2, gradient), gradient);
    int square = results.second;
    if (operands->largest >= 0)
        square = results.largest = APPLY(MAXIMUM, results.second, operands->largest);

    int spread = APPLY(MULTIPLY_ADD, APPLY(SQRT, square), factors.correction, factors.epsilon);
    results.weight =
        compose_difference_of_products(expression, operands->weight, factors.retained, factors.rate,
                                       APPLY(DIVIDE, results.first, spread));
    return results;
}

int compose_norm_factor(Expression *expression, int scale, int variance, double epsilon) {
    int guard = expression_real(expression, expression_dtype(expression, variance), epsilon);
    int spread = expression_apply(expression, PRIMITIVE_ADD, variance, guard);
    int inverse = expression_apply(expression, PRIMITIVE_RSQRT, spread);
    return expression_apply(expression, PRIMITIVE_MULTIPLY, scale, inverse);
}
