// A dictionary is a JSON object or a Python literal. It is flattened as it is read: pairs become
// `k=v`, joined by `:` at the top and by commas below, as lists are; scalars are spelled as Python
// prints them.
#include "cli/options/super_kernel.h"

#include "base/json_writer.h"

#include <string.h>

typedef struct {
    const char *at;
    Text *flat;
    Strings *top_keys;
    const char *repeated_key;
    int depth;
} Reader;

static bool read_value(Reader *reader);

static bool skip(Reader *reader, char wanted) {
    reader->at += strspn(reader->at, " \t\r\n");
    if (*reader->at != wanted)
        return false;
    reader->at += wanted != '\0';
    return true;
}

// Requotes the string as JSON, whose escapes are near enough to Python's.
static bool read_string(Reader *reader, char quote) {
    Text quoted = {0};
    const char *at = reader->at;
    text_add(&quoted, "\"");
    for (; *at && *at != quote; at++) {
        bool escaped = *at == '\\' && at[1];
        at += escaped;
        text_add(&quoted, *at == '"' || (escaped && *at != '\'') ? "\\" : "");
        text_append(&quoted, at, 1);
    }
    text_add(&quoted, "\"");
    Error ignored;
    cJSON *string = *at ? json_parse(quoted.bytes, quoted.size, &ignored) : NULL;
    bool ok = string;
    if (ok)
        text_add(reader->flat, string->valuestring);
    reader->at = at + ok;
    cJSON_Delete(string);
    text_free(&quoted);
    return ok;
}

static bool read_number(Reader *reader) {
    size_t length = strspn(reader->at, "+-0123456789.eE");
    char *end;
    double number = strtod(reader->at, &end);
    if (length == 0 || end != reader->at + length)
        return false;
    if (strcspn(reader->at, ".eE") < length)
        json_write_double(&(JsonWriter){reader->flat}, NULL, number);
    else
        text_append(reader->flat, reader->at, length);
    reader->at = end;
    return true;
}

static bool read_word(Reader *reader) {
    static const char *const words[][2] = {{"True", "true"}, {"False", "false"}, {"None", "null"}};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (string_starts_with(reader->at, words[i][0]) ||
            string_starts_with(reader->at, words[i][1])) {
            text_add(reader->flat, words[i][0]);
            reader->at += strlen(words[i][0]);
            return true;
        }
    }
    return false;
}

static bool read_pair(Reader *reader) {
    size_t start = reader->flat->size;
    if (!read_value(reader) || !skip(reader, ':'))
        return false;
    if (reader->depth == 1) {
        const char *key = text_string(reader->flat) + start;
        bool repeated = strings_contain(reader->top_keys, key);
        strings_add(reader->top_keys, key);
        if (repeated)
            reader->repeated_key = reader->top_keys->items[reader->top_keys->count - 1];
    }
    text_add(reader->flat, "=");
    return read_value(reader);
}

static bool read_items(Reader *reader, bool (*read_item)(Reader *), char closer) {
    if (++reader->depth > JSON_DEEPEST)
        return false;
    for (bool first = true; !skip(reader, closer); first = false) {
        if (reader->depth == 1 ? reader->flat->size > 0 : !first)
            text_add(reader->flat, reader->depth == 1 ? ":" : ",");
        if (!read_item(reader) || (!skip(reader, ',') && *reader->at != closer))
            return false;
    }
    reader->depth--;
    return true;
}

static bool read_value(Reader *reader) {
    if (skip(reader, '{'))
        return read_items(reader, read_pair, '}');
    if (skip(reader, '[') || skip(reader, '('))
        return read_items(reader, read_value, reader->at[-1] == '[' ? ']' : ')');
    if (skip(reader, '"') || skip(reader, '\''))
        return read_string(reader, reader->at[-1]);
    return read_word(reader) || read_number(reader);
}

static bool flatten(const char *option, const char *dictionary, Strings *keys, Text *flat,
                    Error *error) {
    Reader reader = {dictionary, flat, keys};
    if (!dictionary)
        return true;
    if (!skip(&reader, '{') || !read_items(&reader, read_pair, '}') || !skip(&reader, '\0'))
        return error_set(error, ERROR_USAGE,
                         "%s takes a dictionary, such as {\"a\": 1}; this one breaks at \"%.20s\"",
                         option, reader.at);
    return !reader.repeated_key ||
           error_set(error, ERROR_USAGE, "%s repeats the key \"%.60s\"; give it once", option,
                     reader.repeated_key);
}

bool super_kernel_options_flatten(const Options *options, Text *flat, Error *error) {
    if (!options->super_kernel_optimize && !options->super_kernel_debug) {
        if (options->super_kernel_options)
            text_add(flat, options->super_kernel_options);
        return true;
    }
    if (!options->super_kernel)
        return error_set(error, ERROR_USAGE,
                         "the super-kernel dictionaries need --enable_super_kernel");
    if (options->super_kernel_options)
        return error_set(error, ERROR_USAGE,
                         "give either --super_kernel_options or the dictionaries, not both");
    Strings keys = {0};
    bool ok =
        flatten("--super_kernel_optimize_options", options->super_kernel_optimize, &keys, flat,
                error) &&
        flatten("--super_kernel_debug_options", options->super_kernel_debug, &keys, flat, error);
    strings_free(&keys);
    return ok;
}
