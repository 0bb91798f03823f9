// What a C compiler reads because the environment or a flag in $CC tells it to.
//
//     variables   CPATH, C_INCLUDE_PATH, LIBRARY_PATH, COMPILER_PATH, GCC_EXEC_PREFIX,
//                 CCC_OVERRIDE_OPTIONS, LD_RUN_PATH, GNUTARGET, LDEMULATION
//     files       those that $CC names; and the headers, tools and libraries in the folders of the
//                 variables, and of -I, -isystem, -iquote, -idirafter, -L and -B
//
// The compiler's version stands for its own cc1, headers and libraries.
#pragma once

#include "cache/fingerprint.h"

// Adds the variables that gcc and clang document, and the files that they and `words` name.
void compiler_inputs_add(Fingerprint *fingerprint, const Strings *words);
