#include "ops/attribute.h"

#include "ops/fusion/fusion.h"
#include "ops/operators.h"

#include <string.h>

// The place of `name` in an operator's list of attributes, or -1.
static int place_in_prototype(const char *words, const char *name) {
    for (int place = 0; words && *words;) {
        size_t length = strcspn(words, " |");
        if (length == strlen(name) && memcmp(words, name, length) == 0)
            return place;
        place += words[length] == ' ';
        words += length + (words[length] != '\0');
    }
    return -1;
}

static size_t prototype_length(const char *words) {
    size_t length = words && *words;
    for (; words && *words; words++)
        length += *words == ' ';
    return length;
}

// The place in the prototype that the call's attribute `index` fills, or -1.
static int place_of(const Operator *row, const Call *call, size_t index) {
    const char *name = call->attributes[index].name;
    if (*name)
        return place_in_prototype(row->attributes, name);
    return index < prototype_length(row->attributes) ? (int)index : -1;
}

static void describe_moves(const Operator *row, const Call *call, size_t count, Text *text) {
    for (size_t i = 0; i < count; i++) {
        int place = place_of(row, call, i);
        if (place != (int)i)
            text_format(text, "attribute %d at %zu;", place, i);
    }
}

void attributes_describe_moves(const Call *call, Text *text) {
    const Operator *row = operator_find(call->type);
    if (row) {
        describe_moves(row, call, call->attribute_count, text);
    } else if ((row = fusion_find_anchor(call->type))) {
        Call anchor = fusion_anchor_attributes(call);
        describe_moves(&(Operator){.attributes = "prologue epilogue"}, call,
                       call->attribute_count - anchor.attribute_count, text);
        describe_moves(row, &anchor, anchor.attribute_count, text);
    }
}

static bool refuse_unknown(Lowering *lowering, size_t index) {
    const Operator *row = lowering->operator_row;
    Text known = {0};
    for (const char *letter = row->attributes; letter && *letter; letter++) {
        if (*letter == ' ')
            text_add(&known, ", ");
        else if (*letter == '|')
            text_add(&known, " or ");
        else
            text_format(&known, "%c", *letter);
    }

    const char *name = lowering->call->attributes[index].name;
    const char *list = known.size > 0 ? known.bytes : "none";
    if (*name)
        lowering_invalid(lowering, "%s has no attribute %.60s; it has %s", row->type, name, list);
    else
        lowering_invalid(lowering, "%s has no attribute %zu; it has %s", row->type, index, list);
    text_free(&known);
    return false;
}

bool attributes_check(Lowering *lowering) {
    const Call *call = lowering->call;
    for (size_t i = 0; i < call->attribute_count; i++) {
        int place = place_of(lowering->operator_row, call, i);
        if (place < 0)
            return refuse_unknown(lowering, i);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (place_of(lowering->operator_row, call, earlier) == place)
                return lowering_invalid(lowering, "attributes %zu (%s) and %zu (%s) set one thing",
                                        earlier, call->attributes[earlier].name, i,
                                        call->attributes[i].name);
    }
    return true;
}

static const Attribute *find(const Lowering *lowering, const char *name) {
    const Call *call = lowering->call;
    int place = place_in_prototype(lowering->operator_row->attributes, name);
    for (size_t i = 0; place >= 0 && i < call->attribute_count; i++)
        if (place_of(lowering->operator_row, call, i) == place)
            return &call->attributes[i];
    return NULL;
}

static bool is_whole(const Attribute *attribute) {
    return attribute->kind == ATTRIBUTE_INTEGER || attribute->kind == ATTRIBUTE_BOOL;
}

static bool refuse(Lowering *lowering, const char *name, const char *expected) {
    return lowering_invalid(lowering, "the attribute %s is not %s", name, expected);
}

bool attribute_is_whole(const Lowering *lowering, const char *name) {
    const Attribute *attribute = find(lowering, name);
    return attribute && is_whole(attribute);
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
