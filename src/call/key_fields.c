#include "call/key_fields.h"

KeyFields key_fields(const char *key) {
    KeyFields fields = {.parameters = span_of(key)};
    fields.type = span_next(&fields.parameters, '/');
    fields.modes = span_next(&fields.parameters, '/');
    return fields;
}

// Takes `(...)` or `[...]`, with any comma before it, if that comes next.
static Span take_list(Span *rest, char opener, char closer) {
    size_t comma = rest->size > 0 && *rest->bytes == ',';
    if (rest->size <= comma || rest->bytes[comma] != opener)
        return (Span){0};
    *rest = (Span){rest->bytes + comma, rest->size - comma};
    Span list = span_next(rest, closer);
    list.size += rest->bytes != NULL;
    return list;
}

bool tensor_fields_parse(Span tensor, TensorFields *fields) {
    *fields = (TensorFields){0};
    if (tensor.size == 0 || !memchr(tensor.bytes, '(', tensor.size))
        return false;
    fields->dtype = span_next(&tensor, ',');
    fields->format = span_next(&tensor, ',');
    fields->shape = take_list(&tensor, '(', ')');
    fields->stride = take_list(&tensor, '(', ')');
    if (fields->stride.size > 0) {
        span_next(&tensor, ',');
        fields->offset = span_next(&tensor, ',');
    }
    fields->values = take_list(&tensor, '[', ']');
    return true;
}

static bool is_digit(char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');
}

bool key_next_token(Span *rest, Span *token) {
    while (rest->size > 0 && *rest->bytes != '_' && !is_digit(*rest->bytes))
        *rest = (Span){rest->bytes + 1, rest->size - 1};
    if (rest->size == 0)
        return false;

    size_t size = 1;
    while (*rest->bytes != '_' && size < rest->size && is_digit(rest->bytes[size]))
        size++;
    *token = (Span){rest->bytes, size};
    *rest = (Span){rest->bytes + size, rest->size - size};
    return true;
}

bool key_next_number(Span *rest, uint64_t *number) {
    *number = 0;
    for (Span token; key_next_token(rest, &token);) {
        if (*token.bytes != '_') {
            *number = key_run_value(token);
            return true;
        }
    }
    return false;
}

uint64_t key_run_value(Span run) {
    uint64_t value = 0;
    for (size_t i = 0; i < run.size; i++) {
        char digit = run.bytes[i];
        value = value << 4 | (uint64_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
    }
    return value;
}
