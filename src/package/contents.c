#include "package/contents.h"

#include "base/file.h"
#include "base/walk.h"

#include <string.h>
#include <sys/stat.h>

#define CORE "static_kernel/ai_core/"
#define DEBUG_FOLDER "debug_kernel/"

enum { VERSION_LARGEST = 1 << 16 };

typedef struct {
    PackageContents *contents;
    PackageFileVisitor *visit;
    void *context;
    Text bytes; // of the member in hand
} Collector;

// `inner` is a path within the package's own folder.
static PackageRole role_of(const char *inner) {
    if (string_starts_with(inner, "config/")) {
        const char *rest = strchr(inner + strlen("config/"), '/');
        if (rest && string_starts_with(rest, "/shape_info/"))
            return ROLE_DUMP;
        return rest && string_equal(rest, "/" INDEX_FILE) ? ROLE_INDEX : ROLE_OTHER;
    }
    if (!strchr(inner, '/') || string_starts_with(inner, "scripts/"))
        return ROLE_OTHER;
    if (string_ends_with(inner, ".json"))
        return ROLE_DESCRIPTION;
    return string_ends_with(inner, ".o") ? ROLE_OBJECT : ROLE_OTHER;
}

// Keeps the first part of `path` in `known`, unless that is another already.
static bool learn_part(PackageContents *contents, const char **known, const char *path,
                       const char *plural, Error *error) {
    size_t length = strcspn(path, "/");
    if (!*known)
        *known = memcpy(arena_allocate(&contents->arena, length + 1, 1), path, length);
    return (strlen(*known) == length && strncmp(*known, path, length) == 0) ||
           error_set(error, ERROR_INVALID, "the archive holds two %s, %.250s and %.*s", plural,
                     *known, (int)length, path);
}

static bool read_version(Collector *collector, const PackageMember *member, Error *error) {
    PackageContents *contents = collector->contents;
    if (!package_member_read(member, VERSION_LARGEST, &collector->bytes, error))
        return false;
    contents->version_line = arena_string(&contents->arena, string_trim(collector->bytes.bytes));
    return true;
}

static bool read_manifest(Collector *collector, const PackageMember *member, Error *error) {
    Text *bytes = &collector->bytes;
    collector->contents->has_manifest = true;
    return package_member_read(member, MANIFEST_LARGEST, bytes, error) &&
           manifest_parse(bytes->bytes, bytes->size, &collector->contents->manifest, error);
}

static bool read_index(Collector *collector, const PackageMember *member, Error *error) {
    Text *bytes = &collector->bytes;
    return package_member_read(member, INDEX_LARGEST, bytes, error) &&
           index_parse(bytes->bytes, bytes->size, &collector->contents->index, error);
}

static bool show_file(Collector *collector, const PackageMember *member, const PackageFile *file,
                      Error *error) {
    if (!collector->visit || file->role == ROLE_OTHER)
        return true;
    if (!package_member_read(member, PACKAGE_LARGEST_MEMBER, &collector->bytes, error))
        return false;
    collector->visit(collector->context, collector->contents, file, &collector->bytes);
    return true;
}

static bool read_own_file(Collector *collector, const PackageMember *member, PackageFile *file,
                          Error *error) {
    PackageContents *contents = collector->contents;
    const char *inner = strchr(file->path, '/') + 1;
    file->role = role_of(inner);
    if (!learn_part(contents, &contents->name, file->path, "packages", error))
        return false;
    if (string_equal(inner, MANIFEST_FILE))
        return read_manifest(collector, member, error);
    if (contents->is_debug && string_equal(inner, "version.info"))
        return read_version(collector, member, error);
    if (file->role == ROLE_INDEX &&
        !learn_part(contents, &contents->soc, inner + strlen("config/"), "chips", error))
        return false;
    if (file->role == ROLE_INDEX && !contents->is_debug)
        return read_index(collector, member, error);
    return show_file(collector, member, file, error);
}

static PackageFile *add_file(PackageContents *contents, const char *path, size_t size) {
    void **place = map_place(&contents->files_by_path, path, strlen(path));
    if (*place)
        return NULL;
    PackageFile file = {arena_string(&contents->arena, path), size, ROLE_STRAY};
    *place = arena_copy(&contents->arena, &file, sizeof file);
    ARRAY_PUSH(&contents->files, *place);
    return *place;
}

