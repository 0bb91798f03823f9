// Chooses the files of a folder. A capture lists its kernels several times over, so only its most
// detailed kind of file counts; slices, devices and ranks add up.
#include "formats/profile/profile.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "base/walk.h"
#include "formats/profile/database.h"
#include "formats/profile/readers.h"
#include "formats/profile/steps.h"

#include <string.h>
#include <strings.h>

enum { MOST_FILES = 1000000 };

// The best first.
typedef enum {
    KIND_DETAILS,
    KIND_TORCH_DATABASE,
    KIND_SUMMARY,
    KIND_MSPROF_DATABASE,
    KIND_STATISTIC,
    KIND_JOB,
    KIND_BASIC,
    KIND_STEPS,
    KIND_NONE,
} Kind;

typedef struct {
    const char *path;
    Kind kind;
    char *capture; // the folder that it belongs to, ending in `/`
} Source;

typedef ARRAY(Source) Sources;

static Kind kind_of(const char *name) {
    static const char *const prefixes[KIND_NONE] = {[KIND_DETAILS] = "kernel_details",
                                                    [KIND_SUMMARY] = "op_summary",
                                                    [KIND_STATISTIC] = "op_statistic",
                                                    [KIND_BASIC] = "OpBasicInfo"};
    const char *extension = strrchr(name, '.');
    if (profile_is_job_log(name))
        return KIND_JOB;
    if (profile_is_steps_name(name))
        return KIND_STEPS;
    if (string_starts_with(name, "ascend_pytorch_profiler") && string_ends_with(name, ".db"))
        return KIND_TORCH_DATABASE;
    if (string_starts_with(name, "msprof") && string_ends_with(name, ".db"))
        return KIND_MSPROF_DATABASE;
    if (!extension || (strcasecmp(extension, ".csv") != 0 && strcasecmp(extension, ".tsv") != 0 &&
                       strcasecmp(extension, ".txt") != 0))
        return KIND_NONE;
    Kind kind = 0;
    while (kind < KIND_NONE &&
           !(prefixes[kind] && strncasecmp(name, prefixes[kind], strlen(prefixes[kind])) == 0))
        kind++;
    return kind;
}

static bool is_wanted(const char *name) {
    return kind_of(name) != KIND_NONE;
}

static char *capture_of(const char *path) {
    static const char *const inner[] = {"/ASCEND_PROFILER_OUTPUT/", "/mindstudio_profiler_output/",
                                        "/summary/", "/data/"};
    char *absolute = path_absolute(path);
    char *folder = string_format("%.*s", (int)(path_name(absolute) - absolute), absolute);
    free(absolute);
    for (size_t i = 0; i < COUNT_OF(inner); i++)
        if (string_ends_with(folder, inner[i]))
            folder[strlen(folder) - strlen(inner[i]) + 1] = '\0';
    return folder;
}

// Each export of a capture writes the same bytes again, under a new time.
static bool is_second_export(const Source *first, const Source *second) {
    const char *extension = first->kind == KIND_MSPROF_DATABASE ? ".db" : ".csv";
    size_t stamp = strlen("YYYYMMDDhhmmss") + strlen(extension);
    size_t size = strlen(first->path);
    Digest digests[2];
    Error ignored;
    return size == strlen(second->path) && strlen(path_name(first->path)) > stamp &&
           strspn(first->path + size - stamp, "0123456789") == stamp - strlen(extension) &&
           strncmp(first->path, second->path, size - stamp) == 0 &&
           digest_of_file(first->path, &digests[0], &ignored) &&
           digest_of_file(second->path, &digests[1], &ignored) &&
           digest_compare(&digests[0], &digests[1]) == 0;
}

// Whether the folder is msprof's own, which holds one capture however often it was exported.
static bool is_msprof_folder(const char *capture) {
    char *real_path = realpath(capture, NULL);
    bool found = real_path && string_starts_with(path_name(real_path), "PROF_");
    free(real_path);
    return found;
}

static bool covers(const Source *counted, const Source *source) {
    // The database is of all devices, whose own files lie below it in older trees.
    if (source->kind == KIND_MSPROF_DATABASE &&
        string_starts_with(counted->capture, source->capture) && is_msprof_folder(source->capture))
        return true;
    if (!string_starts_with(source->capture, counted->capture))
        return false;
    const char *below = source->capture + strlen(counted->capture);
    if (!*below)
        return counted->kind < source->kind || is_second_export(counted, source);
    if (string_starts_with(below, "PROF_"))
        return counted->kind == KIND_DETAILS || counted->kind == KIND_TORCH_DATABASE;
    return string_starts_with(below, "device_") && counted->kind != KIND_JOB;
}

