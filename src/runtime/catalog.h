// The installed static kernels that this processor can run.
#pragma once

#include "base/map.h"
#include "formats/index.h"
#include "ops/abi.h"
#include "ops/target.h"

typedef struct {
    const char *core;     // borrowed
    ARRAY(Index) indexes; // one for each level, the best first
    Map by_key;
    bool finished; // false if loading ran out of memory
} Catalog;

// Fails if an index is broken, but still takes the others. Free the catalog in any case.
bool catalog_load(Catalog *catalog, const char *core, Error *error);
void catalog_free(Catalog *catalog);

typedef struct {
    StaticKernel *function; // NULL if there is none
    void *library;
    char *path;
    uint32_t block_count;
    size_t scratch_size;
} LoadedKernel;

// Fails if the call has a kernel that cannot be used; having none is no failure.
bool catalog_find(const Catalog *catalog, const Call *call, LoadedKernel *kernel, Error *error);
void loaded_kernel_free(LoadedKernel *kernel);
