#include "base/encoding.h"

#include <string.h>

size_t encoding_mark_size(const char *bytes, size_t size) {
    return size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

static bool refuse(unsigned char byte, size_t at, Error *error) {
    // UTF-16 starts with its mark, or with an ASCII letter beside a NUL.
    bool is_wide = at < 2 && (byte == 0 || byte >= 0xfe);
    if (byte == 0 && !is_wide)
        return error_set(error, ERROR_INVALID, "the text has a NUL byte at offset %zu", at);
    return error_set(error, ERROR_INVALID,
                     "the text is not valid UTF-8 at offset %zu; convert it with "
                     "`iconv -f %s -t UTF-8`, or from whichever encoding it was saved in",
                     at, is_wide ? "UTF-16" : "GB18030");
}

bool encoding_check(const char *bytes, size_t size, Error *error) {
    for (size_t at = 0; at < size; at++) {
        unsigned char byte = (unsigned char)bytes[at];
        if (byte > 0 && byte < 0x80)
            continue;

        char character[5] = {0};
        memcpy(character, bytes + at, MIN(size - at, sizeof character - 1));
        size_t length = utf8_length(character);
        if (byte == 0 || length == 0)
            return refuse(byte, at, error);
        at += length - 1;
    }
    return true;
}
