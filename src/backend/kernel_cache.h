// Kernels in the cache. The promise: a hit gives the bytes that a compile would.
#pragma once

#include "backend/backend.h"
#include "cache/tiers.h"
#include "cache/toolchain_watch.h"

typedef struct {
    Tiers *tiers;
    Digest toolchain;
    ToolchainWatch *watch; // NULL until compiling starts
} KernelCache;

KernelCache kernel_cache_make(Tiers *tiers, const Backend *backend);
// Call it before the first compile. Fails if the toolchain is no longer the one in the keys.
bool kernel_cache_watch(KernelCache *kernels, const Backend *backend, ToolchainWatch *watch,
                        Error *error);
Digest kernel_cache_key(const KernelCache *kernels, const Recipe *recipe);
// Appends to both files, unless the value is not that of a kernel.
bool kernel_cache_unpack(const Text *value, KernelFiles *files);
// Looks only locally. On a hit, appends to both files.
bool kernel_cache_load(const KernelCache *kernels, const Recipe *recipe, KernelFiles *files);
bool kernel_cache_has(const KernelCache *kernels, const Recipe *recipe);
// Returns false, and stores nothing, if the toolchain has changed.
bool kernel_cache_store(const KernelCache *kernels, const Recipe *recipe, const KernelFiles *files);