static bool read_source(Profile *profile, const Source *source, Error *error) {
    switch (source->kind) {
    case KIND_JOB: return profile_add_job(profile, source->path, error);
    case KIND_STEPS: return profile_add_steps(profile, source->path, error);
    case KIND_TORCH_DATABASE:
    case KIND_MSPROF_DATABASE: return profile_add_database(profile, source->path, error);
    default: break;
    }
    if (profile_is_database(source->path))
        return profile_add_database(profile, source->path, error);
    return profile_add_csv(profile, source->path, error);
}

// A file that gives nothing covers nothing, so the next best stands in for it.
static void add_source(Profile *profile, Source source, Sources *counted) {
    for (size_t i = 0; source.kind != KIND_BASIC && i < counted->count; i++) {
        if (covers(&counted->items[i], &source)) {
            free(source.capture);
            return;
        }
    }
    uint64_t calls = profile->calls;
    Error error;
    if (!read_source(profile, &source, &error))
        strings_add(&profile->problems, error.message);
    if (profile->calls > calls) {
        strings_add(&profile->files, source.path);
        ARRAY_PUSH(counted, source);
    } else {
        free(source.capture);
    }
}

static void add_files(Profile *profile, const Walk *walk) {
    Sources counted = {0};
    for (Kind kind = 0; kind <= KIND_NONE; kind++) {
        // The time of a step includes that of its kernels.
        if (kind == KIND_STEPS && profile->calls > 0)
            continue;
        for (size_t i = 0; i < walk->paths.count; i++) {
            const char *path = walk->paths.items[i];
            if (kind_of(path_name(path)) == kind)
                add_source(profile, (Source){path, kind, capture_of(path)}, &counted);
        }
    }
    for (size_t i = 0; i < counted.count; i++)
        free(counted.items[i].capture);
    free(counted.items);
}

static int most_time_first(const void *left, const void *right) {
    const Signature *a = *(Signature *const *)left, *b = *(Signature *const *)right;
    if (a->microseconds != b->microseconds)
        return a->microseconds > b->microseconds ? -1 : 1;
    return strcmp(a->text, b->text);
}

// A JOB* graph also describes operators that never ran.
void profile_rank(Profile *profile) {
    size_t kept = 0;
    profile->microseconds = profile->communication_microseconds = 0;
    for (size_t i = 0; i < profile->signatures.count; i++) {
        Signature *signature = profile->signatures.items[i];
        if (signature->calls == 0) {
            timings_free(&signature->timings);
            continue;
        }
        profile->signatures.items[kept++] = signature;
        profile->microseconds += signature->microseconds;
        if (signature->is_communication)
            profile->communication_microseconds += signature->microseconds;
    }
    profile->signatures.count = kept;
    ARRAY_SORT(&profile->signatures, most_time_first);
}

bool profile_read(Profile *profile, const char *path, Error *error) {
    *profile = (Profile){0};
    Walk walk = {is_wanted, .most_files = MOST_FILES};
    bool ok = walk_add(&walk, path, error);
    for (size_t i = 0; i < walk.problems.count; i++)
        strings_add(&profile->problems, walk.problems.items[i]);
    if (ok && walk.paths.count == 0)
        ok = error_set(error, ERROR_FAILED,
                       "%s holds no kernel_details, op_summary, op_statistic or OpBasicInfo CSV, "
                       "no step_trace, no ascend_pytorch_profiler or msprof database, "
                       "and no hwts.log.data of a JOB folder; a raw capture needs "
                       "`msprof --export=on` first",
                       path);
    if (ok)
        add_files(profile, &walk);
    walk_free(&walk);
    profile_rank(profile);
    return ok && interrupt_check(error) &&
           (profile->calls > 0 || error_set(error, ERROR_FAILED, "%s has no timed kernel", path));
}

void profile_free(Profile *profile) {
    for (size_t i = 0; i < profile->signatures.count; i++)
        timings_free(&profile->signatures.items[i]->timings);
    free(profile->signatures.items);
    strings_free(&profile->files);
    strings_free(&profile->problems);
    strings_free(&profile->notes);
    map_free(&profile->by_text);
    arena_free(&profile->arena);
}
