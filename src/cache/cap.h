// The cap is kept with the cache, so that a build which names none cannot shrink a shared one.
#pragma once

#include "cache/local.h"

// Sets `most_bytes` of an opened cache, and stores it if it is new. `wanted` may be CACHE_NO_CAP.
void cache_cap_settle(Cache *cache, uint64_t wanted);
// Evicts down to the cap as it now stands.
void cache_cap_enforce(Cache *cache);
