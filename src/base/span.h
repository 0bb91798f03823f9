// A stretch of somebody else's text, with no NUL after it.
#pragma once

#include <stdbool.h>
#include <string.h>

typedef struct {
    const char *bytes;
    size_t size;
} Span;

static inline Span span_of(const char *string) {
    return (Span){string, strlen(string)};
}

static inline bool spans_equal(Span a, Span b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.bytes, b.bytes, a.size) == 0);
}

// Takes from `rest` what precedes the separator. After the last piece, `rest->bytes` is NULL.
Span span_next(Span *rest, char separator);
