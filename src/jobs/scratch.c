#include "jobs/scratch.h"

#include "base/file.h"
#include "base/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define SCRATCH_PREFIX "op_compiler-scratch-"

enum { FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };

static void clear_if_abandoned(const char *path) {
    int lock = open(path, FOLDER_FLAGS);
    struct stat status;
    if (lock < 0)
        return;
    if (fstat(lock, &status) == 0 && status.st_uid == geteuid() &&
        flock(lock, LOCK_EX | LOCK_NB) == 0)
        tree_remove(path);
    close(lock);
}

static void clear_abandoned(const char *parent) {
    DIR *listing = opendir(parent);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (string_starts_with(entry->d_name, SCRATCH_PREFIX)) {
            char *path = path_join(parent, entry->d_name);
            clear_if_abandoned(path);
            free(path);
        }
    }
    closedir(listing);
}

// Another run may clear the new folder before we lock it: then there is no path, and no error.
static bool try_open(Scratch *scratch, const char *parent, Error *error) {
    char *path = path_join(parent, SCRATCH_PREFIX "XXXXXX");
    bool made = mkdtemp(path);
    int lock = made ? open(path, FOLDER_FLAGS) : -1;
    bool ok = lock >= 0 || (made && errno == ENOENT) ||
              error_system(error, "cannot make a scratch folder in %s (set TMPDIR)", parent);
    if (lock >= 0) {
        flock(lock, LOCK_EX);
        if (folder_exists(path)) {
            *scratch = (Scratch){path, lock};
            return true;
        }
        close(lock);
    }
    free(path);
    return ok;
}

bool scratch_open(Scratch *scratch, Error *error) {
    const char *chosen = environment_value("TMPDIR");
    char *parent = path_absolute(chosen && folder_exists(chosen) ? chosen : "/tmp");
    *scratch = (Scratch){0};
    clear_abandoned(parent);
    while (!scratch->path && try_open(scratch, parent, error))
        continue;
    free(parent);
    return scratch->path;
}

char *scratch_add_folder(Scratch *scratch, Error *error) {
    char *path = string_format("%s/%u", scratch->path, scratch->serial++);
    if (mkdir(path, 0700) == 0)
        return path;
    error_system(error, "cannot create the folder %s", path);
    free(path);
    return NULL;
}

void scratch_close(Scratch *scratch) {
    if (!scratch->path)
        return;
    tree_remove(scratch->path);
    close(scratch->lock);
    free(scratch->path);
    scratch->path = NULL;
}
