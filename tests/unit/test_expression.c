#include "call/element.h"
#include "checks.h"
#include "ops/describe.h"
#include "ops/expression/codec.h"
#include "ops/expression/compose.h"
#include "ops/lowering.h"

#define WORDS(...) \
    ((Integers){(const int64_t[]){__VA_ARGS__}, COUNT_OF(((const int64_t[]){__VA_ARGS__}))})
#define TYPED(primitive, dtype) (PRIMITIVE_##primitive | DTYPE_##dtype << 8)
#define A(step) ((int64_t)(step) << 16)
#define B(step) ((int64_t)(step) << 24)
#define OUTPUT(step) (255 | A(step))

static void assert_reads(const Expression *expression, const char *expected) {
    Text text = {0};
    expression_describe(expression, &text);
    assert_owned_equal(text_release(&text), expected);
}

static void assert_refused(Integers words, ErrorKind kind, const char *part) {
    Expression expression;
    Error error;
    assert_false(expression_decode(words, &expression, &error));
    assert_contains(error.message, part);
    assert_int_equal(error.kind, kind);
}

static int draw(uint64_t *seed, int end) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (int)((*seed >> 33) % (uint64_t)end);
}

static Dtype draw_dtype(uint64_t *seed) {
    for (;;) {
        Dtype dtype = (Dtype)draw(seed, DTYPE_LAST);
        if (element_is_number(dtype))
            return dtype;
    }
}

static void add_random_step(Expression *expression, uint64_t *seed) {
    int operands[PRIMITIVE_MOST_OPERANDS];
    for (int i = 0; i < PRIMITIVE_MOST_OPERANDS; i++)
        operands[i] = draw(seed, expression->step_count);
    Primitive primitive = (Primitive)draw(seed, 64);
    const PrimitiveRow *row = primitive_find(primitive);
    Dtype dtype = draw_dtype(seed);

    if (primitive <= PRIMITIVE_SECOND) {
        expression_integer(expression, dtype, (int64_t)*seed);
    } else if (!row || (row->traits & MIXES_LANES)) {
        expression_cast(expression, operands[0], dtype);
    } else if (row->domains >> expression_domain(expression, operands[0]) & 1) {
        int step = expression_apply_to(expression, primitive, operands);
        if (row->traits & GIVES_TWO)
            expression_apply(expression, PRIMITIVE_SECOND, step);
    }
}

static Expression random_expression(uint64_t seed) {
    Expression expression = {0};
    for (int i = draw(&seed, EXPRESSION_MOST_INPUTS); i >= 0; i--)
        expression_input(&expression, draw_dtype(&seed));
    for (int length = draw(&seed, EXPRESSION_MOST_STEPS - 3); expression.step_count < length;)
        add_random_step(&expression, &seed);
    for (int i = draw(&seed, EXPRESSION_MOST_OUTPUTS); i >= 0; i--)
        expression_output(&expression, draw(&seed, expression.step_count));
    return expression;
}

TEST(random_expressions_survive_a_round_trip) {
    for (uint64_t seed = 0; seed < 2000; seed++) {
        Expression expression = random_expression(seed), read;
        int64_t words[EXPRESSION_MOST_WORDS];
        Error error;
        if (!expression_decode(expression_encode(&expression, words), &read, &error))
            fail_msg("seed %d: %s", (int)seed, error.message);
        if (!expression_equal(&expression, &read))
            fail_msg("seed %d reads back differently", (int)seed);
    }
}

TEST(a_changed_bit_is_refused_or_gives_a_sound_expression) {
    int refusals = 0;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        Expression expression = random_expression(seed);
        int64_t words[EXPRESSION_MOST_WORDS];
        Integers encoded = expression_encode(&expression, words);
        uint64_t noise = ~seed;
        int at = draw(&noise, (int)encoded.count);
        words[at] ^= (int64_t)1 << draw(&noise, 40);

        Error error;
        if (!expression_decode(encoded, &expression, &error)) {
            refusals++;
            continue;
        }
        Lowering lowering = {0};
        ExpressionHandle handle = lowering_add_expression(&lowering, &expression);
        assert_in_range(handle.length, 1, EXPRESSION_LONGEST_PROGRAM);
        lowering_free(&lowering);
    }
    assert_in_range(refusals, 1000, 1999);
}

