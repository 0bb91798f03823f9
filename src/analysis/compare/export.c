#include "analysis/compare/export.h"

#include "analysis/compare/array.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "formats/tensor/dump.h"
#include "formats/tensor/tree.h"

#include <assert.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    uint64_t device, inode;
} FileId;

typedef struct {
    Export *export;
    Map inputs;   // every file of the roots, by FileId
    Map written;  // by path
    char *folder; // where tensors go at present
    Text mapping; // lines that its mapping.csv still lacks
} Exporter;

static bool identify(const char *path, FileId *id) {
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    *id = (FileId){status.st_dev, status.st_ino};
    return true;
}

// By identity, since links and `..` give a file many paths.
static bool check_not_input(const Exporter *exporter, const char *path, Error *error) {
    FileId id;
    if (identify(path, &id) && map_find(&exporter->inputs, &id, sizeof id))
        return error_set(error, ERROR_USAGE,
                         "%s is one of the inputs, and is left as it is; export to another folder",
                         path);
    return true;
}

static bool add_to_mapping(const Exporter *exporter, const char *path, Error *error) {
    Text lines = {0};
    bool ok = check_not_input(exporter, path, error);
    if (ok && file_exists(path))
        ok = file_read(path, TENSOR_LARGEST_MAPPING, &lines, error);
    if (ok && !strstr(text_string(&lines), exporter->mapping.bytes)) {
        if (lines.size > 0 && !string_ends_with(lines.bytes, "\n"))
            text_add(&lines, "\n");
        text_add(&lines, exporter->mapping.bytes);
        ok = file_publish(path, lines.bytes, lines.size, error);
    }
    text_free(&lines);
    return ok;
}

static void leave_folder(Exporter *exporter) {
    if (exporter->mapping.size > 0) {
        char *path = path_join(exporter->folder, "mapping.csv");
        Error error;
        if (!add_to_mapping(exporter, path, &error))
            strings_add(&exporter->export->problems, error.message);
        free(path);
    }
    text_free(&exporter->mapping);
    free(exporter->folder);
    exporter->folder = NULL;
}

static bool enter_folder(Exporter *exporter, const char *folder, Error *error) {
    if (exporter->folder && string_equal(exporter->folder, folder))
        return true;
    leave_folder(exporter);
    if (!folder_create(folder, error))
        return false;
    draft_clear_abandoned(folder);
    exporter->folder = string_copy(folder);
    return true;
}

// As in the dumps themselves, a number stands for a name that is too long.
static char *place_name(Exporter *exporter, const char *name) {
    if (strlen(name) <= NAME_MAX)
        return path_join(exporter->folder, name);
    Digest digest = digest_of(name, strlen(name));
    uint64_t number;
    memcpy(&number, &digest, sizeof number);
    text_format(&exporter->mapping, "%" PRIu64 ".npy,%s\n", number, name);
    return string_format("%s/%" PRIu64 ".npy", exporter->folder, number);
}

static bool write_tensor(Exporter *exporter, TensorSource source, const char *path, Error *error) {
    if (!check_not_input(exporter, path, error))
        return false;
    void **written = map_place(&exporter->written, path, strlen(path));
    if (*written)
        return error_set(error, ERROR_INVALID, "%s: mapping.csv gives it the name of another dump",
                         source.path);
    *written = exporter;

    const char *note;
    if (!array_write(source, path, &note, error))
        return false;
    strings_add(&exporter->export->files, path);
    if (note)
        strings_format(&exporter->export->notes, "%s %s", path, note);
    return true;
}

