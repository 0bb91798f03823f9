// Takes a key (call/key.h) apart, as spans of its text. Any text is safe: what is not a key has odd
// fields.
#pragma once

#include "base/span.h"

#include <stdint.h>

typedef struct {
    Span type;       // of the operator
    Span modes;      // `d=0,p=0`
    Span parameters; // the slots and then the attributes, with slashes between
} KeyFields;

KeyFields key_fields(const char *key);

// Each is empty if the tensor lacks it.
typedef struct {
    Span dtype, format, shape, stride, offset, values;
} TensorFields;

// `dtype,format,(shape),(stride),offset,[values]`. False for an absent tensor.
bool tensor_fields_parse(Span tensor, TensorFields *fields);

// Takes the next run of lower-case hex digits, or the `_` that stands for something absent. False
// if there is neither.
bool key_next_token(Span *rest, Span *token);
// Takes the next run, of which the last 16 digits count. False if there is none.
bool key_next_number(Span *rest, uint64_t *number);
// The value of the last 16 digits of a run.
uint64_t key_run_value(Span run);
