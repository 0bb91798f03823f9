#include "jobs/scratch.h"

#include "base/file.h"
#include "base/leftover.h"
#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

// Not "op_compiler-scratch-": the first release removes any such folder that is not itself locked.
#define SCRATCH_PREFIX "op_compiler-work-"

// A file, because NFS keeps the lock on a folder local to a node.
#define LOCK_FILE "lock"

// Whether only the lock is left. The compilers of a killed run may still be writing.
static bool remove_work(const char *path) {
    Strings names = {0};
    bool is_gone = folder_list(path, &names, &(Error){0});
    for (size_t i = 0; i < names.count; i++) {
        if (string_equal(names.items[i], LOCK_FILE))
            continue;
        char *child = path_join(path, names.items[i]);
        tree_remove(child);
        is_gone &= access(child, F_OK) != 0;
        free(child);
    }
    strings_free(&names);
    return is_gone;
}

// The lock goes last, since no later run would clear a folder that had lost it. NFS keeps a removed
// file until it is closed, and with it the folder.
static void remove_locked(const char *path, int lock) {
    if (remove_work(path))
        tree_remove(path);
    close(lock);
    rmdir(path);
}

static void clear_if_abandoned(const char *path) {
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid())
        return;

    char *lock_path = path_join(path, LOCK_FILE);
    int lock = open(lock_path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    free(lock_path);
    if (lock < 0)
        rmdir(path); // its run may have been killed before it made the lock
    else if (leftover_seize(path_name(path), SCRATCH_PREFIX, lock))
        remove_locked(path, lock);
    else
        close(lock);
}

// Another run may clear the new folder before we lock it: then there is no path, and no error.
static bool try_open(Scratch *scratch, const char *parent, Error *error) {
    char *name = string_format(SCRATCH_PREFIX "%sXXXXXX", leftover_node_tag());
    char *path = path_join(parent, name);
    bool made = mkdtemp(path);
    char *lock_path = made ? path_join(path, LOCK_FILE) : NULL;
    int lock = made ? leftover_create_locked(lock_path, 0600) : -1;

    bool ok = true;
    if (lock >= 0) {
        *scratch = (Scratch){string_copy(path), lock};
    } else if (!made || (errno != ENOENT && errno != EEXIST)) {
        ok = error_system(error, "cannot make a scratch folder in %s (set TMPDIR)", parent);
        if (made)
            rmdir(path);
    }
    free(lock_path);
    free(path);
    free(name);
    return ok;
}

bool scratch_open(Scratch *scratch, Error *error) {
    const char *chosen = environment_value("TMPDIR");
    char *parent = path_absolute(chosen && folder_exists(chosen) ? chosen : "/tmp");
    *scratch = (Scratch){0};
    folder_visit_leftovers(parent, SCRATCH_PREFIX, clear_if_abandoned);
    while (!scratch->path && try_open(scratch, parent, error))
        continue;
    free(parent);
    return scratch->path;
}

char *scratch_add_folder(Scratch *scratch, Error *error) {
    char *path = string_format("%s/%u", scratch->path, scratch->serial++);
    futimens(scratch->lock, NULL); // other nodes go by its age
    if (mkdir(path, 0700) == 0)
        return path;
    error_system(error, "cannot create the folder %s", path);
    error->kind = ERROR_MACHINE;
    free(path);
    return NULL;
}

void scratch_close(Scratch *scratch) {
    if (!scratch->path)
        return;
    remove_locked(scratch->path, scratch->lock);
    free(scratch->path);
    scratch->path = NULL;
}
