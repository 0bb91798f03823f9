#include "cli/options/report_paths.h"

#include "base/file.h"
#include "base/walk.h"
#include "driver/report.h"
#include "package/signature.h"

#include <limits.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

// By name, since the package may not exist yet. A report is written through links.
static bool leads_to_package(const char *path, int links_left) {
    if (string_ends_with(path, ".run") || string_ends_with(path, ".run" SIGNATURE_SUFFIX))
        return true;
    char target[PATH_MAX] = {0};
    if (links_left == 0 || readlink(path, target, sizeof target - 1) < 0)
        return false;

    char *folder = path_parent(path);
    char *next = path_join(target[0] == '/' ? "" : folder, target);
    bool leads = leads_to_package(next, links_left - 1);
    free(next);
    free(folder);
    return leads;
}

static bool is_installed(const char *path) {
    char *real = realpath(path, NULL);
    bool installed = real && strstr(real, "/static_kernel/ai_core/");
    free(real);
    return installed;
}

// One that was written among the dumps is listed with them, and may still be replaced.
static bool is_earlier_report(const char *path) {
    char start[64] = {0};
    Error ignored;
    int descriptor = file_open_regular(path, NULL, &ignored);
    if (descriptor < 0)
        return false;
    file_read_some(descriptor, start, sizeof start - 1);
    close(descriptor);
    return string_starts_with(start + strspn(start, "{ \n"), "\"format_version\"");
}

// Dumps and captures are all that is read from a folder.
static bool is_input_name(const char *name) {
    const char *suffix = strrchr(name, '.');
    return suffix && (strcasecmp(suffix, ".json") == 0 || strcasecmp(suffix, ".csv") == 0);
}

static bool is_input(const struct stat *file, const Options *options) {
    const char *singles[] = {options->profile, options->signing_key, options->debug_config};
    Walk walk = {is_input_name, .most_files = SIZE_MAX};
    Error ignored;
    for (size_t i = 0; i < COUNT_OF(singles); i++)
        if (singles[i])
            walk_add(&walk, singles[i], &ignored);
    for (size_t i = 0; i < options->dump_folders.count; i++)
        walk_add(&walk, options->dump_folders.items[i], &ignored);
    for (size_t i = 0; i < options->operands.count; i++)
        walk_add(&walk, options->operands.items[i], &ignored);

    bool found = false;
    struct stat input;
    for (size_t i = 0; !found && i < walk.paths.count; i++)
        if (stat(walk.paths.items[i], &input) == 0)
            found = input.st_dev == file->st_dev && input.st_ino == file->st_ino;
    walk_free(&walk);
    return found;
}

// What a report at `path` would destroy, or NULL.
static const char *find_victim(const char *path, const Options *options) {
    if (leads_to_package(path, MOST_LINKS))
        return "a package or its signature";
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return NULL;
    if (is_installed(path))
        return "an installed file";
    if (!is_earlier_report(path) && is_input(&status, options))
        return "one of the inputs";
    return NULL;
}

static bool check_path(const char *path, const Options *options, Error *error) {
    const char *victim = find_victim(path, options);
    if (victim)
        return error_set(error, ERROR_USAGE, "--report: %s names %s; choose another file", path,
                         victim);
    return true;
}

bool report_paths_check(const Options *options, Error *error) {
    for (size_t i = 0; i < options->reports.count; i++)
        if (!check_path(options->reports.items[i], options, error))
            return false;
    return !options->report || check_path(options->report, options, error);
}

static void withdraw(const char *path, const Options *options) {
    Error ignored;
    if (!find_victim(path, options))
        report_withdraw(path, &ignored);
}

void report_paths_withdraw(const Options *options) {
    for (size_t i = 0; i < options->reports.count; i++)
        withdraw(options->reports.items[i], options);
    if (options->report && !options->count && !options->debug_config)
        withdraw(options->report, options);
}
