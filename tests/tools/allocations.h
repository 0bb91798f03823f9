// Counts the allocations of the one program that includes it.
#pragma once

#include "static_kernel/static_kernel.h"

#include <stdatomic.h>
#include <stdlib.h>

static atomic_size_t allocations;

#ifdef __has_feature
#define SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define SANITIZED (__SANITIZE_ADDRESS__ || __SANITIZE_THREAD__)
#endif

#if SANITIZED
SK_API void __sanitizer_malloc_hook(const volatile void *block, size_t size);
void __sanitizer_malloc_hook(const volatile void *block, size_t size) {
    (void)block, (void)size;
    atomic_fetch_add_explicit(&allocations, 1, memory_order_relaxed);
}
#else
// NOLINTBEGIN: these replace the C library's functions, whose parameters have other names.
#define COUNTED(name, original, parameters, arguments) \
    void *original parameters;                         \
    SK_API void *name parameters {                     \
        allocations++;                                 \
        return original arguments;                     \
    }
COUNTED(malloc, __libc_malloc, (size_t size), (size))
COUNTED(calloc, __libc_calloc, (size_t count, size_t size), (count, size))
COUNTED(realloc, __libc_realloc, (void *block, size_t size), (block, size))
COUNTED(aligned_alloc, __libc_memalign, (size_t alignment, size_t size), (alignment, size))
// NOLINTEND
#endif
