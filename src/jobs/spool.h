// Holds finished kernels on disk until they are packed, so that memory does not grow with them and
// no eviction from the cache can take them away. Thread-safe.
#pragma once

#include "base/text.h"

#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    int descriptor;
    const char *folder;
    atomic_uint_least64_t end;
} Spool;

typedef struct {
    uint64_t offset, size;
} Spooled;

// The file has no name, so nothing is left however the run ends. `folder` is borrowed.
bool spool_open(Spool *spool, const char *folder, Error *error);
bool spool_put(Spool *spool, const Text *bytes, Spooled *place, Error *error);
// Replaces `bytes`.
bool spool_get(const Spool *spool, Spooled place, Text *bytes, Error *error);
// Does nothing to a zeroed spool.
void spool_close(Spool *spool);
