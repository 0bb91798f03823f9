// A hash table from byte strings to pointers. Empty when zeroed; not thread-safe.
#pragma once

#include "base/memory.h"

#include <stdint.h>

typedef struct {
    struct MapSlot *slots;
    size_t count, capacity;
    Arena keys;
} Map;

// The value for this key, or NULL.
void *map_find(const Map *map, const void *key, size_t size);
// Where this key's value is kept; NULL is there if the key is new. The key is copied, and the
// place is good until the next call.
void **map_place(Map *map, const void *key, size_t size);
void map_free(Map *map);

// Quick and stable across machines, but not collision-resistant.
uint64_t map_hash(const void *key, size_t size);
