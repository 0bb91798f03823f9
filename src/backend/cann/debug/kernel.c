#include "backend/cann/debug/kernel.h"

#include "backend/cann/opc.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/walk.h"

#include <string.h>

enum { MOST_BUILT_IN_FILES = 5000000 };

// Returns whether `base` has static packages, and if so takes them.
static bool take_base(Installation *installation, const char *base, char **index_path) {
    free(installation->core);
    free(*index_path);
    installation->core = path_join(base, "static_kernel/ai_core");
    *index_path =
        string_format("%s/config/%s/" INDEX_FILE, installation->core, installation->toolkit->soc);
    return file_exists(*index_path);
}

bool installation_open(Installation *installation, const Toolkit *toolkit, Error *error) {
    *installation = (Installation){toolkit};
    installation->built_in = path_join(toolkit->opp, "built-in/op_impl/ai_core/tbe/kernel");
    // The runtime prefers opp_latest.
    const char *home = environment_value("ASCEND_HOME_PATH");
    char *latest = path_join(home ? home : toolkit->root, "opp_latest"), *index_path = NULL;
    bool indexed = take_base(installation, latest, &index_path) ||
                   take_base(installation, toolkit->opp, &index_path);
    bool ok = !indexed || index_load(index_path, &installation->index, error);
    free(index_path);
    free(latest);
    return ok;
}

void installation_free(Installation *installation) {
    free(installation->core);
    free(installation->built_in);
    index_free(&installation->index);
}

// The length of the path without the suffix of a kernel's file.
static int stem_length(const char *path) {
    const char *suffix = string_ends_with(path, ".json") ? ".json"
                         : string_ends_with(path, ".o")  ? ".o"
                                                         : "";
    return (int)(strlen(path) - strlen(suffix));
}

static bool has_stem(const char *path, const char *stem) {
    const char *file = path_name(path);
    return (size_t)stem_length(file) == strlen(stem) && string_starts_with(file, stem);
}

bool installed_kernel_owns(const InstalledKernel *kernel, const char *path) {
    return has_stem(path, kernel->name) && strlen(path_name(path)) > strlen(kernel->name);
}

static const char *support_string(const InstalledKernel *kernel, const char *member) {
    const char *value = json_string_member(json_member(kernel->description, "supportInfo"), member);
    return value ? value : "";
}

static bool check_attributes(const InstalledKernel *kernel, const char *path, Error *error) {
    const cJSON *attributes = json_member(json_member(kernel->description, "supportInfo"), "attrs");
    const cJSON *attribute;
    cJSON_ArrayForEach (attribute, attributes) {
        const char *name = json_string_member(attribute, "name");
        if (cJSON_IsObject(attribute) && (!name || !*name))
            return error_set(error, ERROR_INVALID, "%s: an attribute " OPC_NAMELESS, path);
    }
    return true;
}

// `path` is that of either file.
static bool read_description(const char *path, InstalledKernel *kernel, Error *error) {
    char *json = string_format("%.*s.json", stem_length(path), path);
    char *parent = path_parent(json);
    char *folder = realpath(parent, NULL);
    *kernel = (InstalledKernel){
        .name = string_format("%.*s", stem_length(path_name(json)), path_name(json)),
        .folder = string_copy(path_name(folder ? folder : parent)),
        .description = json_load(json, KERNEL_FILE_LARGEST, error),
    };
    bool ok = kernel->description &&
              (cJSON_IsObject(json_member(kernel->description, "supportInfo")) ||
               error_set(error, ERROR_INVALID, "%s has no supportInfo to rebuild it from", json));
    ok = ok && check_attributes(kernel, json, error);
    // It becomes the name of a folder.
    if (ok && strspn(kernel->name, ".") == strlen(kernel->name))
        ok = error_set(error, ERROR_INVALID, "%s is not the name of a kernel", json);
    kernel->deterministic = string_equal(support_string(kernel, "deterministic"), "true");
    free(folder);
    free(parent);
    free(json);
    return ok;
}

// A static kernel's name need not start with its type, so that comes from the index or a dump.
static void mark_static(InstalledKernel *kernel, const char *type, bool deterministic) {
    kernel->is_static = true;
    kernel->type = string_copy(type);
    kernel->deterministic |= deterministic;
}

