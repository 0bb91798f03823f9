// LANES numbers of any element type: loading, storing, and converting by the rules of Cast.
#pragma once

#include "kernels/domain.h"
#include "kernels/simd/floats.h"
#include "kernels/simd/lanes.h"

// The bits of numbers of one domain. Only the 64-bit domains use the second part.
typedef struct {
    VBits part[2];
} Numbers;

#define NUMBERS_OF(vector) ((Numbers){{(VBits)(vector)}})

// Truncates and saturates, and NaN gives 0. `end` is the first real beyond `highest`.
#define NUMBERS_TRUNCATE(x, Integers, lowest, highest, end)                               \
    (CONVERT(SELECT(((x) > (lowest)) & ((x) < (end)), x, (__typeof__(x)){0}), Integers) | \
     ((Integers)((x) >= (end)) & (highest)) | ((Integers)((x) <= (lowest)) & ~(highest)))

#if WIDE_DOMAINS_USED
#include "kernels/simd/numbers_wide.h"
#endif

// Of the elements of DOMAIN_INT32. A bool becomes 0 or 1.
KERNEL_INLINE VBits numbers_load_integers(const Operand *operand, const void *from) {
    int64_t element = operand->element;
    if (operand->element_size == 1) {
        VBytes bytes;
        __builtin_memcpy(&bytes, from, sizeof bytes);
        VBits x = lanes_from_bytes(bytes);
        if (ELEMENT_IS(element, ELEMENT_BOOL))
            return (VBits)(x == 0) + 1;
        return ELEMENT_IS(element, ELEMENT_INT8) ? (x ^ 0x80) - 0x80 : x;
    }
    if (ELEMENT_IS(element, ELEMENT_INT16) || ELEMENT_IS(element, ELEMENT_UINT16)) {
        VHalf half;
        __builtin_memcpy(&half, from, sizeof half);
        VBits x = vector_widen(half);
        return element == ELEMENT_INT16 ? (x ^ 0x8000) - 0x8000 : x;
    }
    return (VBits)floats_load(ELEMENT_FLOAT, from);
}

// Wraps.
KERNEL_INLINE void numbers_store_integers(const Operand *operand, void *to, VBits x) {
    if (operand->element_size == 1) {
        VBytes bytes = CONVERT(vector_narrow(x & 0xff), VBytes);
        __builtin_memcpy(to, &bytes, sizeof bytes);
    } else if (operand->element_size == 2) {
        VHalf half = vector_narrow(x & 0xffff);
        __builtin_memcpy(to, &half, sizeof half);
    } else {
        __builtin_memcpy(to, &x, sizeof x);
    }
}

KERNEL_INLINE Numbers numbers_convert(Numbers x, int64_t from, int64_t to) {
#if WIDE_DOMAINS_USED
    if (from != to && (DOMAIN_IS_WIDE(from) || DOMAIN_IS_WIDE(to)))
        return numbers_convert_wide(x, from, to);
#endif
    if (DOMAIN_IS(from, DOMAIN_INT32) && DOMAIN_IS(to, DOMAIN_FLOAT))
        return NUMBERS_OF(CONVERT((VInt)x.part[0], VFloat));
    if (DOMAIN_IS(from, DOMAIN_FLOAT) && DOMAIN_IS(to, DOMAIN_INT32))
        return NUMBERS_OF(NUMBERS_TRUNCATE((VFloat)x.part[0], VInt, -0x1p31F, INT32_MAX, 0x1p31F));
    return x;
}

// 1 or 0, in DOMAIN_INT32.
KERNEL_INLINE Numbers numbers_truth(Numbers x, int64_t domain) {
#if WIDE_DOMAINS_USED
    if (DOMAIN_IS_WIDE(domain))
        return numbers_truth_wide(x, domain);
#endif
    VInt zero = DOMAIN_IS(domain, DOMAIN_FLOAT) ? (VFloat)x.part[0] == 0 : x.part[0] == 0;
    return NUMBERS_OF(zero + 1);
}

// Reads the operand's elements at `from`, and gives them in `domain`.
KERNEL_INLINE Numbers numbers_load(const Operand *operand, const void *from, int64_t domain) {
    int64_t own = domain_of(operand->element);
    Numbers x = {0};
    if (DOMAIN_IS(own, DOMAIN_FLOAT))
        x.part[0] = (VBits)floats_load(operand->element, from);
    else if (DOMAIN_IS(own, DOMAIN_INT32))
        x.part[0] = numbers_load_integers(operand, from);
#if WIDE_DOMAINS_USED
    else
        x = numbers_load_wide(operand->element, from);
#endif
    return numbers_convert(x, own, domain);
}

// Writes numbers of `domain` as the operand's elements at `to`.
KERNEL_INLINE void numbers_store(const Operand *operand, void *to, Numbers x, int64_t domain) {
    int64_t element = operand->element, own = domain_of(element);
#if WIDE_DOMAINS_USED
    if (ELEMENT_IS(element, ELEMENT_FLOAT16) && DOMAIN_IS(domain, DOMAIN_DOUBLE))
        x = numbers_round_to_odd(x);
#endif
    x = ELEMENT_IS(element, ELEMENT_BOOL) ? numbers_truth(x, domain)
                                          : numbers_convert(x, domain, own);
    if (DOMAIN_IS(own, DOMAIN_FLOAT))
        floats_store(element, to, (VFloat)x.part[0]);
    else if (DOMAIN_IS(own, DOMAIN_INT32))
        numbers_store_integers(operand, to, x.part[0]);
#if WIDE_DOMAINS_USED
    else
        numbers_store_wide(element, to, x);
#endif
}
