// Prints a lowering as the C source of a static kernel: constant tilings, and one function that
// hands each block to its family. Nothing of a dump but numbers and its checked type gets here.
#pragma once

#include "ops/lowering.h"

// Returns the kernel's name, which the caller frees. It derives from the source, so calls that
// lower alike share a kernel.
char *emit_kernel(const Lowering *lowering, Text *source);
