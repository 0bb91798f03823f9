// Transposes four vectors into *quads*: the nth quad holds the nth lane of each.
#pragma once

#include "kernels/simd/floats.h"

enum { QUAD = 4 };

typedef struct {
    VFloat vectors[QUAD]; // quad n is part n / QUAD of vector n % QUAD
} Quads;

// Interleaves within each 16 bytes, which every target does in one instruction.
#define QUADS_MIX(lane, half) ((lane) / 4 * 4 + (lane) % 4 / 2 + 2 * (half) + (lane) % 2 * LANES)

// Loads lines that are `stride` bytes apart. Those past the `last` repeat it.
KERNEL_INLINE Quads quads_load(int64_t element, const char *from, int64_t stride, int64_t first,
                               int64_t last) {
    Quads quads;
    UNROLL
    for (int i = 0; i < QUAD; i++)
        quads.vectors[i] = floats_load(element, from + lesser(first + i, last) * stride);

    UNROLL
    for (int round = 0; round < 2; round++) {
        const VFloat *x = quads.vectors;
        quads = (Quads){{SHUFFLE(x[0], x[2], EACH_LANE(QUADS_MIX, 0)),
                         SHUFFLE(x[0], x[2], EACH_LANE(QUADS_MIX, 1)),
                         SHUFFLE(x[1], x[3], EACH_LANE(QUADS_MIX, 0)),
                         SHUFFLE(x[1], x[3], EACH_LANE(QUADS_MIX, 1))}};
    }
    return quads;
}

// Takes whole quads from two vectors in turn.
#define QUADS_DEAL(lane, half) \
    (((lane) / 8 + (half) * (LANES / 8)) * 4 + (lane) % 4 + (lane) / 4 % 2 * LANES)

// The same for LANES lines: the nth vector of the square holds the nth lane of each.
KERNEL_INLINE void quads_load_square(int64_t element, const char *from, int64_t stride,
                                     int64_t first, int64_t last, VFloat square[LANES]) {
    enum { SIDE = LANES / QUAD }; // in quads
    Quads quads[SIDE];
    UNROLL
    for (int64_t i = 0; i < SIDE; i++)
        quads[i] = quads_load(element, from, stride, first + i * QUAD, last);

    UNROLL
    for (int j = 0; j < QUAD; j++) {
        VFloat x[SIDE], dealt[SIDE];
        UNROLL
        for (int i = 0; i < SIDE; i++)
            x[i] = quads[i].vectors[j];
        UNROLL
        for (int round = 1; round < SIDE; round *= 2) {
            UNROLL
            for (int i = 0; i < SIDE; i++) {
                VFloat a = x[i / 2], b = x[i / 2 + SIDE / 2];
                dealt[i] = i % 2 ? SHUFFLE(a, b, EACH_LANE(QUADS_DEAL, 1))
                                 : SHUFFLE(a, b, EACH_LANE(QUADS_DEAL, 0));
            }
            __builtin_memcpy(x, dealt, sizeof x);
        }
        UNROLL
        for (int i = 0; i < SIDE; i++)
            square[i * QUAD + j] = x[i];
    }
}

KERNEL_INLINE void quads_store(const Quads *quads, int n, float *to) {
    typedef float Quad __attribute__((vector_size(QUAD * sizeof(float)), aligned(4)));
    VFloat x = quads->vectors[n % QUAD];
    int at = n / QUAD * QUAD;
    *(Quad *)to = (Quad){x[at], x[at + 1], x[at + 2], x[at + 3]};
}
