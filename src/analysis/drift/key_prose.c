#include "analysis/drift/key_prose.h"

#include "call/dtype.h"
#include "call/format.h"

#include <inttypes.h>

void key_describe_numbers(Span numbers, int size, Text *text) {
    uint64_t number, sign = size > 0 ? UINT64_C(1) << (8 * size - 1) : 0;
    text_add(text, "[");
    for (bool first = true; key_next_number(&numbers, &number); first = false)
        text_format(text, "%s%" PRId64, first ? "" : ",", (int64_t)((number ^ sign) - sign));
    text_add(text, "]");
}

void key_describe_dtype(Span dtype, Text *text) {
    uint64_t number;
    Dtype known;
    bool named = key_next_number(&dtype, &number) && dtype_from_number((int64_t)number, &known);
    text_add(text, named ? dtype_name(known) : "?");
}

void key_describe_format(Span format, Text *text) {
    uint64_t number;
    Format known;
    bool named =
        key_next_number(&format, &number) && format_from_number((int64_t)(number & 0xff), &known);
    text_add(text, named ? format_name(known) : "?");
    if (number > 0xff)
        text_format(text, ":%" PRIu64, number >> 8);
}

void key_describe(const char *key, Text *text) {
    KeyFields whole = key_fields(key);
    const char *separator = "";
    TensorFields fields;
    text_format(text, "%.*s(", (int)whole.type.size, whole.type.bytes);
    while (whole.parameters.bytes) {
        for (Span slot = span_next(&whole.parameters, '/'); slot.bytes;) {
            if (!tensor_fields_parse(span_next(&slot, ';'), &fields))
                continue;
            text_add(text, separator);
            key_describe_dtype(fields.dtype, text);
            key_describe_numbers(fields.shape, 8, text);
            separator = ", ";
        }
    }
    text_add(text, ")");
}
