#include "analysis/drift/layer.h"
#include "base/file.h"
#include "formats/ini.h"

#include <string.h>
#include <unistd.h>

typedef struct {
    const char *name;
    char *folder;
    Manifest manifest;
    Source source;
} Installed;

// The part of a tree that is for one chip.
typedef struct {
    Stack *stack;
    const char *core;
    Source unlisted;     // for a kernel whose package config.ini has lost
    Installed *packages; // the newest first
    size_t package_count;
    bool loses_package; // to one of its name in a higher layer
} TreeLayer;

static void check_file(const char *path, KernelState *state) {
    Error ignored;
    size_t size;
    int descriptor = file_open_regular(path, &size, &ignored);
    if (descriptor < 0) {
        state->gone = true;
        return;
    }
    state->empty |= size == 0;
    close(descriptor);
}

static KernelState state_of(const TreeLayer *layer, const IndexEntry *entry) {
    char *object = path_join(layer->core, entry->path), *path = description_path(object);
    KernelState state = {0};
    check_file(object, &state);
    check_file(path, &state);

    Text description = {0};
    Error ignored;
    if (backend_soc_matching(layer->unlisted.soc) == MATCH_KEY_TEXT &&
        file_read(path, INDEX_LARGEST, &description, &ignored))
        state.origins = stack_read_origins(layer->stack, &description);
    text_free(&description);
    free(path);
    free(object);
    return state;
}

static const Source *source_of(const TreeLayer *layer, const IndexEntry *entry) {
    for (size_t i = 0; i < layer->package_count; i++) {
        const char *name = layer->packages[i].name;
        if (string_starts_with(entry->path, name) && entry->path[strlen(name)] == '/')
            return &layer->packages[i].source;
    }
    return &layer->unlisted;
}

static char *index_path(const char *folder, const char *soc) {
    return string_format("%s/config/%s/" INDEX_FILE, folder, soc);
}

static bool has_index(const char *folder, const char *soc) {
    char *path = index_path(folder, soc);
    bool found = file_exists(path);
    free(path);
    return found;
}

// `folder` is the tree's or a package's.
static bool add_index(const TreeLayer *layer, const char *folder, Error *error) {
    char *path = index_path(folder, layer->unlisted.soc);
    Index index;
    bool ok = index_load(path, &index, error);
    for (size_t i = 0; ok && i < index.entries.count; i++) {
        const IndexEntry *entry = &index.entries.items[i];
        stack_add_kernel(layer->stack, source_of(layer, entry), entry, state_of(layer, entry));
    }
    if (ok)
        stack_warn_of_unusable(layer->stack, &index, path);
    index_free(&index);
    free(path);
    return ok;
}

// A name that was installed for several chips has the earlier ones' manifests beside their indexes.
// The vendor's packages have none.
static bool load_manifest(Installed *package, Error *error) {
    const char *soc = package->source.soc;
    char *paths[] = {path_join(package->folder, MANIFEST_FILE),
                     string_format("%s/config/%s/" MANIFEST_FILE, package->folder, soc)};
    bool ok = true;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (ok && !package->source.manifest && file_exists(paths[i])) {
            manifest_free(&package->manifest);
            ok = manifest_load(paths[i], &package->manifest, error);
            if (ok && string_equal(package->manifest.soc, soc))
                package->source.manifest = &package->manifest;
        }
        free(paths[i]);
    }
    return ok;
}

static bool add_package(TreeLayer *layer, const char *name, Error *error) {
    char *folder = path_join(layer->core, name);
    bool replaced = stack_replaces(layer->stack, name, layer->unlisted.soc);
    bool present = has_index(folder, layer->unlisted.soc);
    layer->loses_package |= present && replaced;
    if (!present || replaced) {
        free(folder);
        return true;
    }

    Installed *package = &layer->packages[layer->package_count++];
    *package = (Installed){name, folder, .source = layer->unlisted};
    package->source.label = folder;
    if (!load_manifest(package, error))
        return false;
    stack_add_source(layer->stack, &package->source);
    return true;
}

// The runtime's index is the truth, unless a package goes: that uncovers what it hid.
static bool add_kernels(const TreeLayer *layer, Error *error) {
    if (!layer->loses_package)
        return add_index(layer, layer->core, error);
    for (size_t i = 0; i < layer->package_count; i++)
        if (!add_index(layer, layer->packages[i].folder, error))
            return false;
    return true;
}

// `names` come oldest first.
static bool add_chip(TreeLayer *layer, const Strings *names, Error *error) {
    layer->packages = memory_allocate(names->count, sizeof(Installed));
    bool ok = true;
    for (size_t i = names->count; ok && i-- > 0;)
        ok = add_package(layer, names->items[i], error);
    if (ok && layer->package_count == 0 && !layer->loses_package)
        stack_add_source(layer->stack, &layer->unlisted);
    ok = ok && add_kernels(layer, error);

    for (size_t i = 0; i < layer->package_count; i++) {
        manifest_free(&layer->packages[i].manifest);
        free(layer->packages[i].folder);
    }
    free(layer->packages);
    return ok;
}

bool stack_add_tree(Stack *stack, const char *core, Error *error) {
    char *config = path_join(core, "config"), *list = path_join(core, "config.ini");
    char *root = path_join(core, "../..");
    const char *chip = stack->options->chip;
    Strings socs = {0}, names = {0};
    ini_add_load_priority(list, &names);

    bool found = false;
    bool ok = !folder_exists(config) || folder_list(config, &socs, error);
    for (size_t i = 0; ok && i < socs.count; i++) {
        const char *soc = socs.items[i];
        if (!has_index(core, soc))
            continue;
        // Another chip's kernels only explain misses, so damage to them is no error.
        bool wanted = !chip || backend_soc_serves(soc, chip);
        TreeLayer layer = {stack, core, {.label = core, .soc = soc, .root = root}};
        ok = add_chip(&layer, &names, error) || !wanted;
        found |= wanted;
    }
    if (!found)
        strings_format(&stack->baseline->warnings, "nothing is installed in %s%s%s", core,
                       chip ? " for " : "", chip ? chip : "");

    strings_free(&names);
    strings_free(&socs);
    free(root);
    free(list);
    free(config);
    return ok;
}
