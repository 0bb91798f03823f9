#include "formats/tensor/tree.h"

#include "base/file.h"
#include "formats/tensor/name.h"
#include "formats/tensor/npy.h"

#include <string.h>

enum { MOST_FILES = 5000000 };

// What the files of one folder share.
typedef struct {
    char *path;
    Place place;
    Text mapping;
    Map long_names; // into `mapping`
} Folder;

// Each line is `number,name`, with no quoting.
static void read_mapping(Folder *folder, Strings *problems) {
    char *path = path_join(folder->path, "mapping.csv"), *rest = NULL;
    Error error;
    if (file_exists(path) && !file_read(path, TENSOR_LARGEST_MAPPING, &folder->mapping, &error))
        strings_add(problems, error.message);
    else
        rest = folder->mapping.bytes;
    for (char *line; (line = strsep(&rest, "\r\n"));) {
        const char *number = strsep(&line, ",");
        if (line)
            *map_place(&folder->long_names, number, strlen(number)) = line;
    }
    free(path);
}

static void folder_leave(Folder *folder) {
    free(folder->path);
    text_free(&folder->mapping);
    map_free(&folder->long_names);
}

const char *tensor_tree_path_below(const char *root, const char *path) {
    const char *rest = path + MIN(strlen(root), strlen(path));
    return rest + (*rest == '/');
}

static Folder folder_enter(const char *root, const char *path, Strings *problems) {
    Folder folder = {string_copy(path)};
    Strings names = {0};
    char *real_root = realpath(root, NULL);
    strings_split(&names, real_root ? real_root : root, "/");
    size_t above = names.count;
    strings_split(&names, tensor_tree_path_below(root, path), "/");
    folder.place = place_of_folders(&names, above);
    read_mapping(&folder, problems);
    strings_free(&names);
    free(real_root);
    return folder;
}

static TensorFile file_named(const char *path, const char *name, Place place, bool is_array) {
    return (TensorFile){.path = path,
                        .type = "",
                        .name = name,
                        .place = place,
                        .is_array = is_array,
                        .slot = {is_array, 0, PLACE_UNKNOWN}};
}

// An array with a name of no known kind goes by its path. Other such files are not dumps.
static void add_file(TensorTree *tree, const char *root, const Folder *folder, const char *path) {
    const char *name = path_name(path);
    const char *long_name = map_find(&folder->long_names, name, strlen(name));
    bool is_array = string_ends_with(name, ".npy");
    if (long_name) {
        name = path_name(long_name);
        is_array = string_ends_with(name, ".npy");
    }
    TensorFile file = file_named(path, tensor_tree_path_below(root, path), folder->place, is_array);
    if (long_name)
        file.long_name = arena_string(&tree->walk.arena, name);
    if (string_starts_with(name, "Opdebug.Node_OpDebug."))
        return; // overflow records
    if (tensor_name_parse(name, &tree->walk.arena, &file) || is_array)
        ARRAY_PUSH(&tree->files, file);
    else if (tensor_name_is_mapped(path_name(path)))
        strings_format(&tree->walk.problems, "%s: mapping.csv does not say which operator this is",
                       path);
}

static void add_files(TensorTree *tree, const char *root) {
    Folder folder = {0};
    for (size_t i = 0; i < tree->walk.paths.count; i++) {
        const char *path = tree->walk.paths.items[i];
        char *parent = path_parent(path);
        if (!folder.path || !string_equal(parent, folder.path)) {
            folder_leave(&folder);
            folder = folder_enter(root, parent, &tree->walk.problems);
        }
        add_file(tree, root, &folder, path);
        free(parent);
    }
    folder_leave(&folder);
}

static void add_single_file(TensorTree *tree, const char *path) {
    Place nowhere = {PLACE_UNKNOWN, PLACE_UNKNOWN, PLACE_UNKNOWN};
    bool has_suffix = string_ends_with(path, ".npy");
    TensorFile file = file_named(path, path_name(path), nowhere, has_suffix);
    tensor_name_parse(path_name(path), &tree->walk.arena, &file);
    if (!has_suffix && npy_recognise(path))
        file = file_named(path, path_name(path), nowhere, true);
    ARRAY_PUSH(&tree->files, file);
}

#define ORDER_BY(field)       \
    if (a->field != b->field) \
    return a->field < b->field ? -1 : 1

static int by_execution(const void *first, const void *second) {
    const TensorFile *a = first, *b = second;
    ORDER_BY(seconds);
    ORDER_BY(microseconds);
    ORDER_BY(place.step);
    ORDER_BY(task);
    return strverscmp(a->path, b->path);
}

static bool is_visible(const char *name) {
    return *name != '.';
}

bool tensor_tree_find(const char *root, TensorTree *tree, Error *error) {
    *tree = (TensorTree){.is_single_file = !folder_exists(root),
                         .walk = {.wanted = is_visible, .most_files = MOST_FILES}};
    if (!walk_add(&tree->walk, root, error))
        return false;
    if (tree->is_single_file)
        add_single_file(tree, tree->walk.paths.items[0]);
    else
        add_files(tree, root);
    ARRAY_SORT(&tree->files, by_execution);
    return true;
}

void tensor_tree_free(TensorTree *tree) {
    free(tree->files.items);
    walk_free(&tree->walk);
}
