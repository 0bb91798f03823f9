#include "base/span.h"

Span span_next(Span *rest, char separator) {
    const char *end = rest->bytes ? memchr(rest->bytes, separator, rest->size) : NULL;
    Span piece = {rest->bytes, end ? (size_t)(end - rest->bytes) : rest->size};
    *rest = end ? (Span){end + 1, rest->size - piece.size - 1} : (Span){0};
    return piece;
}
