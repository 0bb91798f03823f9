#include "cache/local.h"

#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "base/units.h"
#include "cache/cap.h"
#include "cache/state.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENTRY_LARGEST (UINT64_C(3) << 30)

const char *const shelf_names[SHELF_COUNT] = {"kernels", "tuning", "notes"};

typedef struct {
    char magic[8];
    Digest checksum;
} EntryHeader;

char *cache_default_folder(void) {
    const char *base = environment_value("XDG_CACHE_HOME"), *home = environment_value("HOME");
    if (base && base[0] == '/')
        return path_join(base, "op_compiler");
    return home ? path_join(home, ".cache/op_compiler") : NULL;
}

void cache_open(Cache *cache, const char *folder, uint64_t most_bytes, bool look_only) {
    *cache = (Cache){.most_bytes = most_bytes,
                     .look_only = look_only,
                     .state = -1,
                     .state_mutex = PTHREAD_MUTEX_INITIALIZER};
    if (!folder)
        return;
    cache->folder = string_copy(folder);
    cache->root = path_join(folder, "v1");
    char *drafts = path_join(cache->root, "drafts"), *state = path_join(cache->root, "state");
    Error ignored;
    if (!look_only && folder_create(drafts, &ignored)) {
        draft_clear_abandoned(drafts);
        draft_clear_abandoned(cache->root);
        cache->state = open(state, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    }
    free(state);
    free(drafts);
    cache_cap_settle(cache, most_bytes);
}

void cache_close(Cache *cache) {
    if (cache->root && cache->state >= 0) {
        cache_cap_enforce(cache);
        if (cache->stored_bytes > cache->most_bytes)
            log_warning(
                "this run alone made %s of cache entries, beyond --cache-size, so some will "
                "be made again",
                units_size(cache->stored_bytes).text);
    }
    cache_close_untrimmed(cache);
}

void cache_close_untrimmed(Cache *cache) {
    if (cache->root && cache->state >= 0)
        close(cache->state);
    free(cache->folder);
    free(cache->root);
    cache->folder = cache->root = NULL;
}

static char *entry_path(const Cache *cache, Shelf shelf, const Digest *key) {
    DigestHex hex = digest_hex(key);
    return string_format("%s/%s/%.2s/%s", cache->root, shelf_names[shelf], hex.text, hex.text + 2);
}

// The key is in the checksum, so that an entry under another's name is damage too.
static EntryHeader entry_header(const Digest *key, const char *value, size_t size) {
    Hasher hasher = hasher_start();
    hasher_add(&hasher, key, sizeof *key);
    hasher_add(&hasher, value, size);
    return (EntryHeader){{'o', 'p', 'c', 'a', 'c', 'h', 'e', '1'}, hasher_finish(&hasher)};
}

static bool strip_header(const Digest *key, Text *entry) {
    if (entry->size < sizeof(EntryHeader) || !string_starts_with(entry->bytes, "opcache1"))
        return false;
    size_t size = entry->size - sizeof(EntryHeader);
    EntryHeader expected = entry_header(key, entry->bytes + sizeof expected, size);
    if (memcmp(entry->bytes, &expected, sizeof expected) != 0)
        return false;
    memmove(entry->bytes, entry->bytes + sizeof expected, size);
    text_truncate(entry, size);
    return true;
}

bool cache_load_verbatim(Cache *cache, Shelf shelf, const Digest *key, Text *bytes) {
    if (!cache->root)
        return false;
    char *path = entry_path(cache, shelf, key);
    Error ignored;
    bool found = file_read(path, ENTRY_LARGEST, bytes, &ignored);
    if (found && !cache->look_only)
        utimensat(AT_FDCWD, path, NULL, 0);
    free(path);
    return found;
}

bool cache_load(Cache *cache, Shelf shelf, const Digest *key, Text *value) {
    bool hit = cache_load_verbatim(cache, shelf, key, value) && strip_header(key, value);
    if (!hit)
        text_truncate(value, 0);
    return hit;
}

// `header` may be NULL.
static bool write_entry(const Cache *cache, const char *path, const EntryHeader *header,
                        const char *bytes, size_t size, Error *error) {
    char *drafts = path_join(cache->root, "drafts"), *folder = path_parent(path);
    Draft draft;
    bool opened = (folder_exists(folder) || folder_create(folder, error)) &&
                  (folder_exists(drafts) || folder_create(drafts, error)) &&
                  draft_open_in(&draft, drafts, path, 0666, error);
    free(folder);
    free(drafts);
    if (!opened)
        return false;
    if ((!header || file_write_all(draft.descriptor, header, sizeof *header)) &&
        file_write_all(draft.descriptor, bytes, size))
        return draft_publish(&draft, error);
    error_system(error, "cannot write %s", path);
    draft_discard(&draft);
    return false;
}

static void store(Cache *cache, Shelf shelf, const Digest *key, const EntryHeader *header,
                  const char *bytes, size_t size) {
    if (!cache->root || cache->look_only)
        return;
    char *path = entry_path(cache, shelf, key);
    Error error;
    if (write_entry(cache, path, header, bytes, size, &error))
        cache_state_grow(cache, (header ? sizeof *header : 0) + size);
    else if (!atomic_exchange(&cache->store_failed, true))
        log_warning("the cache cannot take new entries, so they will be made again: %s",
                    error.message);
    free(path);
}

void cache_store(Cache *cache, Shelf shelf, const Digest *key, const Text *value) {
    EntryHeader header = entry_header(key, text_string(value), value->size);
    store(cache, shelf, key, &header, value->bytes, value->size);
}

void cache_store_verbatim(Cache *cache, Shelf shelf, const Digest *key, const char *bytes,
                          size_t size) {
    store(cache, shelf, key, NULL, bytes, size);
}
