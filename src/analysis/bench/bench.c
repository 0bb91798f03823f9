#include "analysis/bench/bench.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "call/key.h"
#include "formats/dump/dump.h"
#include "formats/profile/basic_info.h"
#include "jobs/resources.h"
#include "jobs/scratch.h"
#include "ops/describe.h"
#include "ops/lowering.h"
#include "package/contents.h"
#include "timing/race.h"

#include <string.h>

// A kernel that would take longer at the roofline is timed on a sample of its blocks.
#define LONGEST_SAMPLE 0.1
#define TIMEOUT 300.0

enum { ROUNDS = 7 };

typedef struct {
    Bench *bench;
    const char *package;
    PackageContents contents;
    const Target *level;
    Scratch scratch;
    ARRAY(Call) calls;
    Map calls_by_key;
    Map objects; // the path of each in the scratch folder, by its path in the package
    bool failed;
    Error *error;
} Session;

static void keep_file(void *context, const PackageContents *contents, const PackageFile *file,
                      const Text *bytes) {
    Session *session = context;
    Call call;
    Error ignored;
    (void)contents;
    if (file->role == ROLE_DUMP &&
        dump_parse(text_string(bytes), bytes->size, &call, NULL, &ignored))
        ARRAY_PUSH(&session->calls, call);
    if (file->role != ROLE_OBJECT || session->failed)
        return;
    char *path = string_format("%s/%zu.so", session->scratch.path, session->objects.count);
    *map_place(&session->objects, file->path, strlen(file->path)) =
        arena_string(&session->bench->arena, path);
    session->failed = !file_write(path, bytes->bytes, bytes->size, session->error);
    free(path);
}

static bool check_level(Session *session) {
    const PackageContents *contents = &session->contents;
    session->level = contents->soc && !contents->is_debug ? target_find(contents->soc) : NULL;
    if (!session->level)
        return error_set(session->error, ERROR_USAGE,
                         "%s holds Ascend kernels, which only a device can run; use `msprof op`",
                         session->package);
    return target_runs_here(session->level) ||
           error_set(session->error, ERROR_USAGE, "%s is for %s, which this machine cannot run",
                     session->package, session->level->name);
}

static void index_calls(Session *session) {
    Text key = {0};
    Error ignored;
    for (size_t i = 0; i < 2 * session->calls.count; i++) {
        Call twin = session->calls.items[i / 2];
        twin.deterministic = i % 2;
        if (key_write(&twin, 0, &key, &ignored))
            *map_place(&session->calls_by_key, key.bytes, key.size) = &session->calls.items[i / 2];
    }
    text_free(&key);
}

static uint64_t spare_memory(void) {
    Resources resources = resources_read("");
    return MIN(resources.free_memory, resources.cgroup_memory) / 4 * 3;
}

static bool time_kernel(const Bench *bench, const Call *call, Racer *racer, BenchResult *result,
                        Error *error) {
    double least = roofline_seconds(&bench->roofline, result->operations, result->bytes);
    Workload workload;
    bool ok = workload_make(&workload, call, error);
    if (ok)
        ok = race_run(&(Race){.workload = &workload,
                              .share = MIN(1, LONGEST_SAMPLE / MAX(least, 1e-9)),
                              .rounds = ROUNDS,
                              .deadline = clock_seconds() + TIMEOUT,
                              .most_memory = spare_memory()},
                      racer, 1, error);
    workload_free(&workload);
    if (!ok)
        return false;
    if (!racer->timed)
        return error_set(error, ERROR_FAILED, "it did not finish in time");

    result->seconds = quantile(racer->seconds, ROUNDS, 0.5);
    result->roofline_share = least / result->seconds;
    return true;
}

static bool measure(Session *session, const IndexEntry *entry, BenchResult *result, Error *error) {
    const Call *call = map_find(&session->calls_by_key, entry->key, strlen(entry->key));
    const Integers *workspace = &entry->launch.workspace;
    Racer racer = {map_find(&session->objects, entry->path, strlen(entry->path)),
                   entry->launch.symbol, MAX(entry->launch.block_count, 1),
                   workspace->count ? (uint32_t)workspace->items[0] : 0};
    if (!call || !racer.path)
        return error_set(error, ERROR_INVALID, "the package lacks its %s", call ? "file" : "dump");
    Lowering lowering;
    Text described = {0};
    operator_describe(call, &described);
    bool ok = lowering_run(&lowering, call, session->level, NULL, error);
    result->call = arena_string(&session->bench->arena, described.bytes);
    result->operations = lowering.operations;
    result->bytes = call_byte_count(call, lowering.operations == 0);
    lowering_free(&lowering);
    text_free(&described);
    return ok && time_kernel(session->bench, call, &racer, result, error);
}

static void add_served(const Session *session, const IndexEntry *entry, BenchResult *result) {
    const Call *call = map_find(&session->calls_by_key, entry->key, strlen(entry->key));
    if (call)
        basic_info_add_call(&result->served, call);
}

static int slowest_first(const void *left, const void *right) {
    const BenchResult *a = left, *b = right;
    return a->seconds != b->seconds ? (a->seconds < b->seconds) - (a->seconds > b->seconds)
                                    : strcmp(a->name, b->name);
}

static void measure_all(Session *session) {
    Bench *bench = session->bench;
    const Index *index = &session->contents.index;
    Map seen = {0};
    Progress progress;
    progress_start(&progress, "timed", session->objects.count);
    for (size_t i = 0; i < index->entries.count && !interrupt_pending(); i++) {
        const IndexEntry *entry = &index->entries.items[i];
        void **place = map_place(&seen, entry->path, strlen(entry->path));
        if (*place) {
            add_served(session, entry, &bench->results.items[*(size_t *)*place]);
            continue;
        }
        *place = arena_copy(&bench->arena, &bench->results.count, sizeof(size_t));

        BenchResult result = {.name = arena_string(&bench->arena, entry->launch.symbol),
                              .type = arena_string(&bench->arena, entry->type),
                              .call = "",
                              .block_count = entry->launch.block_count};
        Error error;
        if (!measure(session, entry, &result, &error))
            result.problem = arena_string(&bench->arena, error.message);
        add_served(session, entry, &result);
        ARRAY_PUSH(&bench->results, result);
        if (progress.done < progress.total)
            progress_step(&progress);
    }
    progress_finish(&progress);
    map_free(&seen);
    ARRAY_SORT(&bench->results, slowest_first);
}

bool bench_run(Bench *bench, const char *package, Error *error) {
    *bench = (Bench){0};
    Session session = {bench, package, .error = error};
    bool ok = scratch_open(&session.scratch, error) &&
              package_contents_visit(&session.contents, package, keep_file, &session, error) &&
              !session.failed && check_level(&session);
    if (ok) {
        bench->level = session.level->name;
        bench->roofline = roofline_measure(session.level);
        index_calls(&session);
        measure_all(&session);
    }
    for (size_t i = 0; i < session.calls.count; i++)
        call_free(&session.calls.items[i]);
    free(session.calls.items);
    map_free(&session.calls_by_key);
    map_free(&session.objects);
    package_contents_free(&session.contents);
    scratch_close(&session.scratch);
    return ok && interrupt_check(error);
}

void bench_free(Bench *bench) {
    for (size_t i = 0; i < bench->results.count; i++)
        strings_free(&bench->results.items[i].served);
    free(bench->results.items);
    arena_free(&bench->arena);
}
