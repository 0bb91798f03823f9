#include "backend/backend.h"

#include "backend/cann/cann.h"
#include "backend/host/host.h"

#include <strings.h>
#include <sys/statvfs.h>

// With less than this left, a disk counts as full.
enum { LEAST_FREE_BYTES = 256 << 10, LEAST_FREE_FILES = 8 };

Backend *backend_open(const BackendOptions *options, Error *error) {
    const char *name = options->soc_version;
    Strings names = {0};
    host_add_names(&names);
    const char *nearest = string_nearest(name, (const char *const *)names.items, names.count);
    Backend *backend = NULL;
    if (!nearest)
        backend = cann_open(options, error);
    else if (strcasecmp(name, nearest) == 0)
        backend = host_open(options, error);
    else
        error_set(error, ERROR_USAGE, "unknown -v \"%.60s\"; did you mean -v %s?", name, nearest);
    strings_free(&names);
    return backend;
}

void backend_close(Backend *backend) {
    if (backend)
        backend->close(backend);
}

void kernel_files_free(KernelFiles *files) {
    text_free(&files->object);
    text_free(&files->description);
}

// Some file systems do not count their blocks or files, and report none.
static bool is_disk_full(const char *folder) {
    struct statvfs disk;
    if (statvfs(folder, &disk) != 0)
        return false;
    if (disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < LEAST_FREE_BYTES)
        return true;
    return disk.f_files > 0 && disk.f_favail < LEAST_FREE_FILES;
}

bool attempt_blame_machine(const Attempt *attempt, Error *error) {
    if (error->kind == ERROR_MACHINE)
        return true;
    const char *wanted = process_shortage(&attempt->result);
    // A compiler that does not check its writes leaves short files, and says nothing.
    if (!wanted && is_disk_full(attempt->folder))
        wanted = "disk space";
    if (!wanted)
        return false;

    error_at(error, "likely for want of %s", wanted);
    error->kind = ERROR_MACHINE;
    return true;
}

void attempt_free(Attempt *attempt) {
    command_free(&attempt->command);
    text_free(&attempt->result.output);
    kernel_files_free(&attempt->files);
}
