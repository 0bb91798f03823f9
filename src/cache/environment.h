// Which variables go into a key: a backend's own rule, and the user's word above it.
#pragma once

#include "cache/fingerprint.h"

typedef bool VariableRule(const Fingerprint *fingerprint, const char *name);

// Adds the sorted names of those that are set and count.
void environment_choose(const Fingerprint *fingerprint, VariableRule *counts, Strings *names);
// Whether the user has left it out, and with it the files that it leads to.
bool environment_ignores(const Fingerprint *fingerprint, const char *name);
// `patterns` are as in the shell, with spaces between them.
bool environment_name_matches(const char *name, const char *patterns);
