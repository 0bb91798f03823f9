// Bringing the elements of a span side by side in scratch, and taking them back out.
#pragma once

#include "elementwise_tiling.h"
#include "lanes.h"

// The kinds of access in use, a bit for each.
#ifndef ELEMENTWISE_ACCESSES
#define ELEMENTWISE_ACCESSES 0x1f
#endif
#define ELEMENTWISE_ACCESS_IS(n, kind) \
    ((ELEMENTWISE_ACCESSES >> (kind)&1) && tiling->access[n] == (kind))

typedef struct {
    void *const *args;
    char *scratch;
    int64_t first, count; // points of the nest
    char *starts[ELEMENTWISE_MOST_OPERANDS];
    const void *factors;
} ElementwiseSpan;

KERNEL_INLINE void elementwise_copy(char *to, const char *from, int64_t size) {
    if (size == 1)
        *to = *from;
    else if (size == 2)
        __builtin_memcpy(to, from, 2);
    else if (size == 4)
        __builtin_memcpy(to, from, 4);
    else
        __builtin_memcpy(to, from, 8);
}

// Copies the span's elements of an input to `buffer`, or those of an output from it.
KERNEL_INLINE void elementwise_pack(const ElementwiseTiling *tiling, const ElementwiseSpan *span,
                                    int64_t n, char *buffer) {
    const Operand *operand = &tiling->operands[n];
    int64_t size = operand->element_size, row = tiling->nest.extent[tiling->nest.rank - 1];
    int64_t stride = operand->stride[tiling->nest.rank - 1] * size;
    for (int64_t index = span->first, end = index + span->count; index < end;) {
        int64_t count = lesser(end - index, row - index % row);
        char *start = operand_at(operand, &tiling->nest, span->args, index);
        for (int64_t i = 0; i < count; i++, buffer += size) {
            if (n < tiling->input_count)
                elementwise_copy(buffer, start + i * stride, size);
            else
                elementwise_copy(start + i * stride, buffer, size);
        }
        index += count;
    }
}

#if ELEMENTWISE_ACCESSES >> ACCESS_BITS
// As operand_at, but the offset itself, which may wrap.
KERNEL_INLINE uint64_t elementwise_offset(const Operand *operand, const Nest *nest, int64_t index) {
    uint64_t offset = (uint64_t)operand->offset, rest = (uint64_t)index;
    for (int64_t axis = nest->rank - 1; axis >= 0; axis--) {
        offset += rest % (uint64_t)nest->extent[axis] * (uint64_t)operand->stride[axis];
        rest /= (uint64_t)nest->extent[axis];
    }
    return offset;
}

// Gives each bit a byte, which is 0 if the bit is.
KERNEL_INLINE void elementwise_spread_bits(char *to, const uint8_t *bytes, uint64_t bit,
                                           uint64_t stride, int64_t count) {
    for (char *end = to + count; to < end;) {
        if (stride == 1 && bit % 8 == 0 && end - to >= 8) {
            uint64_t spread = bytes[bit / 8] * 0x0101010101010101U & 0x8040201008040201U;
            __builtin_memcpy(to, &spread, sizeof spread);
            to += 8;
            bit += 8;
        } else {
            *to++ = (char)(bytes[bit / 8] >> bit % 8 & 1);
            bit += stride;
        }
    }
}

// Writes whole vectors, for which the buffer has room.
KERNEL_INLINE void elementwise_count(char *to, int64_t size, uint64_t first, uint64_t stride,
                                     int64_t count) {
    VBits lanes = (VBits)vector_lane_numbers();
    VBits narrow = (uint32_t)first + lanes * (uint32_t)stride;
    VLongBits wide = first + ((VLongBits)lanes >> 33) * stride;
    for (char *end = to + count * size; to < end; to += VECTOR_BYTES) {
        VBits numbers = size == 4 ? narrow : (VBits)wide;
        __builtin_memcpy(to, &numbers, sizeof numbers);
        narrow += (uint32_t)stride * LANES;
        wide += stride * (LANES / 2);
    }
}

// Makes the span's elements of an input with ACCESS_BITS or ACCESS_COUNTED.
KERNEL_INLINE void elementwise_generate(const ElementwiseTiling *tiling,
                                        const ElementwiseSpan *span, int64_t n, char *buffer) {
    const Operand *operand = &tiling->operands[n];
    int64_t row = tiling->nest.extent[tiling->nest.rank - 1];
    uint64_t stride = (uint64_t)operand->stride[tiling->nest.rank - 1];
    for (int64_t index = span->first, end = index + span->count; index < end;) {
        int64_t count = lesser(end - index, row - index % row);
        uint64_t first = elementwise_offset(operand, &tiling->nest, index);
        if (ELEMENTWISE_ACCESS_IS(n, ACCESS_BITS))
            elementwise_spread_bits(buffer, span->args[operand->argument], first, stride, count);
        else
            elementwise_count(buffer, operand->element_size, first, stride, count);
        buffer += count * operand->element_size;
        index += count;
    }
}
#endif
