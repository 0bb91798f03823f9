// Takes a key apart again, as spans of its text. Any text is safe: what is not a key has odd
// fields.
#pragma once

#include "base/text.h"

#include <stdint.h>
#include <string.h>

typedef struct {
    const char *at;
    size_t size;
} Span;

static inline Span span_of(const char *string) {
    return (Span){string, strlen(string)};
}

static inline bool spans_equal(Span a, Span b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.at, b.at, a.size) == 0);
}

// Takes from `rest` what precedes the separator. After the last piece, `rest->at` is NULL.
Span span_next(Span *rest, char separator);
// Takes the next run of hex digits, of which the last 16 count. False if there is none.
bool span_next_number(Span *rest, uint64_t *number);

// Each is empty if the tensor lacks it.
typedef struct {
    Span dtype, format, shape, stride, offset, values;
} TensorFields;

// `dtype,format,(shape),(stride),offset,[values]`. False for an absent tensor.
bool tensor_fields_parse(Span tensor, TensorFields *fields);

// For people: `[4,2048]`, where numbers of `size` bytes have a sign.
void span_describe_numbers(Span numbers, int size, Text *text);
void span_describe_dtype(Span dtype, Text *text);
void span_describe_format(Span format, Text *text);
// `Add(bfloat16[4,8], bfloat16[8], bfloat16[4,8])`: a key does not say where the outputs start.
void key_describe(const char *key, Text *text);
