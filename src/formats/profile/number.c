#include "formats/profile/number.h"

#include "base/text.h"
#include "base/units.h"

#include <math.h>
#include <string.h>

#define DIGITS "0123456789"
#define PADDING " \t\"'"
// Over 30 years in microseconds, so that no sum overflows.
#define LARGEST_NUMBER 1e15

enum { GROUP = 3, LONGEST_NUMBER = 64 };

// Of what parts groups of digits: the other mark, an apostrophe, or a space of some kind.
static size_t separator_size(const char *at, char decimal_mark) {
    static const char *const separators[] = {".", ",", " ", "'", "’", "\u00a0", "\u202f"};
    for (size_t i = 0; *at != decimal_mark && i < COUNT_OF(separators); i++) {
        size_t size = strlen(separators[i]);
        if (string_starts_with(at, separators[i]) && strspn(at + size, DIGITS) == GROUP)
            return size;
    }
    return 0;
}

// NAN if the cell is no such number with this mark.
static double value_with(const char *cell, NumberKind kind, char decimal_mark) {
    cell += strspn(cell, PADDING);
    cell += *cell == '+';
    if (strlen(cell) >= LONGEST_NUMBER)
        return NAN;

    char plain[LONGEST_NUMBER];
    size_t lead = strspn(cell, DIGITS);
    char *end = mempcpy(plain, cell, lead);
    bool may_group = lead > 0 && lead <= GROUP && *cell != '0';
    cell += lead;
    for (size_t size; may_group && (size = separator_size(cell, decimal_mark)) > 0;) {
        end = mempcpy(end, cell + size, GROUP);
        cell += size + GROUP;
    }
    memcpy(end, cell, strlen(cell) + 1);
    if (*end == decimal_mark)
        *end = '.';
    else if (*end == '.')
        return NAN;

    double value;
    const char *rest = units_parse_number(plain, &value);
    if (!rest || rest[strspn(rest, PADDING)] || value > LARGEST_NUMBER)
        return NAN;
    return kind == NUMBER_COUNT && (value < 1 || value != floor(value)) ? NAN : value;
}

char number_decimal_mark(const char *cell) {
    bool point = !isnan(value_with(cell, NUMBER_DURATION, '.'));
    bool comma = !isnan(value_with(cell, NUMBER_DURATION, ','));
    if (point == comma)
        return 0;
    return point ? '.' : ',';
}

bool number_read(const char *cell, NumberKind kind, char file_mark, double *number, Error *error) {
    const char *noun = kind == NUMBER_COUNT ? "count" : "duration";
    double usual = value_with(cell, kind, file_mark);
    *number = usual;
    if (!isnan(usual) && strchr(cell, file_mark))
        return true;

    double other = value_with(cell, kind, file_mark == '.' ? ',' : '.');
    *number = isnan(usual) ? other : usual;
    if (isnan(*number))
        return error_set(error, ERROR_INVALID, "\"%.40s\" is not a %s", cell, noun);
    if (isnan(other) || other == *number)
        return true;
    return error_set(error, ERROR_INVALID,
                     "the %s \"%s\" is ambiguous: it could be %g or %g; save the file with "
                     "decimal points, and without separators of thousands",
                     noun, cell, usual, other);
}
