// What a C compiler reads because the environment or a flag in $CC tells it to.
#pragma once

#include "cache/fingerprint.h"

// Adds the variables that gcc and clang document, and the files that they and `words` name.
void compiler_inputs_add(Fingerprint *fingerprint, const Strings *words);
