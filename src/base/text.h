// Growing text, and lists of strings.
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <stdarg.h>

// Any bytes, always followed by a NUL. Empty when zeroed, though `bytes` is then NULL.
typedef struct {
    char *bytes;
    size_t size, capacity;
} Text;

void text_append(Text *text, const void *bytes, size_t size);
void text_add(Text *text, const char *string);
void text_format(Text *text, const char *format, ...) PRINTF_LIKE(2);
void text_vformat(Text *text, const char *format, va_list arguments);
// Makes room for `more` bytes and a NUL, and returns where they go.
char *text_reserve(Text *text, size_t more);
void text_truncate(Text *text, size_t size);
// Never NULL.
const char *text_string(const Text *text);
// Hands the bytes to the caller, and leaves the text empty.
char *text_release(Text *text);
void text_free(Text *text);

// Adds a user's string so that it stays text on a terminal and is valid UTF-8: control characters
// (newline too) and stray bytes become \xNN.
void text_add_printable(Text *text, const char *string);

// The length of the well-formed UTF-8 character at `string`, or 0.
size_t utf8_length(const char *string);

char *string_format(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
bool string_equal(const char *a, const char *b);
bool string_starts_with(const char *string, const char *prefix);
bool string_ends_with(const char *string, const char *suffix);
// Cuts white space off both ends, in place.
char *string_trim(char *string);
// The candidate that `word` is most likely a slip for, ignoring case, or NULL if none is close.
const char *string_nearest(const char *word, const char *const *candidates, size_t count);

// Owns its strings. `items` ends with NULL, so that it serves as an argument vector.
typedef struct {
    char **items;
    size_t count, capacity;
} Strings;

void strings_add(Strings *strings, const char *string);
void strings_format(Strings *strings, const char *format, ...) PRINTF_LIKE(2);
// Adds each non-empty piece of `string` between any of the separators.
void strings_split(Strings *strings, const char *string, const char *separators);
bool strings_contain(const Strings *strings, const char *string);
void strings_sort(Strings *strings);
void strings_join(const Strings *strings, const char *separator, Text *joined);
void strings_free(Strings *strings);
