#include "backend/backend.h"

#include "backend/host/host.h"

#include <strings.h>

Backend *backend_open(const BackendOptions *options, Error *error) {
    Strings names = {0};
    host_add_names(&names);
    bool is_host = false;
    for (size_t i = 0; i < names.count; i++)
        is_host |= strcasecmp(options->soc_version, names.items[i]) == 0;
    strings_free(&names);
    if (is_host)
        return host_open(options, error);
    error_set(error, ERROR_USAGE, "unknown -v \"%.60s\"; type -v host", options->soc_version);
    return NULL;
}

void backend_close(Backend *backend) {
    if (backend)
        backend->close(backend);
}

void attempt_free(Attempt *attempt) {
    command_free(&attempt->command);
    text_free(&attempt->result.output);
    text_free(&attempt->files.object);
    text_free(&attempt->files.description);
}
