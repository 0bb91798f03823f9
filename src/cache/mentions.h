// The names that a toolchain's files spell. A program reads only the variables, and imports only
// the modules, that it names.
//
// They are kept as one text of distinct entries, and two such texts can be joined:
//
//     " WORD "     a word in capitals, or any word that is quoted or follows a $
//     " WORD\0"    one that ends a C string; linkers store "B" as the tail of "A_B"
//     " <WORD "    one that follows `import`, `from` or, in an import statement, a comma
#pragma once

#include "base/text.h"

// Appends those of the files. Returns false if one that exists and is allowed could not be read.
bool mentions_collect(const char *const *paths, size_t count, Text *mentions);
bool mentions_have_variable(const Text *mentions, const char *name);
bool mentions_have_module(const Text *mentions, const char *name);