// Fails only for what would fail the next tensor too.
static bool export_group(Exporter *exporter, const TensorFile *file, const char *role,
                         const StoredTensor *tensors, size_t count, Error *error) {
    const char *dump_name = file->long_name ? file->long_name : path_name(file->path);
    for (size_t i = 0; i < count; i++) {
        if (stored_tensor_lacks_data(&tensors[i])) {
            strings_format(&exporter->export->notes, "%s: no data was saved for %s %zu", file->path,
                           role, i);
            continue;
        }
        char *name = string_format("%s.%s.%zu.npy", dump_name, role, i);
        char *path = place_name(exporter, name);
        bool ok = write_tensor(exporter, (TensorSource){file->path, &tensors[i]}, path, error);
        free(path);
        free(name);
        if (!ok && error->kind != ERROR_INVALID)
            return false;
        if (!ok)
            strings_add(&exporter->export->problems, error->message);
    }
    return interrupt_check(error);
}

static bool export_file(Exporter *exporter, const TensorFile *file, const char *folder,
                        Error *error) {
    Arena arena = {0};
    TensorDump dump;
    bool ok = true;
    if (tensor_dump_read(file->path, &arena, &dump, error))
        ok = enter_folder(exporter, folder, error) &&
             export_group(exporter, file, "input", dump.inputs, dump.input_count, error) &&
             export_group(exporter, file, "output", dump.outputs, dump.output_count, error);
    else
        strings_add(&exporter->export->problems, error->message);
    arena_free(&arena);
    return ok;
}

static int by_path(const void *first, const void *second) {
    const TensorFile *a = first, *b = second;
    return strcmp(a->path, b->path);
}

static bool export_tree(Exporter *exporter, const char *root, TensorTree *tree, const char *folder,
                        Error *error) {
    ARRAY_SORT(&tree->files, by_path); // so that a folder's mapping is seldom written twice
    bool ok = true;
    for (size_t i = 0; ok && i < tree->files.count; i++) {
        const TensorFile *file = &tree->files.items[i];
        if (file->is_array)
            continue;
        const char *below = tensor_tree_path_below(root, file->path);
        char *path = path_join(folder, tree->is_single_file ? path_name(root) : below);
        char *parent = path_parent(path);
        ok = export_file(exporter, file, parent, error);
        free(parent);
        free(path);
    }
    leave_folder(exporter);
    return ok;
}

static bool find_inputs(Exporter *exporter, const char *root, TensorTree *tree, Error *error) {
    if (!tensor_tree_find(root, tree, error))
        return false;
    for (size_t i = 0; i < tree->walk.problems.count; i++)
        strings_add(&exporter->export->problems, tree->walk.problems.items[i]);
    for (size_t i = 0; i < tree->walk.paths.count; i++) {
        FileId id;
        if (identify(tree->walk.paths.items[i], &id))
            *map_place(&exporter->inputs, &id, sizeof id) = exporter;
    }
    return true;
}

bool export_run(const Strings *roots, const char *folder, Export *export, Error *error) {
    static const char *const sides[] = {"a", "b"};
    assert(roots->count <= COUNT_OF(sides));
    *export = (Export){0};
    if (!*folder)
        return error_set(error, ERROR_USAGE, "the name of the folder to export to is empty");

    Exporter exporter = {export};
    TensorTree trees[COUNT_OF(sides)] = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < roots->count; i++)
        ok = find_inputs(&exporter, roots->items[i], &trees[i], error);
    for (size_t i = 0; ok && i < roots->count; i++) {
        char *own = roots->count > 1 ? path_join(folder, sides[i]) : string_copy(folder);
        ok = export_tree(&exporter, roots->items[i], &trees[i], own, error);
        free(own);
    }

    for (size_t i = 0; i < COUNT_OF(trees); i++)
        tensor_tree_free(&trees[i]);
    map_free(&exporter.inputs);
    map_free(&exporter.written);
    if (ok && export->files.count + export->problems.count == 0)
        return error_set(error, ERROR_USAGE,
                         "there is nothing to export: %s holds no tensor of a binary dump",
                         roots->items[0]);
    return ok;
}

void export_free(Export *export) {
    strings_free(&export->files);
    strings_free(&export->notes);
    strings_free(&export->problems);
}
