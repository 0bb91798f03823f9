// Sizes and times, as people read and type them.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    char text[40];
} Quantity;

// "1.5 GiB"
Quantity units_size(uint64_t bytes);
// "340 ms", "12.5 s", "3 days"
Quantity units_duration(double seconds);
// "1 kernel", "2 kernels"
Quantity units_count(size_t count, const char *noun);

// Bytes, or a number with K, M, G or T (powers of 1024) and then perhaps B, i or iB.
bool units_parse_size(const char *text, uint64_t *bytes);
// Seconds, or a number with s, m, h, d or w.
bool units_parse_duration(const char *text, double *seconds);
// A finite decimal number that is not negative. Returns what follows it, or NULL.
const char *units_parse_number(const char *text, double *number);
