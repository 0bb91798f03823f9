#include "package/publish.h"

#include "base/clock.h"
#include "base/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Seconds after which the holder of a lock is taken to have been killed. They pass on our own
// clock, since that of a file server may differ.
#define PATIENCE 10.0

static bool is_same_lock(const struct stat *a, const struct stat *b) {
    return a->st_ino == b->st_ino && a->st_mtim.tv_sec == b->st_mtim.tv_sec &&
           a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static char *lock_path(const char *package) {
    char *folder = path_parent(package);
    char *lock = string_format("%s/.%s.lock", folder, path_name(package));
    free(folder);
    return lock;
}

static bool take_lock(const char *path, Error *error) {
    struct stat watched = {0}, status;
    double since = clock_seconds();
    while (interrupt_check(error)) {
        int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0) {
            close(descriptor);
            return true;
        }
        if (errno != EEXIST)
            return error_system(error, "cannot write %s", path);

        clock_sleep(0.002);
        if (lstat(path, &status) != 0)
            continue;
        if (!is_same_lock(&status, &watched)) {
            watched = status;
            since = clock_seconds();
        }
        if (clock_seconds() - since > PATIENCE && unlink(path) != 0 && errno != ENOENT)
            return error_system(error, "cannot remove the abandoned lock %s", path);
    }
    return false;
}

// An empty signature stands for none.
static bool set_signature(const char *path, const Text *signature, Error *error) {
    if (signature->size > 0)
        return file_publish(path, signature->bytes, signature->size, error);
    if (unlink(path) == 0 || errno == ENOENT || folder_exists(path))
        return true;
    return error_system(error, "cannot remove the old signature %s", path);
}

// The signature goes first, so that a package never appears without it or beside an earlier one's.
static bool replace_pair(Draft *draft, const Text *signature, Error *error) {
    char *path = string_format("%s" SIGNATURE_SUFFIX, draft->path);
    Text earlier = {0};
    Error ignored;
    file_read(path, SIGNATURE_SIZE, &earlier, &ignored);

    bool ok = set_signature(path, signature, error);
    if (!ok) {
        if (signature->size > 0)
            error_at(error, "cannot sign %s", draft->path);
        draft_discard(draft);
    } else if (!draft_publish(draft, error)) {
        set_signature(path, &earlier, &ignored);
        ok = false;
    }

    text_free(&earlier);
    free(path);
    return ok;
}

static bool sign_draft(const Draft *draft, SignatureKey *key, Text *signature, Error *error) {
    unsigned char bytes[SIGNATURE_SIZE];
    if (!signature_make(key, draft->temporary_path, bytes, error))
        return error_at(error, "cannot sign %s", draft->path);
    text_append(signature, bytes, sizeof bytes);
    return true;
}

bool package_publish(Draft *draft, SignatureKey *key, Error *error) {
    char *lock = lock_path(draft->path);
    Text signature = {0};

    bool ok = (!key || sign_draft(draft, key, &signature, error)) && take_lock(lock, error);
    if (ok) {
        ok = replace_pair(draft, &signature, error);
        unlink(lock);
    } else {
        draft_discard(draft);
    }

    text_free(&signature);
    free(lock);
    return ok;
}

// Ed25519 is deterministic, so equal signatures mean equal files.
static bool sign_in_place(const char *path, const char *copy, SignatureKey *key, Error *error) {
    unsigned char signature[SIGNATURE_SIZE], present[SIGNATURE_SIZE];
    if (!signature_make(key, copy, signature, error) || !signature_make(key, path, present, error))
        return false;
    if (memcmp(signature, present, SIGNATURE_SIZE) != 0)
        return error_set(error, ERROR_FAILED, "it changed after it was verified");

    char *target = string_format("%s" SIGNATURE_SUFFIX, path);
    bool ok = file_publish(target, signature, sizeof signature, error);
    free(target);
    return ok;
}

bool package_sign(const char *path, const char *copy, SignatureKey *key, Error *error) {
    char *lock = lock_path(path);
    bool ok = take_lock(lock, error);
    if (ok) {
        ok = sign_in_place(path, copy, key, error);
        unlink(lock);
    }
    free(lock);
    return ok || error_at(error, "cannot sign %s", path);
}
