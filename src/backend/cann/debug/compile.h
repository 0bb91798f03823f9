// Gives opc an installed kernel's description as its input.
#pragma once

#include "backend/cann/debug/kernel.h"

// Runs opc in the attempt's folder, where it leaves what it dumps. Thread-safe.
bool debug_compile(const Toolkit *toolkit, const Strings *debug_words,
                   const InstalledKernel *kernel, Attempt *attempt, Error *error);
