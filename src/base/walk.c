#include "base/walk.h"

#include "base/interrupt.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

typedef ARRAY(const char *) Paths;

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static const char *join(Arena *arena, const char *folder, const char *name) {
    size_t length = strlen(folder), size = strlen(name) + 1;
    length -= length > 0 && folder[length - 1] == '/';
    char *path = arena_allocate(arena, length + 1 + size, 1);
    *(char *)mempcpy(path, folder, length) = '/';
    memcpy(path + length + 1, name, size);
    return path;
}

static bool is_first_visit(Walk *walk, const struct stat *status) {
    uint64_t identity[] = {status->st_dev, status->st_ino};
    void **place = map_place(&walk->visited, identity, sizeof identity);
    bool first = !*place;
    *place = walk;
    return first;
}

static bool is_folder(DIR *listing, const struct dirent *entry) {
    struct stat status;
    if (entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    return fstatat(dirfd(listing), entry->d_name, &status, 0) == 0 && S_ISDIR(status.st_mode);
}

static bool is_link(DIR *listing, const struct dirent *entry) {
    struct stat status;
    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_LNK;
    return fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISLNK(status.st_mode);
}

// Leaves errno at 0 unless the listing broke off.
static void read_entries(Walk *walk, DIR *listing, const char *folder, Paths *subfolders) {
    size_t first = walk->paths.count;
    const struct dirent *entry;
    while (errno = 0, walk->paths.count <= walk->most_files && (entry = readdir(listing))) {
        const char *name = entry->d_name;
        if (!is_folder(listing, entry)) {
            if (!walk->wanted || walk->wanted(name))
                ARRAY_PUSH(&walk->paths, join(&walk->arena, folder, name));
        } else if (!string_equal(name, ".") && !string_equal(name, "..")) {
            const char *path = join(&walk->arena, folder, name);
            if (walk->enters && !walk->enters(path))
                continue;
            ARRAY_PUSH(subfolders, path);
            if (is_link(listing, entry))
                strings_add(&walk->links, path);
        }
    }
    int failure = errno;
    if (walk->paths.count > first)
        array_sort(walk->paths.items + first, walk->paths.count - first, sizeof(char *), by_text);
    ARRAY_SORT(subfolders, by_text);
    errno = failure;
}

// Returns 0 or an errno. The folder is closed before its subfolders are opened.
static int walk_folder(Walk *walk, const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing)
        return errno;
    Paths subfolders = {0};
    struct stat status;
    errno = 0;
    if (fstat(dirfd(listing), &status) == 0 && is_first_visit(walk, &status)) {
        strings_add(&walk->folders, folder);
        read_entries(walk, listing, folder, &subfolders);
    }
    int failure = errno;
    closedir(listing);
    for (size_t i = 0; i < subfolders.count && !interrupt_pending(); i++) {
        int inner = walk_folder(walk, subfolders.items[i]);
        if (errno_is_of_machine(inner))
            failure = inner;
        else if (inner)
            strings_format(&walk->problems, "%s: %s", subfolders.items[i], strerror(inner));
    }
    free(subfolders.items);
    return failure;
}

bool walk_add(Walk *walk, const char *root, Error *error) {
    struct stat status;
    int failure = stat(root, &status) == 0 ? 0 : errno;
    if (!failure && S_ISDIR(status.st_mode))
        failure = walk_folder(walk, root);
    else if (!failure && is_first_visit(walk, &status))
        ARRAY_PUSH(&walk->paths, arena_string(&walk->arena, root));
    if (failure)
        return error_set(error, errno_is_of_machine(failure) ? ERROR_MACHINE : ERROR_USAGE,
                         "cannot read %s: %s", root, strerror(failure));
    if (walk->paths.count > walk->most_files)
        return error_set(error, ERROR_INVALID, "%s: more files than the limit of %zu", root,
                         walk->most_files);
    return interrupt_check(error);
}

void walk_free(Walk *walk) {
    free(walk->paths.items);
    strings_free(&walk->folders);
    strings_free(&walk->links);
    strings_free(&walk->problems);
    map_free(&walk->visited);
    arena_free(&walk->arena);
}
