// The file holds one line of counters. Its first byte is locked while they change, and a byte far
// beyond its end for each claim, so claims leave nothing behind.
#include "cache/state.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define LINE_FORMAT "hits %20" PRIu64 " misses %20" PRIu64 " bytes %20" PRIu64 "\n"

// Seconds after which a process that holds the counters is taken to be stopped.
#define PATIENCE 2.0

// Returns false only if another process holds the byte. Where locks do not work, work is repeated.
static bool set_lock(const Cache *cache, short type, off_t place) {
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = place, .l_len = 1};
    return !cache->root || cache->state < 0 || fcntl(cache->state, F_OFD_SETLK, &lock) == 0 ||
           (errno != EAGAIN && errno != EACCES);
}

static off_t claim_place(const Digest *key) {
    off_t place = 1;
    for (int i = 0; i < 7; i++)
        place = place << 8 | key->bytes[i];
    return place;
}

bool cache_claim(Cache *cache, const Digest *key) {
    return set_lock(cache, F_WRLCK, claim_place(key));
}

void cache_release(Cache *cache, const Digest *key) {
    set_lock(cache, F_UNLCK, claim_place(key));
}

static CacheCounters read_counters(int descriptor) {
    char line[128] = {0}, newline = 0;
    CacheCounters counters;
    bool whole = pread(descriptor, line, sizeof line - 1, 0) > 0 &&
                 sscanf(line, "hits %" SCNu64 " misses %" SCNu64 " bytes %" SCNu64 "%c",
                        &counters.hits, &counters.misses, &counters.bytes, &newline) == 4 &&
                 newline == '\n';
    return whole ? counters : (CacheCounters){.bytes = UINT64_MAX};
}

CacheCounters cache_counters(Cache *cache) {
    char *path = path_join(cache->root ? cache->root : "", "state");
    Error ignored;
    int descriptor = cache->root ? file_open_regular(path, NULL, &ignored) : -1;
    CacheCounters counters = read_counters(descriptor);
    if (descriptor >= 0)
        close(descriptor);
    free(path);
    return counters;
}

CacheCounters cache_state_begin(Cache *cache) {
    pthread_mutex_lock(&cache->state_mutex);
    for (double start = clock_seconds();
         !set_lock(cache, F_WRLCK, 0) && clock_seconds() - start < PATIENCE;)
        clock_sleep(0.0005);
    return read_counters(cache->state);
}

void cache_state_commit(Cache *cache, const CacheCounters *counters) {
    char line[128];
    int length =
        snprintf(line, sizeof line, LINE_FORMAT, counters->hits, counters->misses, counters->bytes);
    if (cache->state >= 0 && pwrite(cache->state, line, (size_t)length, 0) != length)
        log_debug("cannot update the counters of the cache in %s", cache->folder);
    set_lock(cache, F_UNLCK, 0);
    pthread_mutex_unlock(&cache->state_mutex);
}

void cache_state_grow(Cache *cache, uint64_t bytes) {
    CacheCounters counters = cache_state_begin(cache);
    cache->stored_bytes += bytes;
    counters.bytes += MIN(bytes, UINT64_MAX - counters.bytes);
    cache_state_commit(cache, &counters);
}

void cache_count_uses(Cache *cache, uint64_t hits, uint64_t misses) {
    if (!cache->root)
        return;
    CacheCounters counters = cache_state_begin(cache);
    counters.hits += hits;
    counters.misses += misses;
    cache_state_commit(cache, &counters);
}