static bool collect(void *context, const PackageMember *member, Error *error) {
    Collector *collector = context;
    bool in_core = string_starts_with(member->path, CORE);
    const char *path = member->path + (in_core ? strlen(CORE) : 0);
    PackageFile *file = add_file(collector->contents, path, member->size);
    if (!file)
        return error_set(error, ERROR_INVALID, "the archive holds it twice");
    if (!in_core && string_starts_with(path, DEBUG_FOLDER))
        collector->contents->is_debug = true;
    else if (!in_core || string_starts_with(path, "config/"))
        return true;
    if (strchr(path, '/'))
        return read_own_file(collector, member, file, error);
    file->role = ROLE_OTHER;
    return !string_equal(path, "version.info") || read_version(collector, member, error);
}

static bool sum_up(PackageContents *contents, const char *path, Error *error) {
    for (size_t i = 0; i < contents->files.count; i++) {
        const PackageFile *file = contents->files.items[i];
        contents->totals[file->role].count++;
        contents->totals[file->role].bytes += file->size;
    }
    if (!contents->soc && contents->is_debug)
        contents->soc = contents->has_manifest ? contents->manifest.soc : "";
    return contents->soc ||
           error_set(error, ERROR_INVALID,
                     "%s: not a package of kernels: it has no " CORE "NAME/config/SOC/" INDEX_FILE,
                     path);
}

bool package_contents_visit(PackageContents *contents, const char *path, PackageFileVisitor *visit,
                            void *context, Error *error) {
    *contents = (PackageContents){0};
    Collector collector = {contents, visit, context};
    bool ok = package_read(path, &contents->wrapper, collect, &collector, error);
    text_free(&collector.bytes);
    return ok && sum_up(contents, path, error);
}

// Takes what there is at `path`, below `core`, as if it came from the archive. Frees `path`.
static bool collect_installed(Collector *collector, const char *core, char *path, Error *error) {
    char *root = path_join(core, path);
    Walk walk = {.most_files = PACKAGE_MOST_MEMBERS};
    bool ok = !file_exists(root) || walk_add(&walk, root, error);
    if (ok && walk.problems.count > 0)
        ok = error_set(error, ERROR_INVALID, "%s", walk.problems.items[0]);

    for (size_t i = 0; ok && i < walk.paths.count; i++) {
        const char *file = walk.paths.items[i];
        struct stat status;
        size_t size = stat(file, &status) == 0 ? (size_t)status.st_size : 0;
        char *member = string_format(CORE "%s%s", path, file + strlen(root));
        ok = collect(collector, &(PackageMember){member, size, .file = file}, error);
        if (!ok && !strstr(error->message, file))
            error_at(error, "%s", file);
        free(member);
    }
    walk_free(&walk);
    free(root);
    free(path);
    return ok;
}

bool package_contents_visit_installed(PackageContents *contents, const char *core, const char *name,
                                      const char *soc, PackageFileVisitor *visit, void *context,
                                      Error *error) {
    *contents = (PackageContents){0};
    Collector collector = {contents, visit, context};
    bool ok = collect_installed(&collector, core, path_join(name, MANIFEST_FILE), error);
    // A name can be installed for several chips, and has the manifest of the last.
    if (ok && contents->has_manifest)
        contents->has_manifest = string_equal(contents->manifest.soc, soc);

    ok = ok && collect_installed(&collector, core, path_join(name, soc), error) &&
         collect_installed(&collector, core, string_format("%s/config/%s", name, soc), error);
    text_free(&collector.bytes);
    return ok && sum_up(contents, name, error);
}

void package_add_installed_chips(const char *folder, Strings *socs) {
    char *config = path_join(folder, "config");
    Strings names = {0};
    Error ignored;
    folder_list(config, &names, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        char *index = string_format("%s/%s/" INDEX_FILE, config, names.items[i]);
        if (file_exists(index))
            strings_add(socs, names.items[i]);
        free(index);
    }
    strings_free(&names);
    free(config);
}

bool package_contents_read(PackageContents *contents, const char *path, Error *error) {
    return package_contents_visit(contents, path, NULL, NULL, error);
}

const PackageFile *package_contents_find(const PackageContents *contents, const char *path) {
    return map_find(&contents->files_by_path, path, strlen(path));
}

void package_contents_free(PackageContents *contents) {
    index_free(&contents->index);
    manifest_free(&contents->manifest);
    free(contents->files.items);
    map_free(&contents->files_by_path);
    arena_free(&contents->arena);
    *contents = (PackageContents){0};
}
