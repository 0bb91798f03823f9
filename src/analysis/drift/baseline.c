#include "analysis/drift/baseline.h"

#include "base/file.h"
#include "call/key.h"
#include "call/key_fields.h"
#include "driver/scan.h"
#include "formats/ini.h"
#include "formats/installed.h"
#include "package/contents.h"

#include <string.h>

// Copies the entry's strings, and takes its type from its key.
static void add_entry(Baseline *baseline, BaselineEntry entry) {
    Arena *arena = &baseline->arena;
    size_t length = key_fields(entry.key).type.size;
    entry.type = memcpy(arena_allocate(arena, length + 1, 1), entry.key, length);
    entry.key = arena_string(arena, entry.key);
    entry.platform = arena_string(arena, entry.platform);
    entry.name = arena_string(arena, entry.name);
    entry.outcome = entry.outcome ? arena_string(arena, entry.outcome) : NULL;
    ARRAY_PUSH(&baseline->entries, entry);
}

static void add_kernel(Baseline *baseline, const IndexEntry *entry, const char *soc) {
    add_entry(baseline, (BaselineEntry){.key = entry->key,
                                        .platform = entry->platform,
                                        .name = path_name(entry->path),
                                        .matching = backend_soc_matching(soc)});
}

static bool has_kernel_of(const Baseline *baseline, const char *type) {
    for (size_t i = 0; i < baseline->entries.count; i++)
        if (!baseline->entries.items[i].outcome &&
            string_equal(baseline->entries.items[i].type, type))
            return true;
    return false;
}

// Add the kernels first: a type that one package excludes can still drift from another's kernels.
static void add_manifest(Baseline *baseline, const Manifest *manifest) {
    for (size_t i = 0; i < manifest->left_out.count; i++) {
        const LeftOut *call = &manifest->left_out.items[i];
        add_entry(baseline, (BaselineEntry){.key = call->key,
                                            .platform = call->platform,
                                            .name = "",
                                            .matching = backend_soc_matching(manifest->soc),
                                            .outcome = call->outcome});
    }
    for (size_t i = 0; i < manifest->excluded_types.count; i++)
        if (!has_kernel_of(baseline, manifest->excluded_types.items[i]))
            strings_add(&baseline->excluded_types, manifest->excluded_types.items[i]);
}

static void warn_of_unusable(Baseline *baseline, const Index *index, const char *path) {
    if (index->unusable_count > 0)
        strings_format(&baseline->warnings,
                       "%s: %zu of the index's entries lack a field, and serve nothing", path,
                       index->unusable_count);
}

static bool is_wanted(const char *soc, const char *wanted) {
    return !wanted || backend_soc_serves(soc, wanted);
}

static bool load_package(Baseline *baseline, const char *wanted, Error *error) {
    PackageContents contents;
    baseline->kind = "package";
    bool ok = package_contents_read(&contents, baseline->path, error);
    if (ok && contents.is_debug)
        ok = error_set(error, ERROR_USAGE, "%s is a debug package; name a static one",
                       baseline->path);
    if (ok && contents.soc && !is_wanted(contents.soc, wanted))
        ok = error_set(error, ERROR_FAILED, "%s is for %s, and serves nothing on -v %.60s",
                       baseline->path, contents.soc, wanted);
    if (ok)
        warn_of_unusable(baseline, &contents.index, baseline->path);
    for (size_t i = 0; ok && i < contents.index.entries.count; i++)
        add_kernel(baseline, &contents.index.entries.items[i], contents.soc);
    if (ok && contents.has_manifest)
        add_manifest(baseline, &contents.manifest);
    package_contents_free(&contents);
    return ok;
}

// An entry without its file serves nothing.
static bool add_installed_index(Baseline *baseline, const char *core, const char *soc,
                                const char *path, Error *error) {
    Index index;
    bool ok = index_load(path, &index, error);
    for (size_t i = 0; ok && i < index.entries.count; i++) {
        char *object = path_join(core, index.entries.items[i].path);
        if (file_exists(object))
            add_kernel(baseline, &index.entries.items[i], soc);
        else
            strings_format(&baseline->warnings, "%s: the index names it, but it is gone", object);
        free(object);
    }
    if (ok)
        warn_of_unusable(baseline, &index, path);
    index_free(&index);
    return ok;
}

static bool add_installed_indexes(Baseline *baseline, const char *core, const char *wanted,
                                  Error *error) {
    char *config = path_join(core, "config");
    Strings socs = {0};
    size_t found = 0;
    bool ok = !folder_exists(config) || folder_list(config, &socs, error);
    for (size_t i = 0; ok && i < socs.count; i++) {
        char *path = string_format("%s/%s/" INDEX_FILE, config, socs.items[i]);
        bool taken = is_wanted(socs.items[i], wanted) && file_exists(path);
        ok = !taken || add_installed_index(baseline, core, socs.items[i], path, error);
        found += taken;
        free(path);
    }
    if (found == 0)
        strings_format(&baseline->warnings, "nothing is installed in %s%s%s", core,
                       wanted ? " for " : "", wanted ? wanted : "");
    if (found > 1 && !wanted)
        strings_format(&baseline->warnings,
                       "%s has kernels for several chips, and all count; -v picks one", core);
    strings_free(&socs);
    free(config);
    return ok;
}

