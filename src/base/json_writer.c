#include "base/json_writer.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static void add_quoted(Text *text, const char *string) {
    text_add(text, "\"");
    while (*string) {
        size_t plain = 0;
        for (size_t length; (unsigned char)string[plain] >= 0x20 && string[plain] != '"' &&
                            string[plain] != '\\' && (length = utf8_length(string + plain));)
            plain += length;
        text_append(text, string, plain);
        string += plain;
        if (!*string)
            break;
        unsigned char special = (unsigned char)*string++;
        if (special == '"' || special == '\\')
            text_format(text, "\\%c", special);
        else if (special == '\n')
            text_add(text, "\\n");
        else
            text_format(text, "\\u%04x", special < 0x20 ? special : 0xfffd);
    }
    text_add(text, "\"");
}

static void break_line(JsonWriter *writer) {
    if (writer->compact)
        return;
    text_add(writer->text, "\n");
    for (int i = 0; i < writer->depth; i++)
        text_add(writer->text, "  ");
}

static Text *start_value(JsonWriter *writer, const char *name) {
    if (writer->follows)
        text_add(writer->text, ",");
    if (writer->depth > 0)
        break_line(writer);
    if (name) {
        add_quoted(writer->text, name);
        text_add(writer->text, writer->compact ? ":" : ": ");
    }
    writer->follows = true;
    return writer->text;
}

static void open_bracket(JsonWriter *writer, const char *name, const char *bracket) {
    text_add(start_value(writer, name), bracket);
    writer->depth++;
    writer->follows = false;
}

static void close_bracket(JsonWriter *writer, const char *bracket) {
    writer->depth--;
    if (writer->follows)
        break_line(writer);
    text_add(writer->text, bracket);
    writer->follows = true;
    if (writer->depth == 0 && !writer->compact)
        text_add(writer->text, "\n");
}

void json_open_object(JsonWriter *writer, const char *name) {
    open_bracket(writer, name, "{");
}

void json_close_object(JsonWriter *writer) {
    close_bracket(writer, "}");
}

void json_open_array(JsonWriter *writer, const char *name) {
    open_bracket(writer, name, "[");
}

void json_close_array(JsonWriter *writer) {
    close_bracket(writer, "]");
}

void json_write_raw(JsonWriter *writer, const char *name, const char *json) {
    text_add(start_value(writer, name), json);
}

void json_write_string(JsonWriter *writer, const char *name, const char *value) {
    if (value)
        add_quoted(start_value(writer, name), value);
    else
        json_write_raw(writer, name, "null");
}

void json_write_double(JsonWriter *writer, const char *name, double value) {
    if (!isfinite(value)) {
        json_write_raw(writer, name, "null");
        return;
    }
    char digits[40];
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value)
            break;
    }
    // A program that loads the runtime library may have set a locale with a decimal comma.
    char *comma = strchr(digits, ',');
    if (comma)
        *comma = '.';
    // Python reads "1" as an integer, and "-0" as 0.
    text_format(start_value(writer, name), "%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
}

void json_write_integer(JsonWriter *writer, const char *name, int64_t value) {
    text_format(start_value(writer, name), "%" PRId64, value);
}

void json_write_unsigned(JsonWriter *writer, const char *name, uint64_t value) {
    text_format(start_value(writer, name), "%" PRIu64, value);
}

void json_write_bool(JsonWriter *writer, const char *name, bool value) {
    json_write_raw(writer, name, value ? "true" : "false");
}

void json_write_integers(JsonWriter *writer, const char *name, const int64_t *values,
                         size_t count) {
    Text *text = start_value(writer, name);
    text_add(text, "[");
    for (size_t i = 0; i < count; i++)
        text_format(text, "%s%" PRId64, i == 0 ? "" : writer->compact ? "," : ", ", values[i]);
    text_add(text, "]");
}

void json_write_strings(JsonWriter *writer, const char *name, const Strings *strings) {
    json_open_array(writer, name);
    for (size_t i = 0; i < strings->count; i++)
        json_write_string(writer, NULL, strings->items[i]);
    json_close_array(writer);
}

static int by_name(const void *a, const void *b) {
    return strcmp((*(const cJSON *const *)a)->string, (*(const cJSON *const *)b)->string);
}

static void write_object(JsonWriter *writer, const char *name, const cJSON *object) {
    ARRAY(const cJSON *) members = {0};
    for (const cJSON *member = object->child; member; member = member->next)
        ARRAY_PUSH(&members, member);
    ARRAY_SORT(&members, by_name);
    json_open_object(writer, name);
    for (size_t i = 0; i < members.count; i++)
        json_write_tree(writer, members.items[i]->string, members.items[i]);
    json_close_object(writer);
    free(members.items);
}

static void write_number(JsonWriter *writer, const char *name, const cJSON *number) {
    int64_t integer;
    uint64_t large;
    bool negative_zero = number->valuedouble == 0 && signbit(number->valuedouble);
    if (!negative_zero && json_integer(number, &integer))
        json_write_integer(writer, name, integer);
    else if (!negative_zero && json_unsigned(number, &large))
        json_write_unsigned(writer, name, large);
    else
        json_write_double(writer, name, number->valuedouble);
}

void json_write_tree(JsonWriter *writer, const char *name, const cJSON *value) {
    if (cJSON_IsObject(value)) {
        write_object(writer, name, value);
    } else if (cJSON_IsArray(value)) {
        json_open_array(writer, name);
        for (const cJSON *item = value->child; item; item = item->next)
            json_write_tree(writer, NULL, item);
        json_close_array(writer);
    } else if (cJSON_IsNumber(value)) {
        write_number(writer, name, value);
    } else if (cJSON_IsBool(value)) {
        json_write_bool(writer, name, cJSON_IsTrue(value));
    } else {
        json_write_string(writer, name, json_string(value));
    }
}
