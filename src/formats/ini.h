// The `key=value` files of a toolkit: platform descriptions, version.info and config.ini.
#pragma once

#include "base/text.h"

// Replaces `value` with that of `key` in `section`, or in any section if that is NULL. Names match
// in any case, and quotes round a value are dropped. Returns false if there is no such key.
bool ini_find(const char *text, const char *section, const char *key, Text *value);
// Adds the names in the `load_priority` of a config.ini. A missing file has none.
// tests/installer/vectors.json holds the installer to the same.
void ini_add_load_priority(const char *path, Strings *names);
