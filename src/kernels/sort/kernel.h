// Sorting, and the k first. NaN is above all else, the zeros are equal, and equals keep their
// order.
#pragma once

#include "kernels/index.h"
#include "kernels/simd/bytes.h"
#include "kernels/simd/lanes.h"
#include "kernels/simd/scalars.h"
#include "kernels/sort/tiling.h"

// Negating the magnitude, rather than inverting it, keeps a narrow type's low digits zero.
KERNEL_INLINE uint64_t sort_real_order(double x) {
    uint64_t bits, infinity = 0x7ffULL << 52, zero = 1ULL << 63;
    __builtin_memcpy(&bits, &x, sizeof bits);
    uint64_t size = bits & ~zero, sign = -(bits >> 63);
    return size > infinity ? zero + infinity + (1ULL << 51) : zero + ((size ^ sign) - sign);
}

KERNEL_INLINE SortEntry sort_entry(const SortTiling *tiling, const char *row, int64_t place) {
    int64_t element = tiling->x.row.element;
    const char *from = row + place * tiling->x.stride;
    uint64_t key = ELEMENT_IS_REAL(element)
                       ? sort_real_order(scalar_load_real(element, from))
                       : scalar_integer_order(element, scalar_load_integer(element, from));
    return (SortEntry){tiling->descends ? ~key : key, place};
}

// Puts the entry at `last` or before, and moves later ones up.
KERNEL_INLINE void sort_insert(SortEntry *entries, int64_t last, SortEntry entry) {
    for (; last > 0 && entry.key < entries[last - 1].key; last--)
        entries[last] = entries[last - 1];
    entries[last] = entry;
}

// Steps over whole vectors in which nothing comes before the element at `bar`.
KERNEL_INLINE int64_t sort_skip(const SortTiling *tiling, const char *row, int64_t place,
                                int64_t bar) {
    int64_t element = tiling->x.row.element, stride = tiling->x.stride;
    if (!ELEMENT_IS_FLOATS(element) || stride != tiling->x.row.element_size)
        return place;

    VFloat limit = vector_of((float)scalar_load_real(element, row + bar * stride));
    for (; place + LANES <= tiling->length; place += LANES) {
        VFloat x = floats_load(element, row + place * stride);
        if (lanes_any(~(tiling->descends ? x <= limit : x >= limit)))
            break;
    }
    return place;
}

KERNEL_INLINE const SortEntry *sort_by_insertion(const SortTiling *tiling, const char *row,
                                                 SortEntry *entries) {
    int64_t last = tiling->kept - 1, place = 0;
    for (; place <= last; place++)
        sort_insert(entries, place, sort_entry(tiling, row, place));

    while (place < tiling->length) {
        place = sort_skip(tiling, row, place, entries[last].place);
        for (int64_t end = lesser(place + LANES, tiling->length); place < end; place++) {
            SortEntry entry = sort_entry(tiling, row, place);
            if (entry.key < entries[last].key)
                sort_insert(entries, last, entry);
        }
    }
    return entries;
}

// A stable sort by the byte at `shift`.
KERNEL_INLINE void sort_by_digit(const SortEntry *from, SortEntry *to, int64_t count, int shift) {
    uint32_t starts[256] = {0};
    for (int64_t i = 0; i < count; i++)
        starts[from[i].key >> shift & 0xff]++;
    for (uint32_t digit = 0, end = 0; digit < 256; digit++) {
        end += starts[digit];
        starts[digit] = end - starts[digit];
    }
    for (int64_t i = 0; i < count; i++)
        to[starts[from[i].key >> shift & 0xff]++] = from[i];
}

// Drops most of the entries that cannot be among the `kept` first, by their leading bytes. Returns
// how many remain.
KERNEL_INLINE int64_t sort_thin_out(SortEntry *entries, int64_t count, int64_t kept) {
    uint64_t bar = 0; // the leading bytes of the last key to be kept
    for (int shift = 56; shift >= 0 && count > 2 * kept; shift -= 8) {
        uint32_t counts[256] = {0};
        int64_t before = 0;
        for (int64_t i = 0; i < count; i++) {
            before += entries[i].key < bar;
            counts[entries[i].key >> shift & 0xff] += entries[i].key >= bar;
        }
        uint64_t digit = 0;
        for (; before + counts[digit] < kept; digit++)
            before += counts[digit];
        bar |= digit << shift;

        int64_t remaining = 0;
        for (int64_t i = 0; i < count; i++) {
            SortEntry entry = entries[remaining] = entries[i];
            remaining += entry.key >> shift <= bar >> shift;
        }
        count = remaining;
    }
    return count;
}

// Only the bits that differ among the keys cost a pass.
KERNEL_INLINE const SortEntry *sort_by_radix(const SortTiling *tiling, const char *row,
                                             SortEntry *entries) {
    for (int64_t place = 0; place < tiling->length; place++)
        entries[place] = sort_entry(tiling, row, place);
    int64_t count = sort_thin_out(entries, tiling->length, tiling->kept);
    uint64_t differing = 0;
    for (int64_t i = 0; i < count; i++)
        differing |= entries[i].key ^ entries[0].key;

    SortEntry *spare = entries + count;
    while (differing) {
        int shift = __builtin_ctzll(differing);
        SortEntry *sorted = spare;
        sort_by_digit(entries, sorted, count, shift);
        spare = entries;
        entries = sorted;
        differing &= ~(0xffULL << shift);
    }
    return entries;
}

KERNEL_INLINE void sort_row(const SortTiling *tiling, void *const args[], SortEntry *scratch,
                            int64_t number) {
    const SortOperand *x = &tiling->x, *values = &tiling->values, *places = &tiling->places;
    const char *row = operand_at(&x->row, &tiling->nest, args, number);
    const SortEntry *entries = tiling->by_radix ? sort_by_radix(tiling, row, scratch)
                                                : sort_by_insertion(tiling, row, scratch);

    char *to_values = operand_at(&values->row, &tiling->nest, args, number);
    char *to_places = operand_at(&places->row, &tiling->nest, args, number);
    for (int64_t i = 0; i < tiling->kept; i++) {
        int64_t place = entries[i].place;
        bytes_copy_few(to_values + i * values->stride, row + place * x->stride,
                       x->row.element_size);
        index_store(places->row.element, to_places + i * places->stride, place);
    }
}

KERNEL_INLINE int sort_kernel(const SortTiling *tiling, void *const args[], void *scratch,
                              int64_t block) {
    int64_t row = block * tiling->rows_per_block;
    for (int64_t end = lesser(row + tiling->rows_per_block, tiling->rows); row < end; row++)
        sort_row(tiling, args, scratch, row);
    return 0;
}
