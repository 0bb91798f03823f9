#include "call/element.h"

#include "call/call.h"

#include <math.h>
#include <string.h>

bool element_is_number(Dtype dtype) {
    return dtype_is_float(dtype) || dtype_is_integer(dtype) || dtype == DTYPE_BOOL;
}

// Every machine that we build for is little-endian.
static uint64_t load_bits(const void *element, int size) {
    uint64_t bits = 0;
    memcpy(&bits, element, (size_t)size);
    return bits;
}

int64_t element_integer(Dtype dtype, const void *element) {
    int size = dtype_size(dtype);
    uint64_t bits = load_bits(element, size);
    if (dtype == DTYPE_BOOL)
        return bits != 0;
    uint64_t sign = dtype_is_unsigned(dtype) || size == 0 ? 0 : UINT64_C(1) << (8 * size - 1);
    return (int64_t)((bits ^ sign) - sign);
}

static float float_from_bits(uint32_t bits) {
    float single;
    memcpy(&single, &bits, sizeof single);
    return single;
}

// Moved into a float's fields, the number is too small by the difference of the two biases.
static double float16_real(uint32_t bits) {
    uint32_t magnitude = bits & 0x7fff;
    double size = magnitude < 0x400     ? magnitude * 0x1p-24
                  : magnitude < 0x7c00  ? float_from_bits(magnitude << 13) * 0x1p112
                  : magnitude == 0x7c00 ? (double)INFINITY
                                        : (double)NAN;
    return bits & 0x8000 ? -size : size;
}

double element_real(Dtype dtype, const void *element) {
    double real;
    switch (dtype) {
    case DTYPE_FLOAT: return float_from_bits((uint32_t)load_bits(element, 4));
    case DTYPE_BFLOAT16: return float_from_bits((uint32_t)load_bits(element, 2) << 16);
    case DTYPE_FLOAT16: return float16_real((uint32_t)load_bits(element, 2));
    case DTYPE_DOUBLE: memcpy(&real, element, sizeof real); return real;
    case DTYPE_UINT64: return (double)load_bits(element, 8);
    default: return (double)element_integer(dtype, element);
    }
}

// The bits of a float of 16 bits, of which `fraction_bits` follow the sign and the exponent.
static uint16_t narrow(double real, int fraction_bits) {
    int bias = (1 << (14 - fraction_bits)) - 1, infinity = (2 * bias + 1) << fraction_bits;
    int sign = signbit(real) ? 0x8000 : 0;
    if (isnan(real))
        return (uint16_t)(sign | infinity | 1 << (fraction_bits - 1));
    if (fabs(real) >= ldexp(2, bias))
        return (uint16_t)(sign | infinity);

    // The leading 1 adds one to the exponent's field, and so does a fraction that rounds up to 2.
    int exponent = fabs(real) < ldexp(1, 1 - bias) ? 1 - bias : ilogb(real);
    int significand = (int)nearbyint(ldexp(fabs(real), fraction_bits - exponent));
    return (uint16_t)(sign | (((exponent + bias - 1) << fraction_bits) + significand));
}

void element_store_constant(Dtype dtype, int64_t constant, void *element) {
    double real = real_from_bits(constant);
    switch (dtype) {
    case DTYPE_FLOAT: memcpy(element, &(float){(float)real}, 4); break;
    case DTYPE_BFLOAT16: memcpy(element, &(uint16_t){narrow(real, 7)}, 2); break;
    case DTYPE_FLOAT16: memcpy(element, &(uint16_t){narrow(real, 10)}, 2); break;
    default: memcpy(element, &constant, (size_t)dtype_size(dtype)); break;
    }
}
