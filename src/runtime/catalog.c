#include "runtime/catalog.h"

#include "base/file.h"
#include "call/key.h"
#include "runtime/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

// Keys are compared as text, which is stricter than CANN's bytes: those have no boundaries between
// numbers, and here another call's kernel would be a stray access. A final slash means nothing.
static size_t key_length(const char *key) {
    return strlen(key) - string_ends_with(key, "/");
}

// A tree that may not be searched is not an empty one.
static bool is_absent(const char *path) {
    struct stat status;
    return stat(path, &status) != 0 && errno == ENOENT;
}

static bool add_level(Catalog *catalog, const Target *level, Error *error) {
    char *path = string_format("%s/config/%s/" INDEX_FILE, catalog->core, level->name);
    Index index = {0};
    bool ok = is_absent(path) || index_load(path, &index, error);
    for (size_t i = 0; ok && i < index.entries.count; i++) {
        IndexEntry *entry = &index.entries.items[i];
        void **place = map_place(&catalog->by_key, entry->key, key_length(entry->key));
        *place = *place ? *place : entry;
    }
    if (ok && index.unusable_count > 0)
        ok = error_set(error, ERROR_INVALID, "%s: %zu entries lack a field", path,
                       index.unusable_count);
    ARRAY_PUSH(&catalog->indexes, index);
    free(path);
    return ok;
}

bool catalog_load(Catalog *catalog, const char *core, Error *error) {
    *catalog = (Catalog){core};
    bool ok = true;
    for (const Target *level = targets; level < targets + target_count; level++)
        if (target_runs_here(level))
            ok &= add_level(catalog, level, error);
    catalog->finished = true;
    return ok;
}

void catalog_free(Catalog *catalog) {
    for (size_t i = 0; i < catalog->indexes.count; i++)
        index_free(&catalog->indexes.items[i]);
    free(catalog->indexes.items);
    map_free(&catalog->by_key);
}

// Like CANN's runtime, tries with strides and then without; but only if that says the same.
static const IndexEntry *find_entry(const Catalog *catalog, const Call *call) {
    static const unsigned spellings[] = {0, KEY_NO_STRIDES, KEY_EMPTY_STRIDES, KEY_FULL_STRIDES};
    size_t attempts = call_is_contiguous(call) ? COUNT_OF(spellings) : 1;
    const IndexEntry *entry = NULL;
    Text key = {0};
    Error ignored;
    for (size_t i = 0; !entry && i < attempts && key_write(call, spellings[i], &key, &ignored); i++)
        entry = map_find(&catalog->by_key, key.bytes, key_length(key.bytes));
    text_free(&key);
    return entry;
}

static bool check_level(const cJSON *description, Error *error) {
    const char *name = json_string_member(description, "level");
    const Target *level = name ? target_find(name) : NULL;
    int64_t version = 0;
    json_integer(json_member(description, "abiVersion"), &version);
    return (level && target_runs_here(level) && version == KERNEL_ABI_VERSION) ||
           error_set(error, ERROR_FAILED, "not a kernel for this processor and this library");
}

// Too few blocks would leave part of the result unwritten, and too little scratch be overrun.
static bool check_launch(const Text *description, const KernelLaunch *indexed, Error *error) {
    Arena arena = {0};
    KernelLaunch own;
    bool ok =
        kernel_launch_parse(description->bytes, description->size, &arena, &own, error) &&
        ((string_equal(own.symbol, indexed->symbol) && own.block_count == indexed->block_count &&
          integers_equal(own.workspace, indexed->workspace)) ||
         error_set(error, ERROR_FAILED, "it disagrees with the index; install it again"));
    arena_free(&arena);
    return ok;
}

// Blocked tensors of different origin shapes can share a key.
static bool has_origins_of(const cJSON *description, const Call *call) {
    const char *origins = json_string_member(description, "origins");
    Text own = {0};
    abi_describe_origins(call, &own);
    bool same = string_equal(text_string(&own), origins ? origins : "");
    text_free(&own);
    return same;
}

// Sets `fits` if the kernel's own description agrees that it serves this call.
static bool check_description(const char *object, const KernelLaunch *launch, const Call *call,
                              bool *fits, Error *error) {
    char *path = string_format("%.*s.json", (int)(strlen(object) - strlen(".o")), object);
    Text text = {0};
    bool read = file_read(path, INDEX_LARGEST, &text, error);
    cJSON *json = read ? json_parse(text_string(&text), text.size, error) : NULL;
    bool ok = read && ((json && check_level(json, error) && check_launch(&text, launch, error)) ||
                       error_at(error, "%s", path));
    *fits = has_origins_of(json, call);
    cJSON_Delete(json);
    text_free(&text);
    free(path);
    return ok;
}

static bool open_library(LoadedKernel *kernel, const KernelLaunch *launch, Error *error) {
    int64_t scratch = launch->workspace.count > 0 ? launch->workspace.items[0] : 0;
    if (scratch < 0 || launch->block_count == 0)
        return error_set(error, ERROR_FAILED, "%s: its entry has an impossible size", kernel->path);
    kernel->block_count = launch->block_count;
    kernel->scratch_size = (size_t)scratch;
    kernel->library = loader_open(kernel->path, launch->symbol, &kernel->function, error);
    return kernel->library;
}

// A package's own name may end in dots.
static bool leaves_tree(const char *path) {
    return string_starts_with(path, "../") || strstr(path, "/../");
}

bool catalog_find(const Catalog *catalog, const Call *call, LoadedKernel *kernel, Error *error) {
    *kernel = (LoadedKernel){0};
    const IndexEntry *entry = find_entry(catalog, call);
    if (!entry)
        return true;
    if (leaves_tree(entry->path) || !string_ends_with(entry->path, ".o"))
        return error_set(error, ERROR_FAILED,
                         "%s: the index names %.200s, which is no kernel of it", catalog->core,
                         entry->path);
    kernel->path = path_join(catalog->core, entry->path);
    bool fits;
    if (!check_description(kernel->path, &entry->launch, call, &fits, error))
        return false;
    return !fits || open_library(kernel, &entry->launch, error);
}

void loaded_kernel_free(LoadedKernel *kernel) {
    if (kernel->library)
        dlclose(kernel->library);
    free(kernel->path);
    *kernel = (LoadedKernel){0};
}
