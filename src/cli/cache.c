#include "jobs/cache.h"

#include "base/file.h"
#include "base/json_writer.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/table.h"

#include <inttypes.h>

typedef struct {
    const char *folder;
    uint64_t most_bytes;
    CacheContents contents;
    CacheCounters counters;
} Summary;

static double hit_rate(const CacheCounters *counters) {
    double uses = (double)counters->hits + (double)counters->misses;
    return uses > 0 ? (double)counters->hits / uses : 0;
}

static void print_json(const Summary *summary) {
    Text text = {0};
    JsonWriter writer = {&text};
    json_open_object(&writer, NULL);
    json_write_string(&writer, "folder", summary->folder);
    json_write_unsigned(&writer, "size_bytes", summary->contents.bytes);
    json_write_unsigned(&writer, "limit_bytes", summary->most_bytes);
    json_write_unsigned(&writer, "kernels", summary->contents.entries[SHELF_KERNELS]);
    json_write_unsigned(&writer, "tuning_results", summary->contents.entries[SHELF_TUNING]);
    json_write_unsigned(&writer, "hits", summary->counters.hits);
    json_write_unsigned(&writer, "misses", summary->counters.misses);
    json_write_double(&writer, "hit_rate", hit_rate(&summary->counters));
    json_write_unsigned(&writer, "evicted", summary->contents.evicted);
    json_close_object(&writer);
    command_print(&text);
}

static void print_table(const Summary *summary) {
    const CacheCounters *counters = &summary->counters;
    Table table = table_start("ll", NULL);
    table_fact(&table, "folder", "%s", summary->folder);
    table_fact(&table, "size", "%s of %s", units_size(summary->contents.bytes).text,
               units_size(summary->most_bytes).text);
    table_fact(&table, "kernels", "%zu", summary->contents.entries[SHELF_KERNELS]);
    table_fact(&table, "tuning results", "%zu", summary->contents.entries[SHELF_TUNING]);
    table_fact(&table, "hit rate", "%.1f%% (%" PRIu64 " hits, %" PRIu64 " misses)",
               100 * hit_rate(counters), counters->hits, counters->misses);
    if (summary->contents.evicted > 0)
        table_fact(&table, "just evicted", "%zu", summary->contents.evicted);
    table_print(&table, stdout);
}

int command_cache(const Options *options) {
    char *folder = options_cache_folder(options);
    if (!folder) {
        log_error("there is no home for a cache; name one with --cache-dir DIR");
        return EXIT_USAGE;
    }
    uint64_t kept = options->clear ? 0 : options->trim ? options->cache_size : UINT64_MAX;
    Cache cache;
    cache_open(&cache, folder, UINT64_MAX, kept == UINT64_MAX || !folder_exists(folder));
    Summary summary = {folder, options->cache_size,
                       options->clear ? cache_clear(&cache) : cache_trim(&cache, kept)};
    summary.counters = cache_counters(&cache);
    (options->json ? print_json : print_table)(&summary);
    if (summary.contents.bytes > kept)
        log_error("%s: some entries could not be removed; check its permissions", folder);
    cache_close(&cache);
    free(folder);
    return summary.contents.bytes > kept ? EXIT_FAILED : EXIT_DONE;
}
