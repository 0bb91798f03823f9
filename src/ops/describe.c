#include "ops/describe.h"

#include "ops/expression/codec.h"
#include "ops/fusion/fusion.h"

// As in lowering, an attribute is found by its name or, if it has none, by its place.
static bool has_role(const Call *call, size_t index, const char *name, size_t place) {
    const char *given = call->attributes[index].name;
    return *given ? string_equal(given, name) : index == place;
}

const char *operator_expression_role(const Call *call, size_t attribute) {
    if (!string_starts_with(call->type, FUSION_PREFIX) ||
        call->attributes[attribute].kind != ATTRIBUTE_INTEGER)
        return NULL;
    if (string_equal(call->type, FUSION_ELEMENTWISE))
        return has_role(call, attribute, "steps", 0) ? "steps" : NULL;
    if (has_role(call, attribute, "prologue", 0))
        return "prologue";
    return has_role(call, attribute, "epilogue", 1) ? "epilogue" : NULL;
}

bool operator_describe_expression(Integers words, Text *text) {
    Expression expression;
    Error error;
    if (!expression_decode(words, &expression, &error))
        return false;
    text_add(text, "{");
    expression_describe(&expression, text);
    text_add(text, "}");
    return true;
}

void operator_describe(const Call *call, Text *text) {
    call_describe(call, text);
    for (size_t i = 0; i < call->attribute_count; i++) {
        const char *role = operator_expression_role(call, i);
        if (!role)
            continue;

        size_t before = text->size;
        text_add(text, " ");
        if (!string_equal(call->type, FUSION_ELEMENTWISE))
            text_format(text, "%s ", role);
        // Lowering says what is wrong with a malformed one.
        if (!operator_describe_expression(call->attributes[i].values, text))
            text_truncate(text, before);
    }
}
