// A key and its fields, for people.
#pragma once

#include "base/text.h"
#include "call/key_fields.h"

// `[4,2048]`, where numbers of `size` bytes have a sign.
void key_describe_numbers(Span numbers, int size, Text *text);
void key_describe_dtype(Span dtype, Text *text);
void key_describe_format(Span format, Text *text);
// `Add(bfloat16[4,8], bfloat16[8], bfloat16[4,8])`: a key does not say where the outputs start.
void key_describe(const char *key, Text *text);
