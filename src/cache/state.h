// The cache's `state` file, for the other parts of the cache.
#pragma once

#include "cache/local.h"

// Between these two, no other thread or process changes the counters.
CacheCounters cache_state_begin(Cache *cache);
void cache_state_commit(Cache *cache, const CacheCounters *counters);

void cache_state_grow(Cache *cache, uint64_t bytes);
