// Text as editors and shells save it. Windows PowerShell's `>` writes UTF-16.
#pragma once

#include "base/text.h"

// By its byte order mark, or else by an ASCII character at the start.
bool encoding_is_utf16(const char *bytes, size_t size);
// Adds UTF-16 text as UTF-8, with its byte order mark. Fails at half of a character.
bool encoding_add_utf16(Text *text, const char *bytes, size_t size, Error *error);
