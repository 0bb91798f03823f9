#include "backend/backend.h"

#include "backend/cann/cann.h"
#include "backend/host/host.h"

#include <strings.h>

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

void attempt_free(Attempt *attempt) {
    command_free(&attempt->command);
    text_free(&attempt->result.output);
    kernel_files_free(&attempt->files);
}
