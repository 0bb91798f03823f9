#include "ops/describe.h"

#include "ops/expression/codec.h"
#include "ops/fusion.h"

// As in lowering, an attribute is found by its name or, if it has none, by its place. One that is
// malformed is left out: lowering says what is wrong with it.
static void describe_expression(const Call *call, const char *name, size_t place, const char *label,
                                Text *text) {
    for (size_t i = 0; i < call->attribute_count; i++) {
        const Attribute *attribute = &call->attributes[i];
        bool is_meant = *attribute->name ? string_equal(attribute->name, name) : i == place;
        if (!is_meant || attribute->kind != ATTRIBUTE_INTEGER)
            continue;

        Expression expression;
        Error error;
        if (expression_decode(attribute->values, &expression, &error)) {
            text_format(text, " {%s", label);
            expression_describe(&expression, text);
            text_add(text, "}");
        }
        return;
    }
}

void operator_describe(const Call *call, Text *text) {
    call_describe(call, text);
    if (string_equal(call->type, FUSION_ELEMENTWISE)) {
        describe_expression(call, "steps", 0, "", text);
    } else if (string_starts_with(call->type, FUSION_PREFIX)) {
        describe_expression(call, "prologue", 0, "prologue: ", text);
        describe_expression(call, "epilogue", 1, "epilogue: ", text);
    }
}
