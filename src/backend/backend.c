#include "backend/backend.h"

#include <sys/statvfs.h>

// With less than this left, a disk counts as full.
enum { LEAST_FREE_BYTES = 256 << 10, LEAST_FREE_FILES = 8 };

void backend_print_call(const Backend *backend, const Call *call, Text *text) {
    if (backend->print_call)
        backend->print_call(call, text);
    else
        call_describe(call, text);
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
