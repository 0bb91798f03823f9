#include "cache/local.h"

#include "backend/choose.h"
#include "backend/toolchain.h"
#include "base/file.h"
#include "base/json_writer.h"
#include "base/log.h"
#include "base/units.h"
#include "cache/explain.h"
#include "cli/commands/commands.h"
#include "cli/table.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const char *folder;
    uint64_t most_bytes;
    CacheContents contents;
    CacheCounters counters;
    bool dry_run;
    size_t would_evict; // but for the dry run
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
    if (summary->most_bytes == CACHE_NO_CAP)
        json_write_string(&writer, "limit_bytes", NULL);
    else
        json_write_unsigned(&writer, "limit_bytes", summary->most_bytes);
    json_write_unsigned(&writer, "kernels", summary->contents.entries[SHELF_KERNELS]);
    json_write_unsigned(&writer, "tuning_results", summary->contents.entries[SHELF_TUNING]);
    json_write_unsigned(&writer, "hits", summary->counters.hits);
    json_write_unsigned(&writer, "misses", summary->counters.misses);
    json_write_double(&writer, "hit_rate", hit_rate(&summary->counters));
    json_write_unsigned(&writer, "evicted", summary->contents.evicted);
    if (summary->dry_run)
        json_write_unsigned(&writer, "would_evict", summary->would_evict);
    json_close_object(&writer);
    command_print(&text);
}

static void print_table(const Summary *summary) {
    const CacheCounters *counters = &summary->counters;
    Table table = table_start("ll", NULL);
    table_fact(&table, "folder", "%s", summary->folder);
    table_fact(&table, "size", "%s of %s", units_size(summary->contents.bytes).text,
               summary->most_bytes == CACHE_NO_CAP ? "an unknown cap"
                                                   : units_size(summary->most_bytes).text);
    table_fact(&table, "kernels", "%zu", summary->contents.entries[SHELF_KERNELS]);
    table_fact(&table, "tuning results", "%zu", summary->contents.entries[SHELF_TUNING]);
    table_fact(&table, "hit rate", "%.1f%% (%" PRIu64 " hits, %" PRIu64 " misses)",
               100 * hit_rate(counters), counters->hits, counters->misses);
    if (summary->contents.evicted > 0)
        table_fact(&table, "just evicted", "%zu", summary->contents.evicted);
    if (summary->dry_run)
        table_fact(&table, "would evict", "%zu", summary->would_evict);
    table_print(&table, stdout);
}

// The bytes that may stay.
static uint64_t allowance(const Cache *cache, const Options *options) {
    if (options->clear)
        return 0;
    return options->trim ? cache->most_bytes : UINT64_MAX;
}

static Summary shrink(Cache *cache, const Options *options) {
    Summary summary = {
        .folder = cache->folder, .most_bytes = cache->most_bytes, .dry_run = options->dry_run};
    summary.contents =
        options->clear ? cache_clear(cache) : cache_trim(cache, allowance(cache, options));
    if (options->dry_run) {
        summary.would_evict = summary.contents.evicted;
        summary.contents = cache_trim(cache, UINT64_MAX);
    }
    summary.counters = cache_counters(cache);
    return summary;
}

static void print_key_json(Strings *lines, const char *whole) {
    Text text = {0};
    JsonWriter writer = {&text};
    json_open_object(&writer, NULL);
    json_write_string(&writer, "fingerprint", whole);
    json_open_object(&writer, "parts");
    for (size_t i = 0; i < lines->count; i++) {
        char *space = strrchr(lines->items[i], ' ');
        *space = '\0';
        json_write_string(&writer, lines->items[i], space + 1);
    }
    json_close_object(&writer);
    json_close_object(&writer);
    command_print(&text);
}

// Columns that are padded to the longest name would make every line differ.
static void print_key_lines(Strings *lines, const char *whole) {
    for (size_t i = 0; i < lines->count; i++)
        puts(lines->items[i]);
    printf("fingerprint %s\n", whole);
}

static int explain(const Options *options) {
    Error error;
    BackendOptions wanted = {.soc_version = options->soc_version,
                             .mode = (CompileMode)options->mode,
                             .variables = {&options->key_env, &options->ignore_env}};
    Backend *backend = backend_open(&wanted, &error);
    if (!backend)
        return command_fail(&error);

    Cache cache;
    char *folder = options_cache_folder(options);
    cache_open(&cache, folder, CACHE_NO_CAP, true);
    Fingerprint fingerprint = fingerprint_start(&cache);
    toolchain_list(backend, &fingerprint);

    Strings lines = {0};
    explain_parts(&fingerprint, &lines);
    Digest whole = fingerprint_finish(&fingerprint);
    (options->json ? print_key_json : print_key_lines)(&lines, digest_hex(&whole).text);

    strings_free(&lines);
    cache_close_untrimmed(&cache);
    free(folder);
    backend_close(backend);
    return EXIT_DONE;
}

static const char *usage_fault(const Options *options) {
    if (!options->explain)
        return options->soc_version || options->mode ? "-v and -m go with --explain" : NULL;
    if (options->trim || options->clear)
        return "--explain changes nothing; drop --trim and --clear";
    return options->soc_version ? NULL : "--explain needs the chip, as in -v Ascend910B3";
}

int command_cache(const Options *options) {
    if (usage_fault(options)) {
        log_error("%s", usage_fault(options));
        return EXIT_USAGE;
    }
    if (options->explain)
        return explain(options);

    char *folder = options_cache_folder(options);
    if (!folder) {
        log_error("there is no home for a cache; name one with --cache-dir DIR");
        return EXIT_USAGE;
    }

    // Without --trim or --clear a named cap is stored, but nothing is evicted.
    Cache cache;
    bool shrinks = (options->clear || options->trim) && folder_exists(folder);
    bool changes = !options->dry_run && (shrinks || options->cache_size != CACHE_NO_CAP);
    cache_open(&cache, folder, options->cache_size, !changes);
    Summary summary = shrink(&cache, options);
    (options->json ? print_json : print_table)(&summary);

    bool failed = changes && summary.contents.bytes > allowance(&cache, options);
    if (failed)
        log_error("%s: some entries could not be removed; check its permissions", folder);
    if (options->trim && !options->clear)
        cache_close(&cache);
    else
        cache_close_untrimmed(&cache);
    free(folder);
    return failed ? EXIT_FAILED : EXIT_DONE;
}
