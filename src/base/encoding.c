#include "base/encoding.h"

#include <stdint.h>

enum { BYTE_ORDER_MARK = 0xfeff, HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00 };

static uint32_t unit_at(const char *bytes, bool big_endian) {
    return (uint32_t)(unsigned char)bytes[!big_endian] << 8 | (unsigned char)bytes[big_endian];
}

static bool can_start(uint32_t unit) {
    return unit == BYTE_ORDER_MARK || (unit > 0 && unit < 0x80);
}

bool encoding_is_utf16(const char *bytes, size_t size) {
    return size >= 2 && (can_start(unit_at(bytes, false)) || can_start(unit_at(bytes, true)));
}

static bool is_surrogate(uint32_t unit, uint32_t kind) {
    return unit >> 10 == kind >> 10;
}

static void add_character(Text *text, uint32_t code) {
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    size_t more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    unsigned char bytes[4];
    for (size_t i = more; i > 0; i--, code >>= 6)
        bytes[i] = 0x80 | (code & 0x3f);
    bytes[0] = (unsigned char)(leads[more] | code);
    text_append(text, bytes, more + 1);
}

bool encoding_add_utf16(Text *text, const char *bytes, size_t size, Error *error) {
    bool big_endian = size >= 2 && can_start(unit_at(bytes, true));
    for (size_t at = 0; at + 2 <= size; at += 2) {
        uint32_t code = unit_at(bytes + at, big_endian);
        uint32_t next = at + 4 <= size ? unit_at(bytes + at + 2, big_endian) : 0;
        if (is_surrogate(code, HIGH_SURROGATE) && is_surrogate(next, LOW_SURROGATE)) {
            code = 0x10000 + ((code - HIGH_SURROGATE) << 10) + (next - LOW_SURROGATE);
            at += 2;
        } else if (is_surrogate(code, HIGH_SURROGATE) || is_surrogate(code, LOW_SURROGATE)) {
            return error_set(error, ERROR_INVALID, "the UTF-16 text is damaged at byte %zu", at);
        }
        add_character(text, code);
    }
    return size % 2 == 0 || error_set(error, ERROR_INVALID, "the UTF-16 text is cut short");
}
