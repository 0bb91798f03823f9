// Kernels in the cache. The promise: a hit gives the bytes that a compile would.
#pragma once

#include "driver/plan.h"
#include "jobs/cache.h"

typedef struct {
    Cache *cache;
    Digest toolchain;
} KernelCache;

KernelCache kernel_cache_make(Cache *cache, const Backend *backend);
Digest kernel_cache_key(const KernelCache *kernels, const Job *job);
// On a hit, appends to both files.
bool kernel_cache_load(const KernelCache *kernels, const Job *job, KernelFiles *files);
void kernel_cache_store(const KernelCache *kernels, const Job *job, const KernelFiles *files);
