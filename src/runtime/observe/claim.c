#include "runtime/observe/claim.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool create_parent(const char *path, Error *error) {
    char *parent = path_parent(path);
    bool ok = folder_exists(parent) || folder_create(parent, error);
    free(parent);
    return ok;
}

static Claim refusal(const char *path, Error *error) {
    if (errno == EEXIST)
        return CLAIM_TAKEN;
    error_record_system(error, "cannot create %s", path);
    return CLAIM_FAILED;
}

Claim claim_folder(const char *path, Error *error) {
    if (!create_parent(path, error))
        return CLAIM_FAILED;
    return mkdir(path, 0777) == 0 ? CLAIM_MADE : refusal(path, error);
}

// For a file system without links, where an empty file holds the name until the draft replaces it.
static Claim reserve_name(const char *path, Error *error) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return refusal(path, error);
    close(descriptor);
    return CLAIM_MADE;
}

// Unlike a rename, a link never replaces a file; like one, it shows the file whole or not at all.
Claim claim_file(const char *path, const Text *content, Error *error) {
    Draft draft;
    if (!create_parent(path, error) || !draft_open(&draft, path, 0666, error))
        return CLAIM_FAILED;

    Claim claim = CLAIM_MADE;
    if (!file_write_all(draft.descriptor, content->bytes, content->size)) {
        claim = refusal(path, error);
    } else if (link(draft.temporary_path, path) != 0) {
        claim = reserve_name(path, error);
        if (claim == CLAIM_MADE)
            return draft_publish(&draft, error) ? CLAIM_MADE : CLAIM_FAILED;
    }
    draft_discard(&draft);
    return claim;
}
