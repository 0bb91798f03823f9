// Activations that are composed of a few steps, as PyTorch defines them.
#include "ops/elementwise/steps.h"

enum { MOST_SETTINGS = 3 };

// The attributes in the order of the prototype, with their defaults.
typedef struct {
    const char *name; // NULL beyond the last
    double value;
} RealSetting;

// Its steps are the input, and then a constant for each setting.
static bool lower_activation(Lowering *lowering, Composition *compose,
                             RealSetting settings[MOST_SETTINGS]) {
    ElementwisePlan plan;
    if (!elementwise_read(lowering, 1, VIEW_BLOCKED, &plan) ||
        !elementwise_promote(lowering, &plan, RESULT_REAL))
        return false;

    int count = 0;
    for (; count < MOST_SETTINGS && settings[count].name; count++) {
        if (!attribute_real(lowering, settings[count].name, &settings[count].value))
            return false;
        elementwise_make_room(&plan, settings[count].value);
    }

    Loaded in = elementwise_load(&plan);
    for (int i = 0; i < count; i++)
        in.x[1 + i] = compose_constant(&plan.expression, in.x[0], settings[i].value);
    return elementwise_finish(lowering, &plan, compose(&plan.expression, in.x));
}

static int is_positive(Expression *expression, int x) {
    return APPLY(LESS, CONSTANT(x, 0), x);
}

static int leaky_relu(Expression *expression, const int in[]) {
    int x = in[0], leak = APPLY(MULTIPLY, x, in[1]);
    return APPLY(SELECT, x, leak, is_positive(expression, x));
}

bool lower_leaky_relu(Lowering *lowering) {
    RealSetting settings[MOST_SETTINGS] = {{"negative_slope", 0}};
    return lower_activation(lowering, leaky_relu, settings);
}

bool lower_prelu(Lowering *lowering) {
    return elementwise_compose(lowering, 2, RESULT_REAL, leaky_relu);
}

static int elu(Expression *expression, const int in[]) {
    int x = in[0], alpha = in[1], scale = in[2], input_scale = in[3];
    int below = APPLY(MULTIPLY, APPLY(EXPM1, APPLY(MULTIPLY, x, input_scale)), alpha);
    return APPLY(MULTIPLY, APPLY(SELECT, x, below, is_positive(expression, x)), scale);
}

bool lower_elu(Lowering *lowering) {
    RealSetting settings[MOST_SETTINGS] = {{"alpha", 1}, {"scale", 1}, {"input_scale", 1}};
    return lower_activation(lowering, elu, settings);
}

static int hard_sigmoid(Expression *expression, const int in[]) {
    return compose_clamp(expression, APPLY(MULTIPLY_ADD, in[0], in[1], in[2]), 0, 1);
}

bool lower_hard_sigmoid(Lowering *lowering) {
    RealSetting settings[MOST_SETTINGS] = {{"alpha", 1.0 / 6}, {"beta", 0.5}};
    return lower_activation(lowering, hard_sigmoid, settings);
}

// The sum is exact near -3, and 6 times the rounded sixth is 1.
static int hard_swish(Expression *expression, const int in[]) {
    int x = in[0], gate = compose_clamp(expression, APPLY(ADD, x, CONSTANT(x, 3)), 0, 6);
    return APPLY(MULTIPLY, x, APPLY(MULTIPLY, gate, CONSTANT(x, 1.0 / 6)));
}

bool lower_hard_swish(Lowering *lowering) {
    return elementwise_compose(lowering, 1, RESULT_REAL, hard_swish);
}

static int softplus(Expression *expression, const int in[]) {
    int x = in[0], beta = in[1], threshold = in[2], scaled = APPLY(MULTIPLY, x, beta);
    int smooth = APPLY(DIVIDE, compose_log1p(expression, APPLY(EXP, scaled)), beta);
    return APPLY(SELECT, x, smooth, APPLY(LESS, threshold, scaled));
}

bool lower_softplus(Lowering *lowering) {
    RealSetting settings[MOST_SETTINGS] = {{"beta", 1}, {"threshold", 20}};
    return lower_activation(lowering, softplus, settings);
}

// tanh(log(1 + e)) is n / (n + 2), for n = e (e + 2). From x = 20 on it is 1, even in double.
static int mish(Expression *expression, const int in[]) {
    int x = in[0], two = CONSTANT(x, 2), e = APPLY(EXP, APPLY(AT_MOST, x, CONSTANT(x, 20)));
    int n = APPLY(MULTIPLY, e, APPLY(ADD, e, two));
    return APPLY(MULTIPLY, x, APPLY(DIVIDE, n, APPLY(ADD, n, two)));
}

bool lower_mish(Lowering *lowering) {
    return elementwise_compose(lowering, 1, RESULT_REAL, mish);
}
