// Kernels in the cache. The promise: a hit gives the bytes that a compile would.
#pragma once

#include "backend/backend.h"
#include "jobs/cache.h"

typedef struct {
    Cache *cache;
    Digest toolchain;
} KernelCache;

KernelCache kernel_cache_make(Cache *cache, const Backend *backend);
Digest kernel_cache_key(const KernelCache *kernels, const Recipe *recipe);
// On a hit, appends to both files.
bool kernel_cache_load(const KernelCache *kernels, const Recipe *recipe, KernelFiles *files);
bool kernel_cache_has(const KernelCache *kernels, const Recipe *recipe);
void kernel_cache_store(const KernelCache *kernels, const Recipe *recipe, const KernelFiles *files);
