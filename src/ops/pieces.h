// Sizes that the plans of several families need.
#pragma once

#include "ops/lowering.h"

enum { LINE_WORDS = 16 }; // a cache line, and the widest vector

// The size of equal pieces of `extent` that are about `most` at most, and a multiple of `unit`.
static inline int64_t piece_size(int64_t extent, int64_t most, int64_t unit) {
    extent = MAX(extent, 1);
    return round_up(divide_up(extent, divide_up(extent, round_up(most, unit))), unit);
}

// A stride for rows of so many words. An odd number of cache lines spreads them over all sets.
static inline int64_t odd_lines(int64_t words) {
    return (divide_up(words, LINE_WORDS) | 1) * LINE_WORDS;
}