static void mark_dynamic(InstalledKernel *kernel) {
    const char *stated = json_string_member(kernel->description, "binFileName");
    const char *name = stated ? stated : kernel->name;
    // The vendor's rule: MatMul's kernels are named after MatMulV2.
    kernel->type = string_starts_with(name, "MatMulV2_")
                       ? string_copy("MatMul")
                       : string_format("%.*s", (int)strcspn(name, "_"), name);
}

bool installed_kernel_load(const char *object, const Call *call, InstalledKernel *kernel,
                           Error *error) {
    if (!read_description(object, kernel, error))
        return false;
    if (string_starts_with(kernel->name, "static_kernel_") ||
        strstr(object, "/static_kernel/ai_core/") ||
        string_equal(support_string(kernel, "opMode"), "static"))
        mark_static(kernel, call->type, call->deterministic);
    else
        mark_dynamic(kernel);
    return true;
}

static const IndexEntry *find_static(const Index *index, const char *name) {
    for (size_t i = 0; i < index->entries.count; i++) {
        const IndexEntry *entry = &index->entries.items[i];
        if (string_equal(entry->launch.symbol, name) || has_stem(entry->path, name))
            return entry;
    }
    return NULL;
}

static bool load_static(const Installation *installation, const IndexEntry *entry,
                        InstalledKernel *kernel, Error *error) {
    char *object = path_join(installation->core, entry->path);
    const char *modes = strchr(entry->key, '/');
    bool ok = read_description(object, kernel, error);
    mark_static(kernel, entry->type, modes && string_starts_with(modes, "/d=1"));
    free(object);
    return ok;
}

static bool has_symbol(const cJSON *json, const char *name) {
    const char *symbol = json_string_member(json, "kernelName");
    return symbol && string_equal(symbol, name);
}

// One object can hold a symbol for each tiling.
static bool describes_symbol(const char *path, const char *name) {
    Error ignored;
    cJSON *json = json_load(path, KERNEL_FILE_LARGEST, &ignored);
    const cJSON *list = json_member(json, "kernelList");
    bool found = has_symbol(json, name);
    for (const cJSON *item = list ? list->child : NULL; !found && item; item = item->next)
        found = has_symbol(item, name);
    cJSON_Delete(json);
    return found;
}

static bool is_description(const char *name) {
    return string_ends_with(name, ".json");
}

// A symbol nearly always starts with its file's name, so those files are read first: a toolkit has
// many thousands.
static const char *find_dynamic(const Walk *walk, const char *name) {
    for (size_t i = 0; i < walk->paths.count; i++)
        if (has_stem(walk->paths.items[i], name))
            return walk->paths.items[i];
    for (int likely = 1; likely >= 0; likely--) {
        for (size_t i = 0; i < walk->paths.count && !interrupt_pending(); i++) {
            const char *path = walk->paths.items[i], *file = path_name(path);
            bool is_prefix = strncmp(name, file, (size_t)stem_length(file)) == 0;
            if (is_prefix == likely && describes_symbol(path, name))
                return path;
        }
    }
    return NULL;
}

static bool load_dynamic(const Installation *installation, const char *name,
                         InstalledKernel *kernel, Error *error) {
    char *folder = path_join(installation->built_in, installation->toolkit->soc);
    Walk walk = {is_description, .most_files = MOST_BUILT_IN_FILES};
    bool ok = !folder_exists(folder) || walk_add(&walk, folder, error);
    const char *path = ok ? find_dynamic(&walk, name) : NULL;
    if (ok && !path)
        ok = error_set(error, ERROR_FAILED,
                       "no kernel \"%.200s\" is installed, neither a static one in %s nor a "
                       "built-in one in %s",
                       name, installation->core, folder);
    ok = ok && read_description(path, kernel, error);
    if (ok)
        mark_dynamic(kernel);
    walk_free(&walk);
    free(folder);
    return ok;
}

bool installed_kernel_find(const Installation *installation, const char *name,
                           InstalledKernel *kernel, Error *error) {
    *kernel = (InstalledKernel){0};
    const IndexEntry *entry = find_static(&installation->index, name);
    return entry ? load_static(installation, entry, kernel, error)
                 : load_dynamic(installation, name, kernel, error);
}

void installed_kernel_free(InstalledKernel *kernel) {
    free(kernel->name);
    free(kernel->folder);
    free(kernel->type);
    cJSON_Delete(kernel->description);
}
