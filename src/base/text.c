#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

char *text_reserve(Text *text, size_t more) {
    if (!text->bytes || text->capacity - text->size <= more) {
        text->capacity = MAX(text->size + more + 1, MAX(2 * text->capacity, 128));
        text->bytes = memory_resize(text->bytes, text->capacity, 1);
        text->bytes[text->size] = '\0';
    }
    return text->bytes + text->size;
}

void text_truncate(Text *text, size_t size) {
    text->size = size;
    if (text->bytes)
        text->bytes[size] = '\0';
}

void text_append(Text *text, const void *bytes, size_t size) {
    char *end = text_reserve(text, size);
    if (size)
        memcpy(end, bytes, size);
    text_truncate(text, text->size + size);
}

void text_add(Text *text, const char *string) {
    text_append(text, string, strlen(string));
}

void text_vformat(Text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    char *end = text_reserve(text, 64);
    size_t room = text->capacity - text->size;
    int length = vsnprintf(end, room, format, arguments);
    if (length > 0 && (size_t)length >= room)
        vsnprintf(text_reserve(text, (size_t)length), (size_t)length + 1, format, again);
    va_end(again);
    text_truncate(text, text->size + (size_t)MAX(length, 0));
}

void text_format(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, format, arguments);
    va_end(arguments);
}

const char *text_string(const Text *text) {
    return text->bytes ? text->bytes : "";
}

char *text_release(Text *text) {
    char *bytes = memory_resize(text->bytes, text->size + 1, 1);
    bytes[text->size] = '\0';
    *text = (Text){0};
    return bytes;
}

void text_free(Text *text) {
    free(text->bytes);
    *text = (Text){0};
}

size_t utf8_length(const char *string) {
    const unsigned char *bytes = (const unsigned char *)string;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    unsigned code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return overlong || surrogate || code > 0x10ffff ? 0 : length;
}

static bool is_control(const unsigned char *bytes) {
    return bytes[0] < 0x20 || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
}

void text_add_printable(Text *text, const char *string) {
    while (*string) {
        size_t length = utf8_length(string);
        if (length == 0 || is_control((const unsigned char *)string)) {
            text_format(text, "\\x%02x", (unsigned char)*string++);
        } else {
            text_append(text, string, length);
            string += length;
        }
    }
}

char *string_format(const char *format, ...) {
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    return text_release(&text);
}

bool string_equal(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

bool string_starts_with(const char *string, const char *prefix) {
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool string_ends_with(const char *string, const char *suffix) {
    size_t length = strlen(string), tail = strlen(suffix);
    return length >= tail && string_equal(string + length - tail, suffix);
}

char *string_trim(char *string) {
    while (isspace((unsigned char)*string))
        string++;
    size_t length = strlen(string);
    while (length > 0 && isspace((unsigned char)string[length - 1]))
        string[--length] = '\0';
    return string;
}

// Levenshtein distance, over the first characters of each.
static size_t edit_distance(const char *a, const char *b) {
    enum { LONGEST = 64 };
    size_t row[LONGEST + 1], width = strnlen(b, LONGEST), height = strnlen(a, LONGEST);
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (size_t i = 0; i < height; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < width; j++) {
            size_t replaced =
                diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
            diagonal = row[j + 1];
            row[j + 1] = MIN(replaced, MIN(row[j], diagonal) + 1);
        }
    }
    return row[width];
}

const char *string_nearest(const char *word, const char *const *candidates, size_t count) {
    const char *nearest = NULL;
    size_t least = 2 + strlen(word) / 4;
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(word, candidates[i]);
        if (distance < least) {
            least = distance;
            nearest = candidates[i];
        }
    }
    return nearest;
}

static void strings_adopt(Strings *strings, char *string) {
    ARRAY_PUSH(strings, string);
    ARRAY_PUSH(strings, NULL);
    strings->count--;
}

void strings_add(Strings *strings, const char *string) {
    strings_adopt(strings, string_copy(string));
}

void strings_format(Strings *strings, const char *format, ...) {
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    strings_adopt(strings, text_release(&text));
}

void strings_split(Strings *strings, const char *string, const char *separators) {
    while (*(string += strspn(string, separators))) {
        size_t length = strcspn(string, separators);
        strings_format(strings, "%.*s", (int)length, string);
        string += length;
    }
}

bool strings_contain(const Strings *strings, const char *string) {
    for (size_t i = 0; i < strings->count; i++)
        if (string_equal(strings->items[i], string))
            return true;
    return false;
}

static int by_bytes(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(Strings *strings) {
    ARRAY_SORT(strings, by_bytes);
}

void strings_join(const Strings *strings, const char *separator, Text *joined) {
    for (size_t i = 0; i < strings->count; i++)
        text_format(joined, "%s%s", i ? separator : "", strings->items[i]);
}

void strings_free(Strings *strings) {
    for (size_t i = 0; i < strings->count; i++)
        free(strings->items[i]);
    free(strings->items);
    *strings = (Strings){0};
}
