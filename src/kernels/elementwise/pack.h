// Bringing the elements of a span side by side in scratch, and taking them back out.
#pragma once

#include "kernels/elementwise/tiling.h"
#include "kernels/simd/lanes.h"

// The kinds of access in use, a bit for each.
#ifndef ELEMENTWISE_ACCESSES
#define ELEMENTWISE_ACCESSES 0x7f
#endif
#define ELEMENTWISE_ACCESS_IS(n, kind) \
    ((ELEMENTWISE_ACCESSES >> (kind)&1) && tiling->operands[n].access == (kind))

typedef struct {
    void *const *args;
    char *scratch;
    int64_t first, count; // points of the nest
    char *starts[ELEMENTWISE_MOST_OPERANDS];
    int64_t panel_ends[EXPRESSION_MOST_INPUTS]; // the first point that each panel lacks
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

// Fills a grain's worth of `buffer` with one element. All targets are little-endian.
KERNEL_INLINE void elementwise_repeat(char *buffer, const char *element, int64_t size) {
    uint64_t bits = 0;
    elementwise_copy((char *)&bits, element, size);
    VLongBits copies = (VLongBits){0} + bits * (UINT64_MAX / (UINT64_MAX >> (64 - 8 * size)));
    __builtin_memcpy(buffer, &copies, sizeof copies);
    if (size == 8)
        __builtin_memcpy(buffer + sizeof copies, &copies, sizeof copies);
}

// Copies `count` elements of a row to `buffer`, or from it.
KERNEL_INLINE void elementwise_pack_row(char *buffer, char *start, int64_t stride, int64_t size,
                                        int64_t count, int is_input) {
    if (stride == 0 && is_input) {
        for (int64_t i = 0; i < count; i += LANES)
            elementwise_repeat(buffer + i * size, start, size);
        return;
    }
    for (int64_t i = 0; i < count; i++, buffer += size, start += stride)
        elementwise_copy(is_input ? buffer : start, is_input ? start : buffer, size);
}

// Copies the span's elements of an input to `buffer`, or those of an output from it.
KERNEL_INLINE void elementwise_pack(const ElementwiseTiling *tiling, const ElementwiseSpan *span,
                                    int64_t n, char *buffer) {
    const Operand *operand = &tiling->operands[n].place;
    int64_t last = tiling->nest.rank - 1, above = greater(last - 1, 0);
    int64_t size = operand->element_size, row = tiling->nest.extent[last];
    int64_t stride = operand->stride[last] * size, plane = row * tiling->nest.extent[above];
    for (int64_t index = span->first, end = index + span->count; index < end;) {
        int64_t column = index % row,
                stop = last ? lesser(end, index - index % plane + plane) : end;
        char *line = operand_at(operand, &tiling->nest, span->args, index - column);
        for (; index < stop; column = 0, line += operand->stride[above] * size) {
            int64_t count = lesser(stop - index, row - column);
            elementwise_pack_row(buffer, line + column * stride, stride, size, count,
                                 n < tiling->input_count);
            buffer += count * size;
            index += count;
        }
    }
}

#if ELEMENTWISE_ACCESSES >> ACCESS_CYCLIC & 1
// A span may begin anywhere in the first cycle.
KERNEL_INLINE void elementwise_pack_cycles(const ElementwiseTiling *tiling, ElementwiseSpan span,
                                           int64_t n) {
    span.first = 0;
    span.count = lesser(tiling->points, ELEMENTWISE_PACKED_SPAN + tiling->operands[n].cycle);
    elementwise_pack(tiling, &span, n, span.scratch + n * ELEMENTWISE_BUFFER_BYTES);
}
#endif

#if ELEMENTWISE_ACCESSES >> ACCESS_TRANSPOSED & 1
#include "kernels/simd/transpose.h"

// `size` must be a constant. Both extents are at least a square's side, so that the last squares
// can overlap their neighbours.
KERNEL_INLINE void elementwise_turn(char *to, const char *from, int64_t stride, int64_t rows,
                                    int64_t columns, int64_t size) {
    const int64_t side = TRANSPOSE_LINE / size;
    for (int64_t left = 0; left < columns; left += side) {
        for (int64_t top = 0; top < rows; top += side) {
            int64_t column = lesser(left, columns - side), row = lesser(top, rows - side);
            transpose_square(to + (row * columns + column) * size, columns * size,
                             from + (column * stride + row) * size, stride * size, size);
        }
    }
}

// Where the span is in input n's panel, which moves on first if it must. Elements are 2 or 4 bytes.
KERNEL_INLINE char *elementwise_open_panel(const ElementwiseTiling *tiling, ElementwiseSpan *span,
                                           int64_t n) {
    const Operand *operand = &tiling->operands[n].place;
    int64_t last = tiling->nest.rank - 1, columns = tiling->nest.extent[last];
    int64_t size = operand->element_size, rows = ELEMENTWISE_PANEL_BYTES / size;
    char *panel = span->scratch + tiling->operands[n].panel;
    if (span->first >= span->panel_ends[n]) {
        int64_t line = span->first / columns, height = tiling->nest.extent[last - 1];
        // The last panel of a plane overlaps the one before.
        line -= greater(line % height + rows - height, 0);
        const char *from = operand_at(operand, &tiling->nest, span->args, line * columns);
        if (size == 2)
            elementwise_turn(panel, from, operand->stride[last], rows, columns, 2);
        else
            elementwise_turn(panel, from, operand->stride[last], rows, columns, 4);
        span->panel_ends[n] = (line + rows) * columns;
    }
    return panel + (span->first - span->panel_ends[n] + rows * columns) * size;
}
#endif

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
    const Operand *operand = &tiling->operands[n].place;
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
