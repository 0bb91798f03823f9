#include "backend/host/host.h"

#include "backend/host/tune/tuner.h"
#include "base/file.h"
#include "base/log.h"
#include "ops/describe.h"

#include <strings.h>

// For -v, in place of a level.
#define THIS_MACHINE "host"

typedef struct {
    Backend backend;
    Compiler compiler;
    Tuner tuner;
} Host;

// The usual program, or the one that tuning chose in its place.
static bool chosen_program(Program *program, const Host *host, const Request *request,
                           Error *error) {
    if (!program_make(program, request, host->compiler.target, NULL, error))
        return false;
    const Variant *variant = tuner_find(&host->tuner, program->recipe.name);
    if (!variant)
        return true;
    program_free(program);
    return program_make(program, request, host->compiler.target, variant, error);
}

static bool host_describe(const Backend *backend, const Request *request, Recipe *recipe,
                          Error *error) {
    Program program;
    bool ok = chosen_program(&program, (const Host *)backend, request, error);
    *recipe = program.recipe;
    program.recipe.name = NULL;
    program_free(&program);
    return ok;
}

static void host_fingerprint(const Backend *backend, Fingerprint *fingerprint) {
    compiler_fingerprint(&((const Host *)backend)->compiler, fingerprint);
}

static bool host_prepare(Backend *backend, const char *folder, Error *error) {
    (void)backend;
    return compiler_write_headers(folder, error);
}

static bool host_tune(Backend *backend, Tuning *tuning, Error *error) {
    Host *host = (Host *)backend;
    return tuner_run(&host->tuner, tuning, &host->compiler, error);
}

static bool host_compile(const Backend *backend, const Request *request, const Recipe *recipe,
                         Attempt *attempt, Error *error) {
    (void)recipe;
    const Host *host = (const Host *)backend;
    Program program;
    bool ok = chosen_program(&program, host, request, error) &&
              program_compile(&program, &host->compiler, attempt, error);
    program_free(&program);
    return ok;
}

static void host_close(Backend *backend) {
    compiler_free(&((Host *)backend)->compiler);
    tuner_free(&((Host *)backend)->tuner);
    free(backend);
}

void host_add_names(Strings *names) {
    strings_add(names, THIS_MACHINE);
    for (size_t i = 0; i < target_count; i++)
        strings_add(names, targets[i].name);
}

bool host_owns_soc(const char *soc) {
    return target_find(soc) != NULL;
}

bool host_has_name(const char *soc_version) {
    return strcasecmp(soc_version, THIS_MACHINE) == 0 || host_owns_soc(soc_version);
}

bool host_soc_serves(const char *soc, const char *soc_version) {
    if (strcasecmp(soc_version, THIS_MACHINE) == 0)
        return target_runs_here(target_find(soc));
    return strcasecmp(soc, soc_version) == 0;
}

Backend *host_open(const BackendOptions *options, Error *error) {
    const char *name = options->soc_version;
    const Target *target = strcasecmp(name, THIS_MACHINE) == 0 ? target_best() : target_find(name);
    if (!target) {
        error_set(error, ERROR_USAGE,
                  "this processor is below x86-64-v2 and armv8-a; name the "
                  "level to build for, such as -v x86-64-v3");
        return NULL;
    }
    bool tunes = options->mode >= MODE_TUNE;
    if (tunes && !target_runs_here(target)) {
        error_set(error, ERROR_USAGE,
                  "tuning times kernels, and this machine cannot run %s; tune on "
                  "one that can, or drop -m",
                  target->name);
        return NULL;
    }
    if (options->super_kernel)
        log_warning("super kernels exist only on Ascend; building ordinary ones");
    Host *host = memory_allocate(1, sizeof *host);
    if (!compiler_find(&host->compiler, target, error)) {
        host_close(&host->backend);
        return NULL;
    }
    host->backend = (Backend){
        .name = "host",
        .soc = target->name,
        .device = target->name,
        .toolkit = host->compiler.version,
        .version_line = "op_compiler_version=" OP_COMPILER_VERSION "\n",
        .mode = tunes ? "tune" : "compile",
        .program = path_name(host->compiler.words.items[0]),
        .assumed_peak = UINT64_C(96) << 20,
        .describe = host_describe,
        .fingerprint = host_fingerprint,
        .prepare = host_prepare,
        .tune = tunes ? host_tune : NULL,
        .compile = host_compile,
        .print_call = operator_describe,
        .close = host_close,
    };
    return &host->backend;
}
