#include "base/units.h"

#include "base/memory.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

Quantity units_size(uint64_t bytes) {
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1000; unit++)
        size /= 1024;
    Quantity quantity;
    snprintf(quantity.text, sizeof quantity.text, "%.*f %s", unit > 0 && size < 100, size,
             names[unit]);
    return quantity;
}

Quantity units_duration(double seconds) {
    static const struct {
        double from, size;
        const char *name;
    } scales[] = {{172800, 86400, "days"}, {7200, 3600, "h"},  {120, 60, "min"}, {1, 1, "s"},
                  {1e-3, 1e-3, "ms"},      {1e-6, 1e-6, "us"}, {0, 1e-9, "ns"}};
    size_t i = 0;
    while (i + 1 < COUNT_OF(scales) && fabs(seconds) < scales[i].from)
        i++;
    double value = seconds / scales[i].size;
    Quantity quantity;
    snprintf(quantity.text, sizeof quantity.text, "%.*f %s", value != 0 && fabs(value) < 100, value,
             value == 0 ? "s" : scales[i].name);
    return quantity;
}

Quantity units_count(size_t count, const char *noun) {
    Quantity quantity;
    snprintf(quantity.text, sizeof quantity.text, "%zu %s%s", count, noun, count == 1 ? "" : "s");
    return quantity;
}

const char *units_parse_number(const char *text, double *number) {
    char *end;
    if ((!isdigit((unsigned char)*text) && *text != '.') || strpbrk(text, "xX"))
        return NULL;
    *number = strtod(text, &end);
    return end > text && isfinite(*number) ? end : NULL;
}

bool units_parse_size(const char *text, uint64_t *bytes) {
    static const char letters[] = "KMGT";
    double size;
    const char *unit = units_parse_number(text, &size);
    if (!unit)
        return false;
    const char *letter = *unit ? strchr(letters, toupper((unsigned char)*unit)) : NULL;
    if (letter) {
        size = ldexp(size, 10 * (int)(letter - letters + 1));
        unit += unit[1] == 'i' ? 2 : 1;
    }
    if (size >= 0x1p63 || (*unit && strcasecmp(unit, "B") != 0))
        return false;
    *bytes = (uint64_t)size;
    return true;
}

bool units_parse_duration(const char *text, double *seconds) {
    static const char letters[] = "smhdw";
    static const double sizes[] = {1, 60, 3600, 86400, 604800};
    const char *unit = units_parse_number(text, seconds);
    if (!unit || !*unit)
        return unit;
    const char *letter = strchr(letters, *unit);
    if (!letter || unit[1])
        return false;
    *seconds *= sizes[letter - letters];
    return isfinite(*seconds);
}
