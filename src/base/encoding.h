// Text is UTF-8, with or without a byte order mark. Anything else is for `iconv` to convert.
#pragma once

#include "base/text.h"

// The size of the byte order mark at the start, or 0.
size_t encoding_mark_size(const char *bytes, size_t size);
// Fails unless the bytes are UTF-8 without a NUL. The caller names the file.
bool encoding_check(const char *bytes, size_t size, Error *error);
