// What the names of kernels and of types say.
#pragma once

#include "base/memory.h"

#define SUPER_KERNEL_TYPE "SuperKernel"

// These four take NULL too.
// `static_kernel_<type>_...`
bool name_is_static(const char *name);
// `sk_<n>_..._start_<first kernel>_end_<last kernel>`
bool name_is_super(const char *name);
// Whether it says something that the kernel's type does not.
bool kernel_name_matters(const char *name);
// Whether it is a static kernel, or a super kernel that starts or ends with one.
bool name_has_static(const char *name);

// A best guess, which is certain for a static kernel.
const char *name_guess_type(const char *name, Arena *arena);
// The names of a super kernel's first and last members.
void name_split_super(const char *name, const char **first, const char **last, Arena *arena);

// Whether kernels of this type wait for other ranks, as those that fuse a collective do.
bool type_communicates(const char *type);
