#include "driver/debug_build.h"

#include "backend/cann/fingerprint.h"
#include "backend/cann/opc.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/units.h"
#include "driver/attempt.h"
#include "driver/debug_log.h"
#include "driver/debug_pack.h"

typedef struct {
    DebugBuild *build;
    double timeout;
    Progress progress;
    Error fault; // of the machine; its kind is 0 if there was none
} Batch;

// Takes the kernel. Many calls can share a dynamic one.
static void add_job(DebugBuild *build, InstalledKernel *kernel) {
    for (size_t i = 0; i < build->jobs.count; i++) {
        if (string_equal(build->jobs.items[i].kernel.name, kernel->name)) {
            installed_kernel_free(kernel);
            return;
        }
    }
    ARRAY_PUSH(&build->jobs, (DebugJob){*kernel});
}

bool debug_build_add_name(DebugBuild *build, const char *name, Error *error) {
    InstalledKernel kernel;
    bool ok = installed_kernel_find(&build->compiler.installation, name, &kernel, error);
    if (ok)
        add_job(build, &kernel);
    else
        installed_kernel_free(&kernel);
    return ok || error_at(error, "-k");
}

static bool add_dump(DebugBuild *build, const ScanCall *source, Error *error) {
    if (!source->notes.bin_info)
        return error_set(error, ERROR_INVALID,
                         "there is no bin_info to name the kernel that ran; use the dumps in a "
                         "<pid>_debug folder, or -k");
    InstalledKernel kernel;
    bool ok = installed_kernel_load(source->notes.bin_info, &source->call, &kernel, error);
    if (ok)
        add_job(build, &kernel);
    else
        installed_kernel_free(&kernel);
    return ok || error_at(error, "bin_info");
}

bool debug_build_add_dumps(DebugBuild *build, const Scan *scan, const Strings *excluded_types,
                           Error *error) {
    size_t unusable = scan->problems.count;
    for (size_t i = 0; i < scan->calls.count && !interrupt_pending(); i++) {
        const ScanCall *source = scan->calls.items[i];
        if (!strings_contain(excluded_types, source->call.type) &&
            !add_dump(build, source, error)) {
            log_error("%s: %s", source->paths[0], error->message);
            unusable++;
        }
    }
    if (unusable > 0)
        return error_set(error, ERROR_FAILED, "no package: %s cannot be used",
                         units_count(unusable, "dump").text);
    if (build->jobs.count == 0)
        return error_set(error, ERROR_FAILED, "no package: %s",
                         scan->calls.count > 0 ? "every call is excluded"
                                               : "there is no .json file under -p");
    return interrupt_check(error);
}

static bool compile(DebugBuild *build, DebugJob *job, Attempt *attempt, Error *error) {
    attempt->folder = job->folder = scratch_add_folder(&build->scratch, error);
    if (!job->folder)
        return false;
    if (!debug_compiler_run(&build->compiler, &job->kernel, attempt, error)) {
        attempt_blame_machine(attempt, error);
        return false;
    }
    return spool_put(&build->spool, &attempt->files.object, &job->object, error) &&
           spool_put(&build->spool, &attempt->files.description, &job->description, error);
}

static PoolResult run_job(void *context, PoolTurn turn) {
    Batch *batch = context;
    DebugJob *job = &batch->build->jobs.items[turn.index];
    Attempt attempt = {.timeout = batch->timeout};
    Error error;
    PoolVerdict verdict = POOL_DONE;
    if (compile(batch->build, job, &attempt, &error))
        log_debug("compiled %s in %s", job->kernel.name,
                  units_duration(attempt.result.seconds).text);
    else
        verdict = attempt_judge(&attempt, turn, job->kernel.name, &error, &batch->fault);

    if (verdict == POOL_FAILED)
        job->reason = string_copy(error.message);
    if (verdict == POOL_DONE || verdict == POOL_FAILED) {
        debug_log_note(batch->build, job, &attempt);
        progress_step(&batch->progress);
    } else if (job->folder) {
        tree_remove(job->folder);
        free(job->folder);
        job->folder = NULL;
    }
    attempt_free(&attempt);
    return (PoolResult){verdict, attempt.result.peak_memory};
}

static void list_toolkit(const void *toolkit, Fingerprint *fingerprint) {
    sources_add(fingerprint, toolkit, false);
}

static bool compile_all(DebugBuild *build, const BuildOptions *options, Error *error) {
    if (!scratch_open(&build->scratch, error) ||
        !spool_open(&build->spool, build->scratch.path, error))
        return false;
    ToolchainWatch watch;
    toolchain_watch_start(&watch, list_toolkit, &build->compiler.toolkit);

    Batch batch = {build, options->timeout};
    progress_start(&batch.progress, "compiled", build->jobs.count);
    PoolLimits limits = {.ceiling = options->jobs,
                         .max_memory = options->max_memory,
                         .assumed_peak = OPC_ASSUMED_PEAK};
    pool_run(&limits, build->jobs.count, run_job, &batch);
    progress_finish(&batch.progress);

    if (!interrupt_check(error) || !toolchain_watch_check(&watch, error))
        return false;
    *error = batch.fault;
    return batch.fault.kind == 0;
}

// A package that lacked a kernel would let the fault under study go unchecked.
static bool check_jobs(const DebugBuild *build, const Destination *destination, Error *error) {
    size_t failed = 0;
    for (size_t i = 0; i < build->jobs.count; i++) {
        const DebugJob *job = &build->jobs.items[i];
        if (job->reason)
            log_error("%s: %s", job->kernel.name, job->reason);
        failed += job->reason != NULL;
    }
    return failed == 0 ||
           error_set(error, ERROR_FAILED, "no package: %zu of %s failed; see %s_compile_log/",
                     failed, units_count(build->jobs.count, "kernel").text, destination->name);
}

bool debug_build_run(DebugBuild *build, const BuildOptions *options, const Destination *destination,
                     Error *error) {
    if (!compile_all(build, options, error))
        return false;
    Error log_fault;
    bool logged = debug_log_write(build, destination, &log_fault);
    if (!logged && !interrupt_pending())
        log_error("%s", log_fault.message);
    bool ok = check_jobs(build, destination, error) &&
              (logged || error_set(error, ERROR_FAILED, "no package: opc's files were not kept")) &&
              debug_pack_write(build, destination, error);
    if (!ok && interrupt_pending())
        debug_log_clear(destination);
    return ok;
}

void debug_build_free(DebugBuild *build) {
    for (size_t i = 0; i < build->jobs.count; i++) {
        installed_kernel_free(&build->jobs.items[i].kernel);
        free(build->jobs.items[i].folder);
        free(build->jobs.items[i].reason);
    }
    free(build->jobs.items);
    spool_close(&build->spool);
    scratch_close(&build->scratch);
    debug_compiler_free(&build->compiler);
}
