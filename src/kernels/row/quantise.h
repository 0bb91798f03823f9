// The largest magnitude of a row, and its storing as int8 or int4.
#pragma once

#include "kernels/row/common.h"

typedef uint8_t RowNibbles __attribute__((vector_size(LANES)));

// Compares the bits of two magnitudes, which puts NaN above all else.
KERNEL_INLINE VFloat row_larger_magnitude(VFloat a, VFloat b) {
#if defined(__AVX2__)
    __asm__("vpmaxsd %2, %1, %0" : "=v"(a) : "v"(a), "v"(b));
    return a;
#else
    return vector_select((VInt)a > (VInt)b, a, b);
#endif
}

// Plain bfloat16 is compared as it is stored, two elements to a lane.
#define ROW_COMPARES_HALVES(tiling) \
    (VECTOR_BYTES == 32 && SWEEP_HAS(&(tiling)->sweep, SWEEP_INTERLEAVED) && !ROW_IS_HELD(tiling))

KERNEL_INLINE VFloat row_larger_halves(Stream x, int64_t step, VFloat largest) {
    Pair packed;
    VBits bits = (VBits)floats_load(ELEMENT_FLOAT, stream_pack(x, step, &packed)) & 0x7fff7fff;
#if VECTOR_BYTES == 32
    __asm__("vpmaxsw %2, %1, %0" : "=x"(largest) : "x"(largest), "x"(bits));
#else
    (void)bits;
#endif
    return largest;
}

KERNEL_INLINE int row_conclude_quantising(const RowTiling *tiling, Strip row, RowSlot *slot,
                                          Pair largest) {
    if (ROW_COMPARES_HALVES(tiling))
        largest = pair_load_interleaved((const char *)&largest.first);
    VFloat all = row_larger_magnitude(largest.first, largest.second);
    VECTOR_FOLD(all, row_larger_magnitude);
    if (!row_is_between(all, 0x1p-118F, __builtin_inff()) && all[0] != 0) {
        slot->factor.first = all; // for the slow path
        return 0;
    }

    VFloat factor = (tiling->nibbles ? 7.0F : 127.0F) / all;
    slot->factor = pair_of(factor);
    strip_store_result(row, &tiling->operands[ROW_STATISTIC], pair_of(1.0F / factor));
    return 1;
}

// To nearest, ties to even, in the lowest byte. NaN, as from a row of zeros, gives 0.
KERNEL_INLINE VBits row_round_to_byte(VFloat x) {
#if defined(__AVX2__)
    __asm__("vcvtps2dq %1, %0" : "=v"(x) : "v"(x));
    return (VBits)x;
#else
    return (VBits)((VFloat)((VInt)x & ~IS_NAN(x)) + 0x1.8p23F);
#endif
}

// The lowest byte of each lane, from each vector in turn.
KERNEL_INLINE VHalf row_weave_bytes(VBits even, VBits odd) {
#if VECTOR_BYTES == 32
    const VBits picks = {0x06040200, 0x0e0c0a08, 0, 0, 0x06040200, 0x0e0c0a08, 0, 0};
    VHalf bytes;
    __asm__("vpshufb %2, %1, %0\n\tvpermq $8, %0, %0"
            : "=x"(even)
            : "x"(interleaved_join(even, odd << 16)), "x"(picks));
    __builtin_memcpy(&bytes, &even, sizeof bytes);
    return bytes;
#else
    return vector_narrow((even & 0xff) | (odd & 0xff) << 8);
#endif
}

#define ROW_EVERY_OTHER(lane, from) (2 * (lane) + (from))

KERNEL_INLINE void row_store_quantised(const RowTiling *tiling, Stream y, int64_t step, Pair x) {
    if (!SWEEP_HAS(y.sweep, SWEEP_INTERLEAVED))
        x = (Pair){SHUFFLE(x.first, x.second, EACH_LANE(ROW_EVERY_OTHER, 0)),
                   SHUFFLE(x.first, x.second, EACH_LANE(ROW_EVERY_OTHER, 1))};
    VHalf bytes = row_weave_bytes(row_round_to_byte(x.first), row_round_to_byte(x.second));
    if (ELEMENT_USED(ELEMENT_INT4) && tiling->nibbles) {
        RowNibbles nibbles =
            __builtin_convertvector((bytes & 0xf) | (bytes >> 4 & 0xf0), RowNibbles);
        __builtin_memcpy(stream_at(y, step), &nibbles, (uint64_t)stream_count(y, step) / 2);
    } else if (STREAM_IS_STRIDED(y) || STREAM_IS_PARTIAL(y, step)) {
        VHalf packed = bytes;
        stream_unpack(y, step, &packed);
    } else {
        __builtin_memcpy(stream_at(y, step), &bytes, sizeof bytes);
    }
}
