// Single elements in memory, for code that is not a kernel. They need not be aligned.
#pragma once

#include "call/dtype.h"

// The floats, the integers and bool.
bool element_is_number(Dtype dtype);
double element_real(Dtype dtype, const void *element);
// For the integers and bool. A uint64 keeps its bits.
int64_t element_integer(Dtype dtype, const void *element);
// Writes one of a Tensor's `constants`. A real is rounded to the nearest even.
void element_store_constant(Dtype dtype, int64_t constant, void *element);
