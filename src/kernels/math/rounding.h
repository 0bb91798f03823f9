// ROUND_LANES(y, x, way) rounds a vector of floats or doubles to whole numbers. The ways are
// NEAREST (ties to even), BELOW, ABOVE and INWARDS.
#pragma once

#include "kernels/simd/vector.h"

#if defined(__x86_64__)
#define ROUNDING_NEAREST "$8"
#define ROUNDING_BELOW "$9"
#define ROUNDING_ABOVE "$10"
#define ROUNDING_INWARDS "$11"
#if defined(__AVX512F__)
#define ROUNDING_NAME "vrndscale"
#elif defined(__AVX2__)
#define ROUNDING_NAME "vround"
#else
#define ROUNDING_NAME "round"
#endif
#define ROUNDING_FLOATS(way) ROUNDING_NAME "ps " way ", %1, %0"
#define ROUNDING_DOUBLES(way) ROUNDING_NAME "pd " way ", %1, %0"
#else
#define ROUNDING_NEAREST "frintn"
#define ROUNDING_BELOW "frintm"
#define ROUNDING_ABOVE "frintp"
#define ROUNDING_INWARDS "frintz"
#define ROUNDING_FLOATS(way) way " %0.4s, %1.4s"
#define ROUNDING_DOUBLES(way) way " %0.2d, %1.2d"
#endif

#define ROUND_LANES(y, x, way)                       \
    do {                                             \
        if (sizeof(x)[0] == 4)                       \
            __asm__(ROUNDING_FLOATS(ROUNDING_##way)  \
                    : "=" VECTOR_REGISTER(y)         \
                    : VECTOR_REGISTER(x));           \
        else                                         \
            __asm__(ROUNDING_DOUBLES(ROUNDING_##way) \
                    : "=" VECTOR_REGISTER(y)         \
                    : VECTOR_REGISTER(x));           \
    } while (0)
