#include "formats/profile/number.h"

#include <math.h>
#include <string.h>

enum { GROUP = 3, LARGEST_EXPONENT = 99 };
// Over 30 years in microseconds, so that no sum overflows.
#define LARGEST_NUMBER 1e15

static bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

static bool is_padding(char letter) {
    return letter == ' ' || letter == '\t' || letter == '"' || letter == '\'';
}

static Span trim(Span cell) {
    while (cell.size > 0 && is_padding(cell.bytes[cell.size - 1]))
        cell.size--;
    while (cell.size > 0 && is_padding(*cell.bytes))
        cell = (Span){cell.bytes + 1, cell.size - 1};
    return cell;
}

static size_t count_digits(const char *at, const char *end) {
    size_t count = 0;
    while (at + count < end && is_digit(at[count]))
        count++;
    return count;
}

char number_decimal_mark(Span cell) {
    double with_point, with_comma;
    bool point = number_read(cell, '.', &with_point), comma = number_read(cell, ',', &with_comma);
    return (char)(point == comma ? 0 : point ? '.' : ',');
}

// Besides a mark: a space, an apostrophe, or a space that does not break.
static size_t separator_size(const char *at, const char *end, char decimal_mark) {
    static const char *const separators[] = {".",    ",", " ", "'", "\xc2\xa0", "\xe2\x80\xaf",
                                             "\xa0", "?"};
    for (size_t i = 0; at < end && *at != decimal_mark && i < COUNT_OF(separators); i++) {
        size_t size = strlen(separators[i]);
        if (size < (size_t)(end - at) && memcmp(at, separators[i], size) == 0)
            return count_digits(at + size, end) == GROUP ? size : 0;
    }
    return 0;
}

static const char *add_digits(const char *at, const char *end, double *number) {
    for (; at < end && is_digit(*at); at++)
        *number = *number * 10 + (*at - '0');
    return at;
}

// Returns what follows it.
static const char *apply_exponent(const char *at, const char *end, double *number) {
    const char *digits = at + 1 + (at + 1 < end && (at[1] == '+' || at[1] == '-'));
    double exponent = 0;
    const char *rest = add_digits(digits, end, &exponent);
    if (rest == digits || exponent > LARGEST_EXPONENT)
        return at;
    *number = at[1] == '-' ? *number / pow(10, exponent) : *number * pow(10, exponent);
    return rest;
}

bool number_read(Span cell, char decimal_mark, double *number) {
    cell = trim(cell);
    const char *start = cell.bytes + (cell.size > 0 && *cell.bytes == '+'),
               *end = cell.bytes + cell.size;
    double digits = 0, scale = 1;
    const char *at = add_digits(start, end, &digits);
    bool any = at > start, may_group = digits > 0 && at - start <= GROUP;
    for (size_t size; may_group && (size = separator_size(at, end, decimal_mark)) > 0;)
        at = add_digits(at + size, end, &digits);
    if (at < end && *at == decimal_mark) {
        for (at++; at < end && is_digit(*at); at++, any = true) {
            digits = digits * 10 + (*at - '0');
            scale *= 10;
        }
    }
    *number = digits / scale;
    if (at < end && (*at == 'e' || *at == 'E'))
        at = apply_exponent(at, end, number);
    return any && at == end && *number <= LARGEST_NUMBER;
}
