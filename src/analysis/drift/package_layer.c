#include "analysis/drift/layer.h"
#include "package/contents.h"

#include <string.h>

typedef struct {
    Stack *stack;
    Map origins; // by the path of a kernel's description
} PackageLayer;

static void note_origins(void *context, const PackageContents *contents, const PackageFile *file,
                         const Text *bytes) {
    PackageLayer *layer = context;
    (void)contents;
    if (file->role != ROLE_DESCRIPTION)
        return;
    const char *origins = stack_read_origins(layer->stack, bytes);
    if (origins)
        *map_place(&layer->origins, file->path, strlen(file->path)) = (void *)origins;
}

static KernelState state_of(const PackageLayer *layer, const PackageContents *contents,
                            const char *object_path) {
    char *path = description_path(object_path);
    const PackageFile *object = package_contents_find(contents, object_path);
    const PackageFile *description = package_contents_find(contents, path);
    KernelState state = {.gone = true};
    if (object && description)
        state = (KernelState){.empty = object->size == 0 || description->size == 0,
                              .origins = map_find(&layer->origins, path, strlen(path))};
    free(path);
    return state;
}

static void add_contents(PackageLayer *layer, const PackageContents *contents, const char *path) {
    Stack *stack = layer->stack;
    if (stack_replaces(stack, contents->name, contents->soc)) {
        strings_format(&stack->baseline->warnings,
                       "%s serves nothing: a later package is also named %s, and replaces it", path,
                       contents->name);
        return;
    }
    strings_format(&stack->replacing, "%s/%s", contents->name, contents->soc);

    Source source = {path, contents->soc, contents->has_manifest ? &contents->manifest : NULL};
    stack_add_source(stack, &source);
    stack_warn_of_unusable(stack, &contents->index, path);
    for (size_t i = 0; i < contents->index.entries.count; i++) {
        const IndexEntry *entry = &contents->index.entries.items[i];
        stack_add_kernel(stack, &source, entry, state_of(layer, contents, entry->path));
    }
}

bool stack_add_package(Stack *stack, const char *path, Error *error) {
    PackageLayer layer = {stack};
    PackageContents contents;
    bool ok = package_contents_visit(&contents, path, note_origins, &layer, error);
    if (ok && contents.is_debug)
        ok = error_set(error, ERROR_USAGE, "%s is a debug package; name a static one", path);
    if (ok)
        add_contents(&layer, &contents, path);
    package_contents_free(&contents);
    map_free(&layer.origins);
    return ok;
}
