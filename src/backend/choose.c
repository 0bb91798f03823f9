#include "backend/choose.h"

#include "backend/cann/cann.h"
#include "backend/cann/chips.h"
#include "backend/cann/debug/debug.h"
#include "backend/cann/toolkit.h"
#include "backend/cann/warm.h"
#include "backend/host/host.h"

#include <strings.h>

Backend *backend_open(const BackendOptions *options, Error *error) {
    const char *name = options->soc_version;
    Strings names = {0};
    host_add_names(&names);
    const char *nearest = string_nearest(name, (const char *const *)names.items, names.count);
    Backend *backend = NULL;
    if (!nearest)
        backend = options->debug_config ? debug_open(options, error) : cann_open(options, error);
    else if (options->debug_config)
        error_set(error, ERROR_USAGE,
                  "-d rebuilds Ascend kernels; there is no debug build for -v %s", name);
    else if (strcasecmp(name, nearest) == 0)
        backend = host_open(options, error);
    else
        error_set(error, ERROR_USAGE, "unknown -v \"%.60s\"; did you mean -v %s?", name, nearest);
    strings_free(&names);

    if (backend)
        backend->variables = options->variables;

    if (backend && options->warm_opc && nearest)
        warm_opc_decline("host kernels need no opc");
    if (backend && options->warm_opc && options->debug_config)
        warm_opc_decline("a debug build runs each opc afresh");
    return backend;
}

bool backend_soc_serves(const char *soc, const char *soc_version) {
    if (host_owns_soc(soc))
        return host_soc_serves(soc, soc_version);
    return strcasecmp(soc, soc_version) == 0 || string_equal(soc, chip_soc(soc_version));
}

bool backend_skips_type(const char *soc_version, const char *type) {
    return cann_skips_type(type) && !(soc_version && host_has_name(soc_version));
}

char *backend_toolkit_version(const char *root) {
    return toolkit_stated_version(root);
}

KeyMatching backend_soc_matching(const char *soc) {
    return host_owns_soc(soc) ? MATCH_KEY_TEXT : MATCH_KEY_BYTES;
}
