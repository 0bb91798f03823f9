#include "formats/dump/fields.h"

static const struct {
    const char *dtype;
    AttributeKind kind;
    int nesting;
} spellings[] = {
    {"bool", ATTRIBUTE_BOOL},
    {"int", ATTRIBUTE_INTEGER},
    {"int32", ATTRIBUTE_INTEGER},
    {"int64", ATTRIBUTE_INTEGER},
    {"data_type", ATTRIBUTE_INTEGER},
    {"float", ATTRIBUTE_FLOAT},
    {"float32", ATTRIBUTE_FLOAT},
    {"double", ATTRIBUTE_DOUBLE},
    {"str", ATTRIBUTE_STRING},
    {"string", ATTRIBUTE_STRING},
    {"list_bool", ATTRIBUTE_BOOL, 1},
    {"listBool", ATTRIBUTE_BOOL, 1},
    {"list_int", ATTRIBUTE_INTEGER, 1},
    {"listInt", ATTRIBUTE_INTEGER, 1},
    {"list_data_type", ATTRIBUTE_INTEGER, 1},
    {"list_float", ATTRIBUTE_FLOAT, 1},
    {"listFloat", ATTRIBUTE_FLOAT, 1},
    {"list_double", ATTRIBUTE_DOUBLE, 1},
    {"listDouble", ATTRIBUTE_DOUBLE, 1},
    {"list_list_int", ATTRIBUTE_INTEGER, 2},
    {"listListInt", ATTRIBUTE_INTEGER, 2},
};

typedef ARRAY(int64_t) Values;

static bool read_scalar(const cJSON *json, AttributeKind kind, int64_t *value) {
    if (kind == ATTRIBUTE_FLOAT || kind == ATTRIBUTE_DOUBLE)
        return dump_real(json, kind == ATTRIBUTE_FLOAT, value);
    if (kind == ATTRIBUTE_BOOL && cJSON_IsBool(json)) {
        *value = cJSON_IsTrue(json);
        return true;
    }
    return json_integer(json, value) && (kind == ATTRIBUTE_INTEGER || *value == 0 || *value == 1);
}

static bool flatten(const cJSON *json, AttributeKind kind, int nesting, Values *values,
                    Values *row_sizes) {
    if (nesting == 0) {
        ARRAY_PUSH(values, 0);
        return read_scalar(json, kind, &values->items[values->count - 1]);
    }
    if (!cJSON_IsArray(json))
        return false;
    for (const cJSON *item = json->child; item; item = item->next) {
        if (nesting == 2)
            ARRAY_PUSH(row_sizes, cJSON_GetArraySize(item));
        if (!flatten(item, kind, nesting - 1, values, row_sizes))
            return false;
    }
    return true;
}

static Integers keep(Arena *arena, Values *values) {
    Integers kept = {arena_copy(arena, values->items, values->count * sizeof *values->items),
                     values->count};
    free(values->items);
    return kept;
}

static bool read_value(DumpReader *reader, const cJSON *json, Attribute *attribute) {
    bool whole = attribute->kind == ATTRIBUTE_BOOL || attribute->kind == ATTRIBUTE_INTEGER;
    // The runtime leaves out the value of such a list when it is empty.
    if (attribute->nesting > 0 && whole && !dump_member(json, "value"))
        return true;
    const cJSON *value = json_member(json, "value");
    if (!value)
        return dump_invalid(reader, "there is no value");
    if (attribute->kind == ATTRIBUTE_STRING)
        return dump_read_string(reader, json, "value", &attribute->string) &&
               (attribute->string || dump_invalid(reader, "the value is null"));
    Values values = {0}, row_sizes = {0};
    bool ok = flatten(value, attribute->kind, attribute->nesting, &values, &row_sizes);
    attribute->values = keep(reader->arena, &values);
    attribute->row_sizes = keep(reader->arena, &row_sizes);
    return ok || dump_invalid(reader, "the value is no %s", attribute->dtype);
}

bool dump_read_attribute(DumpReader *reader, const cJSON *json, Attribute *attribute) {
    const char *dtype = json_string_member(json, "dtype");
    *attribute = (Attribute){.name = ""};
    if (!dump_read_string(reader, json, "name", &attribute->name))
        return false;
    if (!dtype)
        return dump_invalid(reader, "there is no dtype");
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (string_equal(dtype, spellings[i].dtype)) {
            attribute->dtype = spellings[i].dtype;
            attribute->kind = spellings[i].kind;
            attribute->nesting = spellings[i].nesting;
            return read_value(reader, json, attribute);
        }
    }
    return dump_invalid(reader, "unknown dtype \"%.60s\"", dtype);
}
