#include "base/json.h"

#include "base/encoding.h"
#include "base/file.h"

#include <errno.h>
#include <math.h>
#include <string.h>

// Doubles hold every integer below this.
#define EXACT_LIMIT 0x1p53

typedef struct {
    const char *at, *end;
} Cursor;

static bool error_at_place(Error *error, const char *start, const char *at, const char *problem) {
    size_t line = 1, column = 1;
    for (; start < at; start++) {
        column = *start == '\n' ? 1 : column + 1;
        line += *start == '\n';
    }
    return error_set(error, ERROR_INVALID, "%s at line %zu, column %zu", problem, line, column);
}

// Moves from an opening quote to the closing one. Returns false at \u0000, where cJSON would
// silently cut the string.
static bool skip_string(Cursor *cursor) {
    for (cursor->at++; cursor->at < cursor->end && *cursor->at != '"'; cursor->at++) {
        if (*cursor->at != '\\' || cursor->at + 1 == cursor->end)
            continue;
        if (cursor->end - cursor->at >= 6 && memcmp(cursor->at, "\\u0000", 6) == 0)
            return false;
        cursor->at++;
    }
    return true;
}

// Checks what cJSON does not, and what it would only report as a syntax error.
static bool check_outline(Cursor cursor, size_t most_values, Error *error) {
    const char *start = cursor.at;
    int depth = 0;
    size_t values = 0;
    for (; cursor.at < cursor.end; cursor.at++) {
        char c = *cursor.at;
        if (c == '"' && !skip_string(&cursor))
            return error_at_place(error, start, cursor.at, "a NUL character in a string");
        if (cursor.at == cursor.end)
            return error_at_place(error, start, cursor.at, "the JSON is cut short");
        depth += (c == '[' || c == '{') - (c == ']' || c == '}');
        if (depth > JSON_DEEPEST)
            return error_at_place(error, start, cursor.at, "nesting beyond the limit of 32 levels");
        if ((c == ',' || c == '[' || c == '{') && ++values > most_values)
            return error_set(error, ERROR_INVALID, "more values than the limit of %zu",
                             most_values);
        if (depth < 0)
            return true;
    }
    return depth == 0 || error_at_place(error, start, cursor.end, "the JSON is cut short");
}

static bool check_encoding(const char *bytes, size_t size, Error *error) {
    if (size == 0)
        return error_set(error, ERROR_INVALID, "the file is empty");
    return encoding_check(bytes, size, error);
}

static Cursor next_number(Cursor *cursor) {
    for (; cursor->at < cursor->end; cursor->at++) {
        if (*cursor->at == '"')
            skip_string(cursor);
        else if (*cursor->at == '-' || (*cursor->at >= '0' && *cursor->at <= '9'))
            break;
    }
    const char *start = cursor->at;
    while (cursor->at < cursor->end && strchr("+-.0123456789eE", *cursor->at))
        cursor->at++;
    return (Cursor){start, cursor->at};
}

static bool is_inexact(const cJSON *value) {
    return cJSON_IsNumber(value) && fabs(value->valuedouble) >= EXACT_LIMIT;
}

static bool holds_inexact(const cJSON *value) {
    for (const cJSON *child = value->child; child; child = child->next)
        if (holds_inexact(child))
            return true;
    return is_inexact(value);
}

// Numbers come in the tree in the order of the text, so walking both gives each large one its
// digits. They go in `valuestring`, which a number does not use and cJSON_Delete frees.
static void attach_digits(cJSON *value, Cursor *cursor) {
    if (cJSON_IsNumber(value)) {
        Cursor digits = next_number(cursor);
        if (is_inexact(value))
            value->valuestring = string_format("%.*s", (int)(digits.end - digits.at), digits.at);
    }
    for (cJSON *child = value->child; child; child = child->next)
        attach_digits(child, cursor);
}

// Parses a copy, since cJSON before 1.7.13 reads only text that ends in a NUL.
static cJSON *parse_value(const char *bytes, size_t size, const char **stop) {
    Text copy = {0};
    text_append(&copy, bytes, size);
    const char *start = text_string(&copy), *end = start;
    errno = 0;
    cJSON *root = cJSON_ParseWithOpts(start, &end, false);
    bool is_exhausted = !root && errno == ENOMEM; // which cJSON reports as a syntax error
    *stop = bytes + MIN((size_t)(end - start), root ? size : size - 1);
    text_free(&copy);

    if (is_exhausted)
        memory_exhausted();
    return root;
}

cJSON *json_parse_bounded(const char *bytes, size_t size, size_t most_values, Error *error) {
    size_t mark = encoding_mark_size(bytes, size);
    bytes += mark;
    size -= mark;
    if (!check_encoding(bytes, size, error))
        return NULL;
    Cursor cursor = {bytes, bytes + size};
    if (!check_outline(cursor, most_values, error))
        return NULL;
    const char *stop;
    cJSON *root = parse_value(bytes, size, &stop);
    while (root && stop < cursor.end && strchr(" \t\r\n", *stop))
        stop++;
    if (!root || stop < cursor.end) {
        error_at_place(error, bytes, stop, root ? "text after the JSON value" : "not valid JSON");
        cJSON_Delete(root);
        return NULL;
    }
    if (holds_inexact(root))
        attach_digits(root, &cursor);
    return root;
}

cJSON *json_parse(const char *bytes, size_t size, Error *error) {
    return json_parse_bounded(bytes, size, SIZE_MAX, error);
}

cJSON *json_load(const char *path, size_t limit, Error *error) {
    Text content = {0};
    cJSON *root = NULL;
    if (file_read(path, limit, &content, error)) {
        root = json_parse(text_string(&content), content.size, error);
        if (!root)
            error_at(error, "%s", path);
    }
    text_free(&content);
    return root;
}

const cJSON *json_member(const cJSON *object, const char *name) {
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, name) : NULL;
}

const char *json_string(const cJSON *value) {
    return cJSON_IsString(value) ? value->valuestring : NULL;
}

const char *json_string_member(const cJSON *object, const char *name) {
    return json_string(json_member(object, name));
}

bool json_integer(const cJSON *value, int64_t *integer) {
    if (!value || !cJSON_IsNumber(value))
        return false;
    if (!is_inexact(value)) {
        *integer = (int64_t)value->valuedouble;
        return (double)*integer == value->valuedouble;
    }
    if (!value->valuestring)
        return false;
    char *end;
    errno = 0;
    *integer = strtoll(value->valuestring, &end, 10);
    return errno == 0 && *end == '\0';
}

bool json_unsigned(const cJSON *value, uint64_t *integer) {
    int64_t small;
    if (json_integer(value, &small)) {
        *integer = (uint64_t)small;
        return small >= 0;
    }
    if (!value || !is_inexact(value) || !value->valuestring || value->valuedouble < 0)
        return false;
    char *end;
    errno = 0;
    *integer = strtoull(value->valuestring, &end, 10);
    return errno == 0 && *end == '\0';
}
