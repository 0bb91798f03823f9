#include "backend/cann/cann.h"

#include "backend/cann/aoe.h"
#include "backend/cann/fingerprint.h"
#include "backend/cann/opc.h"
#include "backend/cann/outputs.h"
#include "backend/cann/warm.h"
#include "base/log.h"
#include "call/identity.h"
#include "call/key.h"

typedef struct {
    Backend backend;
    Toolkit toolkit;
    Aoe aoe; // without a program unless we tune
    SuperKernel super_kernel;
    char *notice;
    WarmOpc *warm; // NULL unless compiles may be forked
} Cann;

static OpcJob make_opc_job(const Cann *cann, const Call *call, const char *name) {
    bool pcie_through = call->pcie_through && cann->backend.key_spelling & KEY_PCIE_THROUGH;
    return opc_job_make(&cann->toolkit, call, name, &cann->super_kernel, pcie_through);
}

// Twins differ only in their suffix, which stands for the first level of determinism too.
static char *kernel_name(const Request *request) {
    Call twin = request_call(request);
    if (twin.has_deterministic_level)
        twin.deterministic_level -= twin.deterministic;
    twin.deterministic = false;
    Digest identity = call_digest(&twin, SAME_CALL);
    return string_format("static_kernel_%s_%.32s_d%d", twin.type, digest_hex(&identity).text,
                         request->deterministic);
}

static bool cann_describe(const Backend *backend, const Request *request, Recipe *recipe,
                          Error *error) {
    const Cann *cann = (const Cann *)backend;
    Call call = request_call(request);
    if (!key_knows_impl_mode(call.impl_mode))
        return error_set(error, ERROR_UNSUPPORTED,
                         "no key is known for impl_mode \"%.60s\", so its kernel would serve "
                         "calls of the default mode",
                         call.impl_mode);
    if (!opc_check_attributes(&call, error))
        return false;

    char *name = kernel_name(request);
    OpcJob job = make_opc_job(cann, &call, name);
    Hasher hasher = hasher_start();
    hasher_add_string(&hasher, cann->aoe.program ? cann->aoe.mode : "opc");
    hasher_add_string(&hasher, job.input.bytes);
    for (size_t i = 0; i < job.flags.count; i++)
        hasher_add_string(&hasher, job.flags.items[i]);
    *recipe = (Recipe){name, hasher_finish(&hasher), (double)job.input.size};
    opc_job_free(&job);
    return true;
}

static void cann_fingerprint(const Backend *backend, Fingerprint *fingerprint) {
    const Cann *cann = (const Cann *)backend;
    sources_add(fingerprint, &cann->toolkit, cann->aoe.program);
}

static bool prepare_warm_opc(Backend *backend, const char *folder, Error *error) {
    (void)error;
    Cann *cann = (Cann *)backend;
    if (cann->aoe.program)
        warm_opc_decline("aoe does the compiling");
    else
        cann->warm = warm_opc_open(backend, &cann->toolkit, folder);
    return true;
}

static bool run_compiler(const Cann *cann, const Call *call, const OpcJob *job, Attempt *attempt,
                         Error *error) {
    if (cann->aoe.program)
        return aoe_run(&cann->aoe, call, job->name, attempt, error);
    if (cann->warm)
        return warm_opc_run(cann->warm, job, attempt, error);
    return opc_run(&cann->toolkit, job, attempt, error);
}

static bool cann_compile(const Backend *backend, const Request *request, const Recipe *recipe,
                         Attempt *attempt, Error *error) {
    const Cann *cann = (const Cann *)backend;
    Call call = request_call(request);
    OpcJob job = make_opc_job(cann, &call, recipe->name);
    bool ok = run_compiler(cann, &call, &job, attempt, error);
    if (ok)
        outputs_ensure_support_info(&attempt->files.description, &call);
    opc_job_free(&job);
    return ok;
}

static void cann_close(Backend *backend) {
    Cann *cann = (Cann *)backend;
    warm_opc_close(cann->warm);
    toolkit_free(&cann->toolkit);
    free(cann->aoe.program);
    free(cann->notice);
    free(cann);
}

