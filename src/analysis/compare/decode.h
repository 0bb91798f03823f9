// Stored elements as doubles, many at a time.
#pragma once

#include "formats/tensor/stored.h"

// What a double cannot hold of an element is in a second part.
typedef enum {
    PARTS_UNKNOWN, // we cannot read the type as numbers
    PARTS_ONE,
    PARTS_COMPLEX,   // the imaginary part
    PARTS_REMAINDER, // what rounding took from a 64-bit integer
} Parts;

Parts decode_parts(Dtype dtype);
// To the host's byte order, in place.
void decode_swap(Dtype dtype, void *elements, size_t count);
// `part` is 0 or 1, and the elements are aligned.
void decode_elements(Dtype dtype, int part, const void *elements, size_t count, double *values);
