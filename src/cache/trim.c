// Eviction only unlinks whole entries, and a build copies each as it finds it, so no lock is
// needed.
#include "base/file.h"
#include "cache/state.h"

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

static bool is_hex(const char *name, size_t length) {
    return strspn(name, "0123456789abcdef") == length && name[length] == '\0';
}

// Adds the paths of those members of a folder that are named by `digits` hex digits.
static void list_hex(const char *folder, size_t digits, Strings *paths) {
    Strings names = {0};
    Error ignored;
    folder_list(folder, &names, &ignored);
    for (size_t i = 0; i < names.count; i++)
        if (is_hex(names.items[i], digits))
            strings_format(paths, "%s/%s", folder, names.items[i]);
    strings_free(&names);
}

// Only a regular file in an entry's very place is ours to remove, and no link leads to one.
// The entries borrow from `paths`.
static void list_shelf(const Cache *cache, Shelf shelf, Strings *paths, Entries *entries) {
    char *folder = path_join(cache->root, shelf_names[shelf]);
    Strings buckets = {0};
    struct stat status;
    size_t first = paths->count;
    list_hex(folder, 2, &buckets);
    for (size_t i = 0; i < buckets.count; i++)
        if (lstat(buckets.items[i], &status) == 0 && S_ISDIR(status.st_mode))
            list_hex(buckets.items[i], 2 * DIGEST_SIZE - 2, paths);
    strings_free(&buckets);
    free(folder);

    for (size_t i = first; i < paths->count; i++) {
        const char *path = paths->items[i];
        if (lstat(path, &status) == 0 && S_ISREG(status.st_mode))
            ARRAY_PUSH(entries, (Entry){path, shelf, (uint64_t)status.st_size, status.st_mtim});
    }
}

static int by_last_use(const void *left, const void *right) {
    const struct timespec *a = &((const Entry *)left)->used, *b = &((const Entry *)right)->used;
    if (a->tv_sec != b->tv_sec)
        return a->tv_sec < b->tv_sec ? -1 : 1;
    return (a->tv_nsec > b->tv_nsec) - (a->tv_nsec < b->tv_nsec);
}

static CacheContents evict(const Cache *cache, Entries *entries, uint64_t most_bytes) {
    CacheContents contents = {0};
    ARRAY_SORT(entries, by_last_use);
    for (size_t i = 0; i < entries->count; i++)
        contents.bytes += entries->items[i].size;
    for (size_t i = 0; i < entries->count; i++) {
        const Entry *entry = &entries->items[i];
        bool unwanted = contents.bytes > most_bytes || most_bytes == 0;
        if (unwanted && (cache->look_only || unlink(entry->path) == 0 || errno == ENOENT)) {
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
    Strings paths = {0};
    Entries entries = {0};
    for (int shelf = 0; shelf < SHELF_COUNT; shelf++)
        list_shelf(cache, (Shelf)shelf, &paths, &entries);
    CacheContents contents = evict(cache, &entries, most_bytes);
    free(entries.items);
    strings_free(&paths);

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
