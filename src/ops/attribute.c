#include "ops/attribute.h"

#include "ops/operators.h"

#include <string.h>

// The place of `name` among words separated by spaces, or -1.
static int place_in_prototype(const char *words, const char *name) {
    for (int place = 0; words && *words; place++) {
        size_t length = strcspn(words, " ");
        if (length == strlen(name) && memcmp(words, name, length) == 0)
            return place;
        words += length + (words[length] == ' ');
    }
    return -1;
}

void attributes_describe_moves(const Call *call, Text *text) {
    const Operator *row = operator_find(call->type);
    for (size_t i = 0; row && i < call->attribute_count; i++) {
        int place = place_in_prototype(row->attributes, call->attributes[i].name);
        if (place >= 0 && (size_t)place != i)
            text_format(text, "attribute %d at %zu;", place, i);
    }
}

static const Attribute *find(const Lowering *lowering, const char *name) {
    const Call *call = lowering->call;
    for (size_t i = 0; i < call->attribute_count; i++)
        if (string_equal(call->attributes[i].name, name))
            return &call->attributes[i];
    const char *prototype = lowering->operator_row->attributes;
    int place = place_in_prototype(prototype, name);
    if (place < 0 || (size_t)place >= call->attribute_count ||
        place_in_prototype(prototype, call->attributes[place].name) >= 0)
        return NULL;
    return &call->attributes[place];
}

static bool is_whole(const Attribute *attribute) {
    return attribute->kind == ATTRIBUTE_INTEGER || attribute->kind == ATTRIBUTE_BOOL;
}

static bool refuse(Lowering *lowering, const char *name, const char *expected) {
    return lowering_invalid(lowering, "the attribute %s is not %s", name, expected);
}

bool attribute_present(const Lowering *lowering, const char *name) {
    return find(lowering, name) != NULL;
}

bool attribute_require(Lowering *lowering, const char *name) {
    return find(lowering, name) || lowering_invalid(lowering, "the attribute %s is missing", name);
}

bool attribute_bool(Lowering *lowering, const char *name, bool *value) {
    int64_t integer = *value;
    if (!attribute_integer(lowering, name, &integer))
        return refuse(lowering, name, "a bool");
    *value = integer != 0;
    return true;
}

bool attribute_integer(Lowering *lowering, const char *name, int64_t *value) {
    const Attribute *attribute = find(lowering, name);
    if (!attribute)
        return true;
    if (!is_whole(attribute) || attribute->nesting > 0)
        return refuse(lowering, name, "an integer");
    *value = attribute->values.items[0];
    return true;
}

bool attribute_integers(Lowering *lowering, const char *name, Integers *value) {
    const Attribute *attribute = find(lowering, name);
    if (!attribute)
        return true;
    if (!is_whole(attribute) || attribute->nesting > 1)
        return refuse(lowering, name, "a list of integers");
    *value = attribute->values;
    return true;
}

bool attribute_real(Lowering *lowering, const char *name, double *value) {
    const Attribute *attribute = find(lowering, name);
    if (!attribute)
        return true;
    if (attribute->kind == ATTRIBUTE_STRING || attribute->nesting > 0)
        return refuse(lowering, name, "a number");
    int64_t word = attribute->values.items[0];
    *value = is_whole(attribute) ? (double)word : real_from_bits(word);
    return true;
}

bool attribute_string(Lowering *lowering, const char *name, const char **value) {
    const Attribute *attribute = find(lowering, name);
    if (!attribute)
        return true;
    if (attribute->kind != ATTRIBUTE_STRING)
        return refuse(lowering, name, "a string");
    *value = attribute->string;
    return true;
}
