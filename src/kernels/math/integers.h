// Functions of integer vectors that wrap and never trap. Lanes are passed as unsigned bits.
#pragma once

#include "kernels/domain.h"
#include "kernels/simd/lanes.h"

// No instruction divides integer vectors, but a double holds a 32-bit quotient closely enough.
#define INTEGERS_QUOTIENT_32(a, b) CONVERT(CONVERT(a, WideDouble) / CONVERT(b, WideDouble), VInt)
#define INTEGERS_QUOTIENT_64(a, b) ((a) / (b))

// Division by zero gives 0, and so does a negative power of anything but 1 and -1.
#define INTEGERS_DEFINE(prefix, Bits, Ordered, quotient_of)                                  \
    KERNEL_INLINE Bits prefix##_negative(Bits x) {                                           \
        return (Bits)((Ordered)x < (Ordered){0});                                            \
    }                                                                                        \
    KERNEL_INLINE Bits prefix##_abs(Bits x) {                                                \
        return SELECT(prefix##_negative(x), -x, x);                                          \
    }                                                                                        \
    KERNEL_INLINE Bits prefix##_at_least(Bits x, Bits least) {                               \
        return SELECT((Ordered)x < (Ordered)least, least, x);                                \
    }                                                                                        \
    KERNEL_INLINE Bits prefix##_at_most(Bits x, Bits most) {                                 \
        return SELECT((Ordered)x > (Ordered)most, most, x);                                  \
    }                                                                                        \
    KERNEL_INLINE Bits prefix##_divide(Bits a, Bits b, int rounding) {                       \
        Bits zero = (Bits)(b == 0), minus_one = prefix##_negative(b) & (Bits)(~b == 0);      \
        Bits divisor = SELECT(zero | minus_one, (Bits){0} + 1, b);                           \
        Bits quotient = (Bits)quotient_of((Ordered)a, (Ordered)divisor);                     \
        if (rounding == DOWNWARDS)                                                           \
            quotient += prefix##_negative(a ^ b) & (Bits)(quotient * divisor != a);          \
        return SELECT(minus_one, -a, quotient) & ~zero;                                      \
    }                                                                                        \
    KERNEL_INLINE Bits prefix##_pow(Bits base, Bits exponent) {                              \
        Bits fraction = prefix##_negative(exponent) & (Bits)(prefix##_abs(base) != 1);       \
        Bits power = ~fraction & 1;                                                          \
        for (Bits rest = prefix##_abs(exponent); lanes_any((VInt)(rest != 0)); rest >>= 1) { \
            power = SELECT((rest & 1) == 0, power, power * base);                            \
            base *= base;                                                                    \
        }                                                                                    \
        return power;                                                                        \
    }

#if DOMAIN_USED(DOMAIN_INT32)
INTEGERS_DEFINE(int32s, VBits, VInt, INTEGERS_QUOTIENT_32)
#endif
#if DOMAIN_USED(DOMAIN_INT64)
INTEGERS_DEFINE(int64s, VLongBits, VLong, INTEGERS_QUOTIENT_64)
#endif
#if DOMAIN_USED(DOMAIN_UINT64)
INTEGERS_DEFINE(uint64s, VLongBits, VLongBits, INTEGERS_QUOTIENT_64)
#endif
