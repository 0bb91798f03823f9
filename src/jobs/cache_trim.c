// Eviction only unlinks whole entries, and a build copies each as it finds it, so no lock is
// needed.
#include "base/file.h"
#include "base/walk.h"
#include "jobs/cache_state.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *path;
    Shelf shelf;
    uint64_t size;
    struct timespec used;
} Entry;

typedef ARRAY(Entry) Entries;

// Whatever else a user keeps here is not ours to remove.
static bool is_entry_name(const char *name) {
    size_t length = strspn(name, "0123456789abcdef");
    return length == 2 * DIGEST_SIZE - 2 && name[length] == '\0';
}

static void list_shelf(const Cache *cache, Shelf shelf, Walk *walk, Entries *entries) {
    char *folder = path_join(cache->root, shelf_names[shelf]);
    size_t first = walk->paths.count;
    Error ignored;
    if (folder_exists(folder))
        walk_add(walk, folder, &ignored);
    for (size_t i = first; i < walk->paths.count; i++) {
        const char *path = walk->paths.items[i];
        struct stat status;
        if (lstat(path, &status) == 0)
            ARRAY_PUSH(entries, (Entry){path, shelf, (uint64_t)status.st_size, status.st_mtim});
    }
    free(folder);
}

static int by_last_use(const void *left, const void *right) {
    const struct timespec *a = &((const Entry *)left)->used, *b = &((const Entry *)right)->used;
    if (a->tv_sec != b->tv_sec)
        return a->tv_sec < b->tv_sec ? -1 : 1;
    return (a->tv_nsec > b->tv_nsec) - (a->tv_nsec < b->tv_nsec);
}

static CacheContents evict(Entries *entries, uint64_t most_bytes) {
    CacheContents contents = {0};
    ARRAY_SORT(entries, by_last_use);
    for (size_t i = 0; i < entries->count; i++)
        contents.bytes += entries->items[i].size;
    for (size_t i = 0; i < entries->count; i++) {
        const Entry *entry = &entries->items[i];
        bool unwanted = contents.bytes > most_bytes || most_bytes == 0;
        if (unwanted && (unlink(entry->path) == 0 || errno == ENOENT)) {
            contents.bytes -= entry->size;
            contents.evicted++;
        } else {
            contents.entries[entry->shelf]++;
        }
    }
    return contents;
}

CacheContents cache_trim(Cache *cache, uint64_t most_bytes) {
    uint64_t before = cache_counters(cache).bytes;
    Walk walk = {is_entry_name, .most_files = SIZE_MAX};
    Entries entries = {0};
    for (int shelf = 0; shelf < SHELF_COUNT; shelf++)
        list_shelf(cache, (Shelf)shelf, &walk, &entries);
    CacheContents contents = evict(&entries, most_bytes);
    free(entries.items);
    walk_free(&walk);

    // What others stored meanwhile may not have been seen.
    CacheCounters counters = cache_state_begin(cache);
    counters.bytes = contents.bytes + (counters.bytes > before ? counters.bytes - before : 0);
    cache_state_commit(cache, &counters);
    return contents;
}

CacheContents cache_clear(Cache *cache) {
    CacheContents contents = cache_trim(cache, 0);
    CacheCounters counters = cache_state_begin(cache);
    cache_state_commit(cache, &(CacheCounters){.bytes = counters.bytes});
    return contents;
}
