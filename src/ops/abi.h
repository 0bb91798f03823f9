// What the host backend, which writes kernels, and the runtime, which loads them, agree on.
#pragma once

#include "call/call.h"

// Of the kernel ABI in docs/architecture.md.
enum { KERNEL_ABI_VERSION = 1 };

typedef int StaticKernel(void *const args[], void *scratch, uint32_t block);

// Adds what a kernel relies on and a key lacks: the logical shapes of blocked tensors, and which
// attributes are out of their places.
void abi_describe_origins(const Call *call, Text *text);
