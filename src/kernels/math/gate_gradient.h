// What logistic.h does, for SwiGluGrad: dy * b * slope(a) has two factors that may be huge.
#pragma once

#include "kernels/math/logistic.h"

// The operands that a far argument changes.
enum { GATE_SLOPE_DY, GATE_SLOPE_B, GATE_DY, GATE_ARGUMENT, GATE_OPERANDS };

// Defines prefix_settle_gate. e^reach and its inverse are normal numbers, and `shrink` is e^-step.
// Each step shrinks the larger factor. Then they are joined, if they can be, so that the first can
// meet a tiny slope.
#define GATE_DEFINE(prefix, Lanes, Number, reach, step, shrink)                        \
    KERNEL_OUTLINE void prefix##_settle_gate(Lanes all[GATE_OPERANDS]) {               \
        const Lanes one = 1 - (Lanes){0}, end = (reach)*one;                           \
        Lanes x = -all[GATE_ARGUMENT], dy = all[GATE_SLOPE_DY], b = all[GATE_SLOPE_B]; \
        _Pragma("GCC unroll 1") for (int i = 0; i < 4; i++) {                          \
            Lanes scale = SELECT(x > end, (Number)(shrink)*one, one);                  \
            VInt larger = (VInt)(prefix##_abs(dy) > prefix##_abs(b));                  \
            dy *= SELECT(larger, scale, one);                                          \
            b *= SELECT(larger, one, scale);                                           \
            all[GATE_DY] *= scale;                                                     \
            x = SELECT(x > end, x - (step), x);                                        \
        }                                                                              \
        VInt joins = (VInt)((x > end / 4) & (dy * b * 0 == 0));                        \
        all[GATE_SLOPE_DY] = SELECT(joins, dy * b, dy);                                \
        all[GATE_SLOPE_B] = SELECT(joins, one, b);                                     \
        all[GATE_ARGUMENT] = -SELECT(x > end, end, SELECT(x < -end, -end, x));         \
    }

GATE_DEFINE(vector, VFloat, float, 87, 64, 0x1.969d47321e4ccp-93)
#if DOMAIN_USED(DOMAIN_DOUBLE)
#include "kernels/math/doubles.h"
GATE_DEFINE(doubles, VDouble, double, 700, 512, 0x1.44109edb20931p-739)
#endif
