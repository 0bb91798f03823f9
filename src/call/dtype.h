// Element types, by the numbers of CANN's graph engine, which keys and attributes use.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Only those that the code names; a Dtype holds any number up to DTYPE_LAST.
typedef enum {
    DTYPE_FLOAT = 0,
    DTYPE_FLOAT16 = 1,
    DTYPE_INT8 = 2,
    DTYPE_INT32 = 3,
    DTYPE_UINT8 = 4,
    DTYPE_INT16 = 6,
    DTYPE_UINT16 = 7,
    DTYPE_UINT32 = 8,
    DTYPE_INT64 = 9,
    DTYPE_UINT64 = 10,
    DTYPE_DOUBLE = 11,
    DTYPE_BOOL = 12,
    DTYPE_STRING = 13,
    DTYPE_COMPLEX64 = 16,
    DTYPE_COMPLEX128 = 17,
    DTYPE_VARIANT = 26,
    DTYPE_BFLOAT16 = 27,
    DTYPE_UNDEFINED = 28,
    DTYPE_INT4 = 29,
    DTYPE_COMPLEX32 = 33,
    DTYPE_FLOAT8_E5M2 = 35,
    DTYPE_FLOAT8_E4M3FN = 36,
    DTYPE_LAST = 42,
} Dtype;

// Takes the spellings of dumps and of opc.
bool dtype_parse(const char *name, Dtype *dtype);
bool dtype_from_number(int64_t number, Dtype *dtype);
// As dumps spell it.
const char *dtype_name(Dtype dtype);
// In bytes; 0 if an element is not a whole number of bytes, or has no fixed size.
int dtype_size(Dtype dtype);
// float, float16, bfloat16 or double.
bool dtype_is_float(Dtype dtype);
// float, float16 or bfloat16.
bool dtype_computes_as_float(Dtype dtype);
// The signed and unsigned integers of 8 to 64 bits.
bool dtype_is_integer(Dtype dtype);
bool dtype_is_unsigned(Dtype dtype);
