#include "base/file.h"

#include "base/leftover.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAFT_PREFIX ".draft-op_compiler-"

int file_open_regular(const char *path, size_t *size, Error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0) {
        error_system(error, "%s", path);
    } else if (!S_ISREG(status.st_mode)) {
        error_set(error, ERROR_INVALID, "%s: not a regular file", path);
    } else {
        if (size)
            *size = (size_t)status.st_size;
        return descriptor;
    }
    if (descriptor >= 0)
        close(descriptor);
    return -1;
}

ssize_t file_read_some(int descriptor, void *buffer, size_t size) {
    return TEMP_FAILURE_RETRY(read(descriptor, buffer, size));
}

bool file_write_all(int descriptor, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written =
            TEMP_FAILURE_RETRY(write(descriptor, (const char *)bytes + done, size - done));
        if (written < 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

// Stops once past `limit`. The files of /proc claim a size of 0, so `expected` is only a hint.
static bool read_to_end(int descriptor, size_t expected, size_t limit, Text *content) {
    while (content->size <= limit) {
        size_t wanted = content->size < expected ? expected - content->size + 1 : 4096;
        ssize_t size = file_read_some(descriptor, text_reserve(content, wanted), wanted);
        if (size <= 0)
            return size == 0;
        text_truncate(content, content->size + (size_t)size);
        if (content->size == expected && (size_t)size < wanted)
            break;
    }
    return true;
}

bool file_read(const char *path, size_t limit, Text *content, Error *error) {
    size_t size;
    text_truncate(content, 0);
    int descriptor = file_open_regular(path, &size, error);
    if (descriptor < 0)
        return false;
    bool ok = size > limit || read_to_end(descriptor, size, limit, content) ||
              error_system(error, "%s", path);
    close(descriptor);
    if (ok && MAX(size, content->size) > limit)
        return error_set(error, ERROR_INVALID, "%s: larger than the limit of %g MiB", path,
                         (double)limit / (1 << 20));
    return ok;
}

bool file_write(const char *path, const void *bytes, size_t size, Error *error) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return error_system(error, "cannot write %s", path);
    bool ok = file_write_all(descriptor, bytes, size);
    ok &= close(descriptor) == 0;
    return ok || error_system(error, "cannot write %s", path);
}

bool file_publish(const char *path, const void *bytes, size_t size, Error *error) {
    Draft draft;
    if (!draft_open(&draft, path, 0666, error))
        return false;
    if (file_write_all(draft.descriptor, bytes, size))
        return draft_publish(&draft, error);
    error_system(error, "cannot write %s", path);
    draft_discard(&draft);
    return false;
}

bool file_save(const char *path, const void *bytes, size_t size, Error *error) {
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return file_write(path, bytes, size, error);
    char *folder = path_parent(path);
    bool ok = folder_create(folder, error) && file_publish(path, bytes, size, error);
    free(folder);
    return ok;
}

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool draft_open_in(Draft *draft, const char *folder, const char *path, mode_t mode, Error *error) {
    static atomic_uint serial;
    for (;;) {
        char *temporary = string_format("%s/" DRAFT_PREFIX "%s%d-%u", folder, leftover_node_tag(),
                                        getpid(), serial++);
        int descriptor = leftover_create_locked(temporary, mode);
        if (descriptor >= 0) {
            *draft = (Draft){descriptor, string_copy(path), temporary};
            return true;
        }
        bool taken = errno == EEXIST || error_system(error, "cannot write %s", path);
        free(temporary);
        if (!taken)
            return false;
    }
}

bool draft_open(Draft *draft, const char *path, mode_t mode, Error *error) {
    char *folder = path_parent(path);
    bool ok = draft_open_in(draft, folder, path, mode, error);
    free(folder);
    return ok;
}

static void draft_release(Draft *draft) {
    close(draft->descriptor);
    free(draft->path);
    free(draft->temporary_path);
    *draft = (Draft){.descriptor = -1};
}

bool draft_publish(Draft *draft, Error *error) {
    // A network file system reports a full disk at close; closing a copy keeps the lock.
    int copy = fcntl(draft->descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy >= 0 && close(copy) == 0 && rename(draft->temporary_path, draft->path) == 0) {
        draft_release(draft);
        return true;
    }
    error_system(error, "cannot write %s", draft->path);
    draft_discard(draft);
    return false;
}

void draft_discard(Draft *draft) {
    unlink(draft->temporary_path);
    draft_release(draft);
}

static void clear_if_abandoned(const char *path) {
    int descriptor = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return;
    if (leftover_seize(path_name(path), DRAFT_PREFIX, descriptor))
        unlink(path);
    close(descriptor);
}

void draft_clear_abandoned(const char *folder) {
    folder_visit_leftovers(folder, DRAFT_PREFIX, clear_if_abandoned);
}

bool folder_exists(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool folder_create(const char *path, Error *error) {
    char *partial = string_copy(path);
    bool ok = true;
    for (size_t end = 1, length = strlen(path); ok && end <= length; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        partial[end] = '\0';
        ok = folder_exists(partial) || mkdir(partial, 0777) == 0 ||
             (errno == EEXIST && folder_exists(partial)) ||
             error_system(error, "cannot create the folder %s", partial);
        partial[end] = path[end];
    }
    free(partial);
    return ok;
}

bool folder_list(const char *path, Strings *names, Error *error) {
    DIR *listing = opendir(path);
    if (!listing)
        return error_system(error, "%s", path);
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (!string_equal(entry->d_name, ".") && !string_equal(entry->d_name, ".."))
            strings_add(names, entry->d_name);
    closedir(listing);
    strings_sort(names);
    return true;
}

void folder_visit_leftovers(const char *folder, const char *prefix, void visit(const char *path)) {
    Strings names = {0};
    folder_list(folder, &names, &(Error){0});
    for (size_t i = 0; i < names.count; i++) {
        char *path = path_join(folder, names.items[i]);
        if (leftover_is_named(names.items[i], prefix))
            visit(path);
        free(path);
    }
    strings_free(&names);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

void tree_remove(const char *path) {
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

char *path_join(const char *folder, const char *name) {
    size_t length = strlen(folder), size = strlen(name) + 1;
    size_t start = length + (length > 0 && folder[length - 1] != '/');
    char *path = memory_resize(NULL, start + size, 1);
    *(char *)mempcpy(path, folder, length) = '/';
    memcpy(path + start, name, size);
    return path;
}

char *path_parent(const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash)
        return string_copy(".");
    return string_format("%.*s", slash == path ? 1 : (int)(slash - path), path);
}

char *path_absolute(const char *path) {
    char *current = path[0] == '/' ? NULL : getcwd(NULL, 0);
    char *absolute = current ? path_join(current, path) : string_copy(path);
    free(current);
    return absolute;
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
