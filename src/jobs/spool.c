#include "jobs/spool.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

bool spool_open(Spool *spool, const char *folder, Error *error) {
    char *path = path_join(folder, "spool-XXXXXX");
    int descriptor = mkostemp(path, O_CLOEXEC);
    bool ok = descriptor >= 0 || error_system(error, "cannot write in %s", folder);
    if (ok) {
        unlink(path);
        *spool = (Spool){descriptor, folder};
    }
    free(path);
    return ok;
}

bool spool_put(Spool *spool, const Text *bytes, Spooled *place, Error *error) {
    Spooled reserved = {atomic_fetch_add(&spool->end, bytes->size), bytes->size};
    for (size_t done = 0; done < bytes->size;) {
        ssize_t size = pwrite(spool->descriptor, bytes->bytes + done, bytes->size - done,
                              (off_t)(reserved.offset + done));
        if (size < 0) {
            error_system(error, "cannot write in %s", spool->folder);
            error->kind = ERROR_MACHINE;
            return false;
        }
        done += (size_t)size;
    }
    *place = reserved;
    return true;
}

bool spool_get(const Spool *spool, Spooled place, Text *bytes, Error *error) {
    text_truncate(bytes, 0);
    char *room = text_reserve(bytes, place.size);
    for (size_t done = 0; done < place.size;) {
        errno = EIO;
        ssize_t size =
            pread(spool->descriptor, room + done, place.size - done, (off_t)(place.offset + done));
        if (size <= 0)
            return error_system(error, "cannot read back from %s", spool->folder);
        done += (size_t)size;
    }
    text_truncate(bytes, place.size);
    return true;
}

void spool_close(Spool *spool) {
    if (spool->folder)
        close(spool->descriptor);
    spool->folder = NULL;
}
