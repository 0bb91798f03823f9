// The part of numbers.h for the 64-bit domains, which most kernels need not even parse.
#pragma once

// Between Numbers and the wide vectors. Written lane by lane, this stays in registers; gcc takes
// a union or a memcpy through the stack, at a tenth of the speed.
#define LANE_OF(lane, wide) (wide)[lane]
#if LANES == 16
#define PART_LANES(wide, at) EIGHT_LANES(LANE_OF, wide, at)
#elif LANES == 8
#define PART_LANES(wide, at) FOUR_LANES(LANE_OF, wide, at)
#else
#define PART_LANES(wide, at) LANE_OF(at, wide), LANE_OF((at) + 1, wide)
#endif
#define LANE_OF_PARTS(lane, parts) (parts)[(lane) / (LANES / 2)][(lane) % (LANES / 2)]
#define NUMBERS_AS(x, Part, Wide)                               \
    __extension__({                                             \
        Part parts[2] = {(Part)(x).part[0], (Part)(x).part[1]}; \
        (Wide){EACH_LANE(LANE_OF_PARTS, parts)};                \
    })
#define NUMBERS_WIDEN(vector, Wide)                                                            \
    __extension__({                                                                            \
        Wide wide = CONVERT(vector, Wide);                                                     \
        typedef __typeof__(wide[0]) Part __attribute__((vector_size(VECTOR_BYTES)));           \
        (Numbers){                                                                             \
            {(VBits)(Part){PART_LANES(wide, 0)}, (VBits)(Part){PART_LANES(wide, LANES / 2)}}}; \
    })
#define NUMBERS_REALS(x) NUMBERS_AS(x, VDouble, WideDouble)
#define NUMBERS_SIGNED(x) NUMBERS_AS(x, VLong, WideLong)
#define NUMBERS_UNSIGNED(x) NUMBERS_AS(x, VLongBits, WideLongBits)

KERNEL_INLINE Numbers numbers_load_wide(int64_t element, const char *from) {
    VBits first = (VBits)floats_load(ELEMENT_FLOAT, from);
    if (ELEMENT_IS(element, ELEMENT_UINT32))
        return NUMBERS_WIDEN(first, WideLongBits);
    return (Numbers){{first, (VBits)floats_load(ELEMENT_FLOAT, from + VECTOR_BYTES)}};
}

#define LANE_TWICE(lane, x) (2 * (lane))
KERNEL_INLINE VBits numbers_low_halves(Numbers x) {
    return SHUFFLE(x.part[0], x.part[1], EACH_LANE(LANE_TWICE, 0));
}

KERNEL_INLINE void numbers_store_wide(int64_t element, char *to, Numbers x) {
    if (ELEMENT_IS(element, ELEMENT_UINT32)) {
        floats_store(ELEMENT_FLOAT, to, (VFloat)numbers_low_halves(x));
        return;
    }
    floats_store(ELEMENT_FLOAT, to, (VFloat)x.part[0]);
    floats_store(ELEMENT_FLOAT, to + VECTOR_BYTES, (VFloat)x.part[1]);
}

// For DOMAIN_INT32, the result is a double that is in range.
KERNEL_INLINE VBits numbers_truncate_doubles(VDouble x, int64_t to) {
    if (DOMAIN_IS(to, DOMAIN_INT64))
        return (VBits)NUMBERS_TRUNCATE(x, VLong, -0x1p63, INT64_MAX, 0x1p63);
    if (DOMAIN_IS(to, DOMAIN_UINT64))
        return (VBits)NUMBERS_TRUNCATE(x, VLongBits, 0.0, UINT64_MAX, 0x1p64);
    VDouble zero = {0};
    x = SELECT(IS_NAN(x), zero, x);
    return (VBits)SELECT(x < INT32_MIN, zero + INT32_MIN,
                         SELECT(x > INT32_MAX, zero + INT32_MAX, x));
}

KERNEL_INLINE Numbers numbers_from_doubles(Numbers x, int64_t to) {
    if (DOMAIN_IS(to, DOMAIN_FLOAT))
        return NUMBERS_OF(CONVERT(NUMBERS_REALS(x), VFloat));
    x.part[0] = numbers_truncate_doubles((VDouble)x.part[0], to);
    x.part[1] = numbers_truncate_doubles((VDouble)x.part[1], to);
    return DOMAIN_IS(to, DOMAIN_INT32) ? NUMBERS_OF(CONVERT(NUMBERS_REALS(x), VInt)) : x;
}

KERNEL_INLINE Numbers numbers_from_longs(Numbers x, int is_signed, int64_t to) {
    if (DOMAIN_IS(to, DOMAIN_FLOAT))
        return is_signed ? NUMBERS_OF(CONVERT(NUMBERS_SIGNED(x), VFloat))
                         : NUMBERS_OF(CONVERT(NUMBERS_UNSIGNED(x), VFloat));
    if (DOMAIN_IS(to, DOMAIN_DOUBLE))
        return is_signed ? NUMBERS_WIDEN(NUMBERS_SIGNED(x), WideDouble)
                         : NUMBERS_WIDEN(NUMBERS_UNSIGNED(x), WideDouble);
    return DOMAIN_IS(to, DOMAIN_INT32) ? NUMBERS_OF(numbers_low_halves(x)) : x;
}

// Between two domains, of which at least one is wide.
KERNEL_INLINE Numbers numbers_convert_wide(Numbers x, int64_t from, int64_t to) {
    if (DOMAIN_IS(from, DOMAIN_INT32))
        return DOMAIN_IS(to, DOMAIN_DOUBLE) ? NUMBERS_WIDEN((VInt)x.part[0], WideDouble)
                                            : NUMBERS_WIDEN((VInt)x.part[0], WideLong);
    if (DOMAIN_IS(from, DOMAIN_INT64) || DOMAIN_IS(from, DOMAIN_UINT64))
        return numbers_from_longs(x, !DOMAIN_IS(from, DOMAIN_UINT64), to);
    if (DOMAIN_IS(from, DOMAIN_FLOAT))
        x = NUMBERS_WIDEN((VFloat)x.part[0], WideDouble);
    return DOMAIN_IS(to, DOMAIN_DOUBLE) ? x : numbers_from_doubles(x, to);
}

KERNEL_INLINE Numbers numbers_truth_wide(Numbers x, int64_t domain) {
    // A double's sign is shifted out, since -0.0 is false.
    int shift = DOMAIN_IS(domain, DOMAIN_DOUBLE);
    x.part[0] = (VBits)((VLongBits)x.part[0] << shift == 0);
    x.part[1] = (VBits)((VLongBits)x.part[1] << shift == 0);
    return NUMBERS_OF(numbers_low_halves(x) + 1);
}

// Cuts doubles to a float's precision, setting the last bit if any was lost. Rounding them to
// float and then to float16 is then the same as rounding them once.
KERNEL_INLINE Numbers numbers_round_to_odd(Numbers x) {
    const uint64_t lost = (1U << 29) - 1;
    UNROLL
    for (int i = 0; i < 2; i++) {
        VLongBits bits = (VLongBits)x.part[i];
        x.part[i] = (VBits)((bits | ((bits & lost) + lost)) & ~lost);
    }
    return x;
}