// The vendor's packages have none.
static bool add_manifest_in(Baseline *baseline, const char *folder, const char *wanted,
                            Error *error) {
    char *path = path_join(folder, MANIFEST_FILE);
    Manifest manifest = {0};
    bool ours = file_exists(path);
    bool ok = !ours || manifest_load(path, &manifest, error);
    if (ours && ok && is_wanted(manifest.soc, wanted))
        add_manifest(baseline, &manifest);
    manifest_free(&manifest);
    free(path);
    return ok;
}

// A name that was installed for several chips has the earlier ones' manifests beside their indexes.
static bool add_package_manifests(Baseline *baseline, const char *folder, const char *wanted,
                                  Error *error) {
    char *config = path_join(folder, "config");
    Strings socs = {0};
    bool ok = add_manifest_in(baseline, folder, wanted, error);
    if (ok && folder_exists(config))
        ok = folder_list(config, &socs, error);
    for (size_t i = 0; ok && i < socs.count; i++) {
        char *chip = path_join(config, socs.items[i]);
        ok = add_manifest_in(baseline, chip, wanted, error);
        free(chip);
    }
    strings_free(&socs);
    free(config);
    return ok;
}

static bool add_installed_manifests(Baseline *baseline, const char *core, const char *wanted,
                                    Error *error) {
    char *list = path_join(core, "config.ini");
    Strings packages = {0};
    bool ok = true;
    ini_add_load_priority(list, &packages);
    for (size_t i = 0; ok && i < packages.count; i++) {
        char *folder = path_join(core, packages.items[i]);
        ok = add_package_manifests(baseline, folder, wanted, error);
        free(folder);
    }
    strings_free(&packages);
    free(list);
    return ok;
}

static bool load_dumps(Baseline *baseline, size_t threads, Error *error) {
    Strings roots = {0};
    Scan scan;
    Text key = {0}, platform = {0};
    Error ignored;
    baseline->kind = "dumps";
    strings_add(&roots, baseline->path);
    bool ok = scan_run(&scan, &roots, threads, error);
    for (size_t i = 0; ok && i < scan.calls.count; i++) {
        const ScanCall *source = scan.calls.items[i];
        if (scan_skip_reason(source) || !key_write(&source->call, 0, &key, &ignored))
            continue;
        text_truncate(&platform, 0);
        key_add_platform(&source->call, false, &platform);
        add_entry(baseline, (BaselineEntry){NULL, key.bytes, text_string(&platform),
                                            source->paths[0], .serves_twin = true});
    }
    for (size_t i = 0; i < scan.problems.count; i++)
        strings_add(&baseline->warnings, scan.problems.items[i]);
    if (ok && scan.file_count == 0)
        strings_format(&baseline->warnings, "%s has neither dumps nor installed packages",
                       baseline->path);
    text_free(&platform);
    text_free(&key);
    scan_free(&scan);
    strings_free(&roots);
    return ok;
}

// The `ai_core` that a folder is or holds; NULL if it is no part of an installed tree.
static char *find_core(const char *folder) {
    static const char *const signs[][2] = {{"static_kernel", INSTALLED_CORE},
                                           {"ai_core/config", "ai_core"},
                                           {"config.ini", "."},
                                           {"version.info", INSTALLED_CORE}};
    char *core = NULL;
    for (size_t i = 0; !core && i < COUNT_OF(signs); i++) {
        char *sign = path_join(folder, signs[i][0]);
        core = file_exists(sign) ? path_join(folder, signs[i][1]) : NULL;
        free(sign);
    }
    return core;
}

bool baseline_load(Baseline *baseline, const BaselineOptions *options, Error *error) {
    const char *path = options->path;
    *baseline = (Baseline){"installed tree", path};
    if (path && options->install_path)
        return error_set(error, ERROR_USAGE, "name either a baseline or --install-path, not both");
    if (path && !file_exists(path))
        return error_set(error, ERROR_USAGE,
                         "there is no %s; name a .run file, an install root or "
                         "a folder of dumps",
                         path);
    if (path && !folder_exists(path) && !string_ends_with(path, ".json"))
        return load_package(baseline, options->soc, error);
    char *core = path ? find_core(path) : installed_core(options->install_path);
    if (!core)
        return load_dumps(baseline, options->threads, error);
    baseline->path = path ? path : arena_string(&baseline->arena, core);
    bool ok = add_installed_indexes(baseline, core, options->soc, error) &&
              add_installed_manifests(baseline, core, options->soc, error);
    free(core);
    return ok;
}

void baseline_free(Baseline *baseline) {
    free(baseline->entries.items);
    strings_free(&baseline->excluded_types);
    strings_free(&baseline->warnings);
    arena_free(&baseline->arena);
}
