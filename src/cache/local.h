// A content-addressed store, which any number of processes and machines can share.
//
//     FOLDER/v1/<shelf>/<2 hex>/<62 hex>   an entry: "opcache1", a checksum, the value;
//                                        or a parcel from a remote cache (parcel.h)
//     FOLDER/v1/drafts/                    entries being written; they arrive by rename
//     FOLDER/v1/state                      counters, and the file on which all locks are taken
//     FOLDER/v1/cap                        the size cap in bytes, as one line
//
// The checksum is a SHA-256 of the key and the value. A kernel's value is its description, a NUL
// and its object. The cap counts the entries' bytes, not disk blocks.
//
// An entry's time is that of its last use. Damage is a miss. Nothing here fails: a cache that
// cannot be written costs one warning. All but opening and closing is thread-safe.
#pragma once

#include "base/hash.h"
#include "base/text.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#define CACHE_DEFAULT_SIZE (UINT64_C(5) << 30)
#define CACHE_NO_CAP UINT64_MAX

typedef enum {
    SHELF_KERNELS,
    SHELF_TUNING,
    SHELF_NOTES, // what only saves time: hashes of files, and how long compiles took
    SHELF_COUNT,
} Shelf;

extern const char *const shelf_names[SHELF_COUNT];

typedef struct {
    char *folder, *root; // as named, and its v1; NULL if there is no cache
    uint64_t most_bytes; // the cap; CACHE_NO_CAP if it is not known
    bool look_only;
    int state; // -1 if it cannot be written
    pthread_mutex_t state_mutex;
    atomic_bool store_failed;
    uint64_t stored_bytes; // by this process; under the mutex
} Cache;

// $XDG_CACHE_HOME/op_compiler or the like; NULL if there is no home. The caller frees it.
char *cache_default_folder(void);
// A NULL folder gives a cache that holds nothing. With `look_only`, nothing on disk changes.
// `most_bytes` becomes the cap for all who use the cache; CACHE_NO_CAP leaves that as it is.
void cache_open(Cache *cache, const char *folder, uint64_t most_bytes, bool look_only);
// Evicts down to the size cap. Does nothing to a zeroed cache.
void cache_close(Cache *cache);
void cache_close_untrimmed(Cache *cache);

// Replaces `value`.
bool cache_load(Cache *cache, Shelf shelf, const Digest *key, Text *value);
void cache_store(Cache *cache, Shelf shelf, const Digest *key, const Text *value);
// The same for a whole file that has a checksum of its own: a parcel. To cache_load() it is a miss.
bool cache_load_verbatim(Cache *cache, Shelf shelf, const Digest *key, Text *bytes);
void cache_store_verbatim(Cache *cache, Shelf shelf, const Digest *key, const char *bytes,
                          size_t size);

// Tells other processes that this one is making an entry. Returns false if another already is.
// A claim is a lock, so it ends with its process, however that ends.
bool cache_claim(Cache *cache, const Digest *key);
void cache_release(Cache *cache, const Digest *key);

typedef struct {
    uint64_t hits, misses; // of kernels
    uint64_t bytes;        // at least the size of all entries; UINT64_MAX if not known
} CacheCounters;

CacheCounters cache_counters(Cache *cache);
void cache_count_uses(Cache *cache, uint64_t hits, uint64_t misses);

typedef struct {
    size_t entries[SHELF_COUNT];
    uint64_t bytes;
    size_t evicted;
} CacheContents;

// Evicts the least recently used entries down to `most_bytes`, and says what is left. With
// `look_only`, says what would be.
CacheContents cache_trim(Cache *cache, uint64_t most_bytes);
// Evicts everything, and zeroes the counters.
CacheContents cache_clear(Cache *cache);
