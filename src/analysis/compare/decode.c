#include "analysis/compare/decode.h"

#include "call/element.h"

#include <math.h>

// The type of an element's parts.
static Dtype part_type(Dtype dtype) {
    switch (dtype) {
    case DTYPE_COMPLEX32: return DTYPE_FLOAT16;
    case DTYPE_COMPLEX64: return DTYPE_FLOAT;
    case DTYPE_COMPLEX128: return DTYPE_DOUBLE;
    default: return dtype;
    }
}

Parts decode_parts(Dtype dtype) {
    if (part_type(dtype) != dtype)
        return PARTS_COMPLEX;
    if (dtype == DTYPE_INT64 || dtype == DTYPE_UINT64)
        return PARTS_REMAINDER;
    return element_is_number(dtype) || dtype == DTYPE_FLOAT8_E5M2 || dtype == DTYPE_FLOAT8_E4M3FN
               ? PARTS_ONE
               : PARTS_UNKNOWN;
}

void decode_swap(Dtype dtype, void *elements, size_t count) {
    size_t width = (size_t)dtype_size(part_type(dtype)), size = count * (size_t)dtype_size(dtype);
    for (uint8_t *part = elements; part < (uint8_t *)elements + size; part += width)
        for (size_t low = 0, high = width - 1; low < high; low++, high--) {
            uint8_t byte = part[low];
            part[low] = part[high];
            part[high] = byte;
        }
}

// It has no infinity, and one NaN of each sign.
static double float8_e4m3_real(uint8_t bits) {
    int exponent = bits >> 3 & 15, fraction = bits & 7;
    double size = (bits & 0x7f) == 0x7f ? (double)NAN
                  : exponent == 0       ? ldexp(fraction, -9)
                                        : ldexp(8 + fraction, exponent - 10);
    return bits & 0x80 ? -size : size;
}

static double narrow_real(Dtype dtype, uint16_t bits) {
    if (dtype == DTYPE_FLOAT8_E4M3FN)
        return float8_e4m3_real((uint8_t)bits);
    if (dtype == DTYPE_FLOAT8_E5M2) // the upper half of a float16
        return element_real(DTYPE_FLOAT16, &(uint16_t){(uint16_t)(bits << 8)});
    return element_real(dtype, &bits);
}

// Every value of a type of one or two bytes, which a float holds exactly. Not thread-safe.
static const float *table_of(Dtype dtype) {
    static float *tables[DTYPE_LAST + 1];
    if (!tables[dtype]) {
        size_t count = (size_t)1 << 8 * dtype_size(dtype);
        tables[dtype] = memory_allocate(count, sizeof(float));
        for (size_t bits = 0; bits < count; bits++)
            tables[dtype][bits] = (float)narrow_real(dtype, (uint16_t)bits);
    }
    return tables[dtype];
}

static double remainder_of(__int128 integer) {
    return (double)(integer - (__int128)(double)integer);
}

#define DECODE(Type, convert)                                            \
    for (size_t i = 0; i < count; i++)                                   \
        values[i] = convert(((const Type *)elements)[i * step + first]); \
    return
#define LOOK_UP(bits) table[bits]

void decode_elements(Dtype dtype, int part, const void *elements, size_t count, double *values) {
    Dtype type = part_type(dtype);
    size_t step = type == dtype ? 1 : 2, first = type == dtype ? 0 : (size_t)part;
    if (part == 1 && type == DTYPE_INT64) {
        DECODE(int64_t, remainder_of);
    }
    if (part == 1 && type == DTYPE_UINT64) {
        DECODE(uint64_t, remainder_of);
    }
    switch (type) {
    case DTYPE_FLOAT: DECODE(float, (double));
    case DTYPE_DOUBLE: DECODE(double, (double));
    case DTYPE_INT32: DECODE(int32_t, (double));
    case DTYPE_UINT32: DECODE(uint32_t, (double));
    case DTYPE_INT64: DECODE(int64_t, (double));
    case DTYPE_UINT64: DECODE(uint64_t, (double));
    default: break;
    }
    const float *table = table_of(type);
    if (dtype_size(type) == 1) {
        DECODE(uint8_t, LOOK_UP);
    }
    DECODE(uint16_t, LOOK_UP);
}