static void choose_tuner(Cann *cann, CompileMode mode) {
    const char *name = mode == MODE_AOE ? "aoe" : "tune";
    bool withdrawn = cann->toolkit.release >= TOOLKIT_RELEASE(9, 1);
    if (cann->toolkit.release >= TOOLKIT_RELEASE(9, 0))
        cann->notice = string_format("[WARNING] compile_mode=%s is being sunset%s", name,
                                     withdrawn ? "; compiling without tuning" : "");
    if (!withdrawn)
        cann->aoe = (Aoe){program_find("aoe"), mode == MODE_AOE ? "fast" : "static_kernel"};
    if (!cann->aoe.program)
        log_warning("-m %s: %s; compiling without tuning", name,
                    withdrawn ? "tuning is withdrawn from CANN 9.1 on" : "aoe is not on PATH");
}

static bool choose_super_kernel(Cann *cann, const char *options, Error *error) {
    bool known = false;
    if (!cann->aoe.program && !opc_ask_super_kernels(&cann->toolkit, &known, error))
        return false;

    if (cann->aoe.program)
        log_warning("aoe cannot build super kernels; building ordinary ones");
    else if (!known)
        log_warning("the opc of toolkit %s is too old for super kernels; building ordinary ones",
                    cann->toolkit.version);
    else
        cann->super_kernel = (SuperKernel){true, options};
    return true;
}

// The vendor writes the rarer modes as the default one, whose calls would then get their kernels.
static unsigned key_spelling(const Toolkit *toolkit) {
    bool pcie = string_equal(toolkit->soc, "ascend950") &&
                environment_value("OP_PCIE_THROUGH_ACCESS_HOST_MEM_CHECK_ENABLE");
    return KEY_EVERY_IMPL_MODE | (pcie ? KEY_PCIE_THROUGH : 0);
}

static unsigned other_spellings(const Toolkit *toolkit) {
    return KEY_LIST_SHARES_TYPE | KEY_OPTIONAL_PLACES | KEY_STRING_TERMINATED | KEY_NO_FALSE_VIEW |
           (toolkit->release < TOOLKIT_RELEASE(9, 0) ? KEY_EMPTY_STRING_WORD : 0);
}

Backend *cann_open(const BackendOptions *options, Error *error) {
    Cann *cann = memory_allocate(1, sizeof *cann);
    const Toolkit *toolkit = &cann->toolkit;
    if (!toolkit_find(&cann->toolkit, options->soc_version, error)) {
        cann_close(&cann->backend);
        return NULL;
    }
    if (options->mode >= MODE_TUNE)
        choose_tuner(cann, options->mode);
    if (options->super_kernel && !choose_super_kernel(cann, options->super_kernel_options, error)) {
        cann_close(&cann->backend);
        return NULL;
    }
    cann->backend = (Backend){
        .name = "cann",
        .soc = toolkit->soc,
        .device = toolkit->chip,
        .toolkit = toolkit->version,
        .version_line = toolkit->version_line,
        .mode = cann->aoe.program ? "tune" : "compile",
        .program = cann->aoe.program ? "aoe" : "opc",
        .notice = cann->notice,
        .key_spelling = key_spelling(toolkit),
        .other_spellings = other_spellings(toolkit),
        .checks_platform = true,
        .flattens_inputs = true,
        .cube_cores = toolkit->cube_cores,
        .vector_cores = toolkit->vector_cores,
        .super_kernel = cann->super_kernel.enabled,
        .one_at_a_time = cann->aoe.program,
        .assumed_peak = OPC_ASSUMED_PEAK,
        .describe = cann_describe,
        .fingerprint = cann_fingerprint,
        .prepare = options->warm_opc ? prepare_warm_opc : NULL,
        .compile = cann_compile,
        .close = cann_close,
    };
    return &cann->backend;
}

bool cann_skips_type(const char *type) {
    return string_equal(type, "FlashAttentionScore") ||
           string_equal(type, "FlashAttentionScoreGrad");
}