TEST(stored_numbers_keep_their_meaning) {
    static const char expected[] =
        "input constant cast second - + - * multiply_add / divide_down abs pow < <= == != select "
        "maximum minimum at_least at_most ! & | add_fraction round floor ceil trunc sqrt exp log "
        "sin cos tanh sigmoid normal_cdf log_of_line swish gelu gelu_grad swi_glu swi_glu_coarse "
        "swi_glu_grad turn_pairs multiply_subtract keep_above_zero rsqrt ";
    Text names = {0};
    for (int number = 0; number <= 48; number++)
        text_format(&names, "%s ", primitive_find(number)->name);
    assert_owned_equal(text_release(&names), expected);

    Expression expression;
    Error error;
    assert_true(expression_decode(WORDS(1, 0, 0, 16777221, 131327), &expression, &error));
    assert_reads(&expression, "y0 = x0 + x1");
}

TEST(malformed_words_are_refused) {
    assert_refused((Integers){0}, ERROR_INVALID, "is empty");
    assert_refused(WORDS(2, 0, OUTPUT(0)), ERROR_UNSUPPORTED, "the version 2");
    assert_refused(WORDS(-1), ERROR_INVALID, "the version -1");
    assert_refused(WORDS(1, 0), ERROR_INVALID, "no output");
    assert_refused(WORDS(1, 0, 254), ERROR_UNSUPPORTED,
                   "word 2 of the expression: this release has no primitive 254");
    assert_refused(WORDS(1, 0, PRIMITIVE_TURN_PAIRS), ERROR_UNSUPPORTED, "no primitive 45");
    assert_refused(WORDS(1, TYPED(INPUT, STRING)), ERROR_INVALID, "the dtype 13");
    assert_refused(WORDS(1, 0, PRIMITIVE_ABS | B(1)), ERROR_INVALID, "stray bits");
    assert_refused(WORDS(1, INT64_MIN), ERROR_INVALID, "stray bits");
    assert_refused(WORDS(1, 0, PRIMITIVE_ABS | A(1)), ERROR_INVALID, "reads step 1");
    assert_refused(WORDS(1, OUTPUT(0)), ERROR_INVALID, "reads step 0");
    assert_refused(WORDS(1, TYPED(INPUT, INT8), PRIMITIVE_EXP), ERROR_INVALID,
                   "exp does not take int8");
    assert_refused(WORDS(1, 0, TYPED(INPUT, BOOL), PRIMITIVE_ADD | B(1)), ERROR_INVALID,
                   "only after a cast");
    assert_refused(WORDS(1, 0, PRIMITIVE_SECOND), ERROR_INVALID, "no second result");
    assert_refused(WORDS(1, PRIMITIVE_CONSTANT), ERROR_INVALID, "lacks its value");
    assert_refused(WORDS(1, TYPED(CONSTANT, BOOL), 2), ERROR_INVALID, "cannot be bool");
    assert_refused(WORDS(1, TYPED(CONSTANT, INT32), 1LL << 31), ERROR_INVALID, "does not fit");
}

TEST(the_limits_hold) {
    int64_t words[2 + EXPRESSION_MOST_STEPS] = {1};
    assert_refused((Integers){words, 2 + EXPRESSION_MOST_INPUTS}, ERROR_INVALID,
                   "more than 16 inputs");
    for (size_t i = 2; i < COUNT_OF(words); i++)
        words[i] = PRIMITIVE_ABS | A(i - 2);
    assert_refused((Integers){words, COUNT_OF(words)}, ERROR_INVALID, "more than 128 steps");
    for (size_t i = 2; i < COUNT_OF(words); i++)
        words[i] = OUTPUT(0);
    assert_refused((Integers){words, 3 + EXPRESSION_MOST_OUTPUTS}, ERROR_INVALID,
                   "more than 8 outputs");
}

TEST(a_builder_without_room_only_sets_a_flag) {
    Expression expression = {0};
    int x = expression_cast(&expression, expression_input(&expression, DTYPE_INT8), DTYPE_FLOAT);
    for (int i = 0; i < EXPRESSION_MOST_STEPS; i++)
        x = compose_gelu_exact(&expression, x);
    assert_true(expression.overflowed);
    assert_int_equal(expression.step_count, EXPRESSION_MOST_STEPS);
}

