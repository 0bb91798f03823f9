#include "base/map.h"

#include <stdbool.h>
#include <string.h>

struct MapSlot {
    const void *key; // NULL in a free slot
    size_t size;
    uint64_t hash;
    void *value;
};

static uint64_t mix(uint64_t state, uint64_t word) {
    state = (state ^ word) * 0x9e3779b97f4a7c15U;
    return state ^ state >> 29;
}

uint64_t map_hash(const void *key, size_t size) {
    const char *bytes = key;
    uint64_t state = size, word;
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        state = mix(state, word);
    }
    word = 0;
    if (size > 0)
        memcpy(&word, bytes, size);
    return mix(mix(state, word), 0);
}

static struct MapSlot *probe(const Map *map, const void *key, size_t size, uint64_t hash) {
    for (size_t at = hash;; at++) {
        struct MapSlot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->key || (slot->hash == hash && slot->size == size &&
                           (size == 0 || memcmp(slot->key, key, size) == 0)))
            return slot;
    }
}

static void grow(Map *map) {
    Map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->slots = memory_allocate(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].key)
            *probe(map, old.slots[i].key, old.slots[i].size, old.slots[i].hash) = old.slots[i];
    free(old.slots);
}

void *map_find(const Map *map, const void *key, size_t size) {
    return map->capacity ? probe(map, key, size, map_hash(key, size))->value : NULL;
}

void **map_place(Map *map, const void *key, size_t size) {
    if (4 * map->count >= 3 * map->capacity)
        grow(map);
    uint64_t hash = map_hash(key, size);
    struct MapSlot *slot = probe(map, key, size, hash);
    if (!slot->key) {
        *slot = (struct MapSlot){arena_copy(&map->keys, key, size), size, hash, NULL};
        map->count++;
    }
    return &slot->value;
}

void map_free(Map *map) {
    free(map->slots);
    arena_free(&map->keys);
    *map = (Map){0};
}
