#include "cache/history.h"

#include <string.h>

enum { MOST_RECORDS = 100000 };

void history_open(History *history, Cache *cache, const char *subject) {
    char *name = string_format("history 2 of %s", subject);
    *history = (History){cache, digest_of(name, strlen(name))};
    free(name);
    Text *stored = &history->stored;
    cache_load(cache, SHELF_NOTES, &history->key, stored);
    for (size_t at = 0; at + sizeof(HistoryRecord) <= stored->size; at += sizeof(HistoryRecord))
        *map_place(&history->by_name, stored->bytes + at, sizeof(uint64_t)) = stored->bytes + at;
}

CompileEffort history_find(const History *history, const char *name) {
    HistoryRecord record = {map_hash(name, strlen(name))};
    const void *found = map_find(&history->by_name, &record.name, sizeof record.name);
    if (found)
        memcpy(&record, found, sizeof record);
    return record.effort;
}

void history_add(History *history, const char *name, CompileEffort effort) {
    ARRAY_PUSH(&history->added, (HistoryRecord){map_hash(name, strlen(name)), effort});
}

// Keeps the newest record of each name, in their order.
static void drop_outdated(Text *records) {
    const size_t size = sizeof(HistoryRecord);
    size_t end = records->size / size * size, kept = end;
    Map seen = {0};
    for (size_t at = end; at > 0 && seen.count < MOST_RECORDS;) {
        at -= size;
        void **place = map_place(&seen, records->bytes + at, sizeof(uint64_t));
        if (!*place)
            memmove(records->bytes + (kept -= size), records->bytes + at, size);
        *place = records;
    }
    memmove(records->bytes, records->bytes + kept, end - kept);
    text_truncate(records, end - kept);
    map_free(&seen);
}

void history_close(History *history) {
    Text *records = &history->stored;
    if (history->added.count > 0) {
        // Other builds may have added theirs since.
        cache_load(history->cache, SHELF_NOTES, &history->key, records);
        text_append(records, history->added.items, history->added.count * sizeof(HistoryRecord));
        drop_outdated(records);
        cache_store(history->cache, SHELF_NOTES, &history->key, records);
    }
    free(history->added.items);
    map_free(&history->by_name);
    text_free(records);
}
