#include "cache/cap.h"

#include "base/file.h"
#include "base/log.h"
#include "base/units.h"
#include "cache/state.h"

#include <inttypes.h>
#include <string.h>

enum { CAP_FILE_LARGEST = 64 };

static uint64_t read_cap(const Cache *cache) {
    char *path = path_join(cache->root, "cap");
    Text line = {0};
    Error ignored;
    uint64_t cap;
    bool whole = file_read(path, CAP_FILE_LARGEST, &line, &ignored) &&
                 string_ends_with(text_string(&line), "\n") &&
                 units_parse_size(string_trim(line.bytes), &cap);
    text_free(&line);
    free(path);
    return whole ? cap : CACHE_NO_CAP;
}

static void write_cap(const Cache *cache) {
    char *path = path_join(cache->root, "cap");
    char *line = string_format("%" PRIu64 "\n", cache->most_bytes);
    Error error;
    if (!file_publish(path, line, strlen(line), &error))
        log_info("the cache's cap holds for this run only: %s", error.message);
    free(line);
    free(path);
}

// A cache that stores no cap, and has outgrown the default, was given a larger one by somebody.
static uint64_t infer_cap(Cache *cache) {
    if (cache_trim(cache, UINT64_MAX).bytes > CACHE_DEFAULT_SIZE)
        return CACHE_NO_CAP;
    return CACHE_DEFAULT_SIZE;
}

void cache_cap_settle(Cache *cache, uint64_t wanted) {
    uint64_t stored = read_cap(cache);
    cache->most_bytes = wanted != CACHE_NO_CAP ? wanted : stored;
    if (cache->most_bytes == CACHE_NO_CAP)
        cache->most_bytes = infer_cap(cache);
    if (cache->most_bytes == stored || cache->state < 0)
        return;

    // The default must not replace a cap that another process has just named.
    CacheCounters counters = cache_state_begin(cache);
    if (wanted != CACHE_NO_CAP || read_cap(cache) == CACHE_NO_CAP)
        write_cap(cache);
    cache_state_commit(cache, &counters);
}

void cache_cap_enforce(Cache *cache) {
    if (cache->most_bytes == CACHE_NO_CAP) {
        log_warning("the cache in %s is above the default cap and records none of its own, so "
                    "nothing is evicted; give it one with --cache-size",
                    cache->folder);
        return;
    }

    // Another process may have raised it meanwhile.
    uint64_t stored = read_cap(cache);
    if (stored != CACHE_NO_CAP)
        cache->most_bytes = MAX(cache->most_bytes, stored);
    if (cache_counters(cache).bytes > cache->most_bytes)
        cache_trim(cache, cache->most_bytes);
}