TEST(equal_steps_are_shared_and_named) {
    Expression expression = {0};
    int x = expression_input(&expression, DTYPE_BFLOAT16);
    int mask = expression_input(&expression, DTYPE_BOOL);
    int sum = expression_apply(&expression, PRIMITIVE_ADD, x, mask);
    assert_int_equal(expression_apply(&expression, PRIMITIVE_ADD, x, mask), sum);
    assert_int_equal(expression_dtype(&expression, sum), DTYPE_FLOAT);

    int gated = compose_swish(&expression, sum, 0.1);
    int negated = expression_apply(&expression, PRIMITIVE_NEGATE, sum);
    expression_output(&expression, expression_cast(&expression, gated, DTYPE_BFLOAT16));
    expression_output(&expression, expression_apply(&expression, PRIMITIVE_MULTIPLY, negated, x));
    assert_reads(&expression,
                 "t0 = x0 + float(x1); y0 = bfloat16(swish(t0, 0.1)); y1 = (-t0) * x0");

    expression_leave_cast_to_store(&expression, 0, DTYPE_FLOAT16);
    assert_int_not_equal(expression.outputs[0], gated);
    expression_leave_cast_to_store(&expression, 0, DTYPE_BFLOAT16);
    assert_int_equal(expression.outputs[0], gated);
}

TEST(appending_casts_the_inputs_and_pruning_drops_the_unread) {
    Expression root = {0}, whole = {0};
    expression_output(&root, compose_reciprocal(&root, expression_input(&root, DTYPE_FLOAT16)));
    expression_apply(&whole, PRIMITIVE_ABS, expression_input(&whole, DTYPE_INT32));
    int x = expression_input(&whole, DTYPE_FLOAT), result, kept[EXPRESSION_MOST_INPUTS];
    expression_append(&whole, &root, &x, &result);
    expression_output(&whole, result);
    whole.uniform_inputs = 2;

    expression_prune(&whole, NULL);
    assert_reads(&whole, "y0 = 1 / float16(x1)");
    assert_int_equal(whole.step_count, 5);
    expression_prune(&whole, kept);
    assert_reads(&whole, "y0 = 1 / float16(x0)");
    assert_int_equal(whole.input_count, 1);
    assert_int_equal(kept[0], 1);
    assert_int_equal(whole.uniform_inputs, 1);
}

static void assert_call_reads(const char *type, const char *members, const char *expected) {
    Call call = call_with(members);
    Text text = {0};
    call.type = type;
    operator_describe(&call, &text);
    assert_owned_equal(text_release(&text), expected);
    call_free(&call);
}

TEST(a_fusion_prints_its_formulas) {
    assert_call_reads("FusedElementwise", ATTRIBUTE("list_int", [ 1, 0, 40, 65791 ]),
                      "FusedElementwise() {y0 = gelu(x0)}");
    assert_call_reads("FusedElementwise", ATTRIBUTE("list_int", [ 1, 0, 40 ]),
                      "FusedElementwise()");
    assert_call_reads("Other", ATTRIBUTE("list_int", [ 1, 0, 40, 65791 ]), "Other()");
    assert_call_reads("FusedMatMul",
                      "\"inputs\": [], \"attrs\": [{\"name\": \"epilogue\", \"dtype\": "
                      "\"list_int\", \"value\": [1, 0, 255]}]",
                      "FusedMatMul() epilogue {y0 = x0}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_expressions_survive_a_round_trip),
        cmocka_unit_test(a_changed_bit_is_refused_or_gives_a_sound_expression),
        cmocka_unit_test(stored_numbers_keep_their_meaning),
        cmocka_unit_test(malformed_words_are_refused),
        cmocka_unit_test(the_limits_hold),
        cmocka_unit_test(a_builder_without_room_only_sets_a_flag),
        cmocka_unit_test(equal_steps_are_shared_and_named),
        cmocka_unit_test(appending_casts_the_inputs_and_pruning_drops_the_unread),
        cmocka_unit_test(a_fusion_prints_its_formulas),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
