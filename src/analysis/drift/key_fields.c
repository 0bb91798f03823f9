#include "analysis/drift/key_fields.h"

#include "call/dtype.h"
#include "call/format.h"
#include "call/key.h"

#include <inttypes.h>

Span span_next(Span *rest, char separator) {
    const char *end = rest->size > 0 ? memchr(rest->at, separator, rest->size) : NULL;
    Span piece = {rest->at, end ? (size_t)(end - rest->at) : rest->size};
    *rest = end ? (Span){end + 1, rest->size - piece.size - 1} : (Span){0};
    return piece;
}

bool span_next_number(Span *rest, uint64_t *number) {
    bool found = false;
    for (*number = 0; rest->size > 0; rest->at++, rest->size--) {
        int digit = key_digit_value(*rest->at);
        if (digit < 0 && found)
            break;
        if (digit >= 0)
            *number = *number << 4 | (uint64_t)digit;
        found |= digit >= 0;
    }
    return found;
}

// Takes `(...)` or `[...]`, with any comma before it, if that comes next.
static Span take_list(Span *rest, char opener, char closer) {
    size_t comma = rest->size > 0 && *rest->at == ',';
    if (rest->size <= comma || rest->at[comma] != opener)
        return (Span){0};
    *rest = (Span){rest->at + comma, rest->size - comma};
    Span list = span_next(rest, closer);
    list.size += rest->at != NULL;
    return list;
}

bool tensor_fields_parse(Span tensor, TensorFields *fields) {
    *fields = (TensorFields){0};
    if (tensor.size == 0 || !memchr(tensor.at, '(', tensor.size))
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

void span_describe_numbers(Span numbers, int size, Text *text) {
    uint64_t number, sign = size > 0 ? UINT64_C(1) << (8 * size - 1) : 0;
    text_add(text, "[");
    for (bool first = true; span_next_number(&numbers, &number); first = false)
        text_format(text, "%s%" PRId64, first ? "" : ",", (int64_t)((number ^ sign) - sign));
    text_add(text, "]");
}

void span_describe_dtype(Span dtype, Text *text) {
    uint64_t number;
    Dtype known;
    bool named = span_next_number(&dtype, &number) && dtype_from_number((int64_t)number, &known);
    text_add(text, named ? dtype_name(known) : "?");
}

void span_describe_format(Span format, Text *text) {
    uint64_t number;
    Format known;
    bool named =
        span_next_number(&format, &number) && format_from_number((int64_t)(number & 0xff), &known);
    text_add(text, named ? format_name(known) : "?");
    if (number > 0xff)
        text_format(text, ":%" PRIu64, number >> 8);
}

void key_describe(const char *key, Text *text) {
    Span rest = span_of(key), type = span_next(&rest, '/');
    const char *separator = "";
    TensorFields fields;
    text_format(text, "%.*s(", (int)type.size, type.at);
    while (rest.at) {
        for (Span slot = span_next(&rest, '/'); slot.at;) {
            if (!tensor_fields_parse(span_next(&slot, ';'), &fields))
                continue;
            text_add(text, separator);
            span_describe_dtype(fields.dtype, text);
            span_describe_numbers(fields.shape, 8, text);
            separator = ", ";
        }
    }
    text_add(text, ")");
}
