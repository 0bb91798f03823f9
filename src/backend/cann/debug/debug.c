#include "backend/cann/debug/debug.h"

#include "backend/cann/debug/compile.h"
#include "backend/cann/debug/config.h"
#include "backend/cann/debug/listing.h"
#include "backend/cann/fingerprint.h"
#include "backend/cann/opc.h"
#include "base/map.h"

#include <string.h>
#include <strings.h>

// What a request points to.
typedef struct {
    InstalledKernel kernel;
    Call call;
} Found;

typedef struct {
    Backend backend;
    Strings words; // the debug options
    Toolkit toolkit;
    Installation installation;
    ARRAY(Found *) found;
    Map by_name; // of `found`
} Debug;

// Takes the kernel. Many calls can share a dynamic one.
static Request request_kernel(Debug *debug, InstalledKernel *kernel) {
    void **place = map_place(&debug->by_name, kernel->name, strlen(kernel->name));
    Found *found = *place;
    if (found) {
        installed_kernel_free(kernel);
    } else {
        *place = found = memory_allocate(1, sizeof *found);
        *found = (Found){*kernel, {.type = kernel->type}};
        ARRAY_PUSH(&debug->found, found);
    }
    return (Request){&found->call, found->kernel.name, .installed = &found->kernel};
}

static bool debug_find_name(Backend *backend, const char *name, Request *request, Error *error) {
    Debug *debug = (Debug *)backend;
    InstalledKernel kernel;
    bool ok = installed_kernel_find(&debug->installation, name, &kernel, error);
    if (ok)
        *request = request_kernel(debug, &kernel);
    else
        installed_kernel_free(&kernel);
    return ok;
}

static bool debug_find_object(Backend *backend, const char *object, const Call *call,
                              Request *request, Error *error) {
    InstalledKernel kernel;
    bool ok = installed_kernel_load(object, call, &kernel, error);
    if (ok)
        *request = request_kernel((Debug *)backend, &kernel);
    else
        installed_kernel_free(&kernel);
    return ok;
}

static cJSON *debug_list(const Backend *backend, const RebuiltKernels *kernels, Error *error) {
    return debug_listing_make(&((const Debug *)backend)->installation, kernels, error);
}

// Nothing is cached, so the digest need only tell this build's kernels apart.
static bool debug_describe(const Backend *backend, const Request *request, Recipe *recipe,
                           Error *error) {
    (void)backend;
    (void)error;
    const InstalledKernel *kernel = request->installed;
    *recipe = (Recipe){.name = string_copy(kernel->name),
                       .digest = digest_of(kernel->name, strlen(kernel->name)),
                       .folder = kernel->folder,
                       .is_dynamic = !kernel->is_static};
    return true;
}

static void debug_fingerprint(const Backend *backend, Fingerprint *fingerprint) {
    sources_add(fingerprint, &((const Debug *)backend)->toolkit, false);
}

static bool debug_run(const Backend *backend, const Request *request, const Recipe *recipe,
                      Attempt *attempt, Error *error) {
    (void)recipe;
    const Debug *debug = (const Debug *)backend;
    return debug_compile(&debug->toolkit, &debug->words, request->installed, attempt, error);
}

static void debug_close(Backend *backend) {
    Debug *debug = (Debug *)backend;
    for (size_t i = 0; i < debug->found.count; i++) {
        installed_kernel_free(&debug->found.items[i]->kernel);
        free(debug->found.items[i]);
    }
    free(debug->found.items);
    map_free(&debug->by_name);
    installation_free(&debug->installation);
    toolkit_free(&debug->toolkit);
    strings_free(&debug->words);
    free(debug);
}

static bool check_chip(const char *chip, Error *error) {
    if (strncasecmp(chip, "ascend950", strlen("ascend950")) == 0)
        return error_set(error, ERROR_USAGE, "-d: CANN has no debug build for Ascend 950");
    return true;
}

Backend *debug_open(const BackendOptions *options, Error *error) {
    static const Rebuilder rebuilder = {debug_find_name, debug_find_object, debug_list};
    Debug *debug = memory_allocate(1, sizeof *debug);
    Toolkit *toolkit = &debug->toolkit;
    bool ok = check_chip(options->soc_version, error) &&
              debug_config_read(options->debug_config, &debug->words, error) &&
              toolkit_find(toolkit, options->soc_version, error) &&
              check_chip(toolkit->soc, error) &&
              installation_open(&debug->installation, toolkit, error);
    if (!ok) {
        debug_close(&debug->backend);
        return NULL;
    }

    debug->backend = (Backend){
        .name = "cann",
        .soc = toolkit->soc,
        .device = toolkit->chip,
        .toolkit = toolkit->version,
        .version_line = toolkit->version_line,
        .mode = "compile",
        .program = "opc",
        .assumed_peak = OPC_ASSUMED_PEAK,
        .rebuilder = &rebuilder,
        .describe = debug_describe,
        .fingerprint = debug_fingerprint,
        .compile = debug_run,
        .close = debug_close,
    };
    return &debug->backend;
}
