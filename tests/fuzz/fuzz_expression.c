// The input is an attribute's words. An expression that is accepted must survive a round trip, and
// print for people and as C.
#include "backend/host/emit_expressions.h"
#include "fuzz.h"
#include "ops/expression/codec.h"

#include <string.h>

static void check(const Expression *expression) {
    int64_t words[EXPRESSION_MOST_WORDS];
    Expression again;
    Error error;
    REQUIRE(expression_decode(expression_encode(expression, words), &again, &error));
    REQUIRE(expression_equal(expression, &again));

    Text text = {0};
    Lowering lowering = {0};
    expression_describe(expression, &text);
    ExpressionHandle handle = lowering_add_expression(&lowering, expression);
    REQUIRE(handle.length <= EXPRESSION_LONGEST_PROGRAM);
    REQUIRE(handle.uniforms + handle.temporaries <= EXPRESSION_MOST_STEPS + 2);
    emit_expressions(&lowering, &text);
    lowering_free(&lowering);
    text_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    size_t count = size / sizeof(int64_t);
    Arena arena = {0};
    Integers words = {arena_copy(&arena, bytes, count * sizeof(int64_t)), count};
    Expression expression;
    Error error;
    if (expression_decode(words, &expression, &error))
        check(&expression);
    else
        REQUIRE(strstr(error.message, "the expression"));
    arena_free(&arena);
    return 0;
}
