#include "driver/job.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "base/units.h"

static void fail(Job *job, const Error *error) {
    if (interrupt_pending())
        return;
    job->outcome = OUTCOME_FAILED;
    job->reason = string_copy(error->message);
}

static bool keep_files(Build *build, Job *job, const KernelFiles *files, Error *error) {
    if (build->options.dry_run)
        return true;
    return spool_put(&build->spool, &files->object, &job->object, error) &&
           spool_put(&build->spool, &files->description, &job->description, error);
}

// Here, on the workers, since the package is written by one thread.
static bool read_launch(Build *build, Job *job, const Text *description, Error *error) {
    Arena parsed = {0};
    KernelLaunch launch;
    bool ok =
        kernel_launch_parse(text_string(description), description->size, &parsed, &launch, error) ||
        error_at(error, "the kernel's .json");
    if (ok) {
        pthread_mutex_lock(&build->launches_lock);
        launch.symbol = arena_string(&build->launches, launch.symbol);
        launch.workspace.items = arena_copy(&build->launches, launch.workspace.items,
                                            launch.workspace.count * sizeof(int64_t));
        pthread_mutex_unlock(&build->launches_lock);
        job->launch = launch;
    }
    arena_free(&parsed);
    return ok;
}

static bool adopt_files(Build *build, Job *job, const KernelFiles *files) {
    Error ignored;
    if (!read_launch(build, job, &files->description, &ignored) ||
        !keep_files(build, job, files, &ignored))
        return false;
    job->outcome = OUTCOME_CACHED;
    return true;
}

bool job_adopt(Build *build, Job *job, const Text *entry) {
    KernelFiles files = {0};
    bool hit = kernel_cache_unpack(entry, &files) && adopt_files(build, job, &files);
    kernel_files_free(&files);
    return hit;
}

// Another process that shares the local cache may have compiled it meanwhile.
static bool look_again(Build *build, Job *job) {
    KernelFiles files = {0};
    bool hit =
        kernel_cache_load(&build->kernels, &job->recipe, &files) && adopt_files(build, job, &files);
    kernel_files_free(&files);
    return hit;
}

static void remove_folder(Job *job) {
    if (job->folder)
        tree_remove(job->folder);
    free(job->folder);
    job->folder = NULL;
}

static bool attempt_compile(Build *build, Job *job, Attempt *attempt, Error *error) {
    const Backend *backend = build->backend;
    job->folder = scratch_add_folder(&build->scratch, error);
    if (!job->folder)
        return false;

    *attempt = (Attempt){job->folder, build->options.timeout};
    bool ok = backend->compile(backend, &job->request, &job->recipe, attempt, error);
    if (ok && !job->recipe.is_dynamic)
        ok = read_launch(build, job, &attempt->files.description, error);
    if (!ok)
        attempt_blame_machine(attempt, error);

    if (!backend->rebuilder)
        remove_folder(job);
    job->seconds = attempt->result.seconds;
    job->peak_memory = attempt->result.peak_memory;
    return ok;
}

// What follows a failed attempt. POOL_FAILED is the kernel's own failure. With POOL_STOP the
// machine has failed even a compiler that ran alone, and `fault` says so.
static PoolVerdict judge(const Attempt *attempt, PoolTurn turn, const char *subject,
                         const Error *failure, Error *fault) {
    if (interrupt_pending())
        return POOL_FAILED;
    if (!turn.alone && process_was_killed(&attempt->result)) {
        log_note("%s: %s; it will be tried again, alone", subject, failure->message);
        return POOL_AGAIN_ALONE;
    }
    if (failure->kind != ERROR_MACHINE)
        return POOL_FAILED;
    if (!turn.alone) {
        log_info("%s: %s; it will be tried again", subject, failure->message);
        return POOL_STARVED;
    }

    *fault = *failure;
    error_at(fault, "no package: the machine failed, even with one compiler at a time: %s",
             subject);
    return POOL_STOP;
}

// The first line is the vendor's, which users' scripts look for.
static void keep_log(Build *build, Job *job, const Attempt *attempt) {
    Text log = {0};
    text_format(&log, "op_compiler call %s %s, command is : ", build->backend->program,
                job->reason ? "failed" : "succeeded");
    strings_join(&attempt->command.arguments, " ", &log);
    text_format(&log, "\n%s", text_string(&attempt->result.output));

    Error ignored;
    spool_put(&build->spool, &log, &job->log, &ignored);
    text_free(&log);
}

static PoolResult compile(Build *build, Job *job, PoolTurn turn) {
    Attempt attempt = {0};
    Error error;
    PoolVerdict verdict = POOL_DONE;
    bool ok = attempt_compile(build, job, &attempt, &error);
    if (ok && !kernel_cache_store(&build->kernels, &job->recipe, &attempt.files))
        verdict = POOL_STOP;
    else if (!ok || !keep_files(build, job, &attempt.files, &error))
        verdict = judge(&attempt, turn, job->request.origin, &error, &build->fault);

    if (verdict == POOL_DONE) {
        job->outcome = OUTCOME_COMPILED;
        log_debug("compiled %s in %s", job->recipe.name, units_duration(job->seconds).text);
    }
    if (verdict == POOL_FAILED)
        fail(job, &error);
    if (job->outcome != OUTCOME_PLANNED)
        keep_log(build, job, &attempt);
    else
        remove_folder(job);
    attempt_free(&attempt);
    return (PoolResult){verdict, job->peak_memory};
}

// A process that holds a claim for longer than a compile may take has been stopped.
static void wait_for_claim(const Build *build, const Digest *key) {
    double start = clock_seconds(), timeout = build->options.timeout;
    while (!cache_claim(build->kernels.tiers->local, key) && !interrupt_pending() &&
           (timeout == 0 || clock_seconds() - start < timeout))
        clock_sleep(0.01);
}

PoolResult job_run(Build *build, Job *job, PoolTurn turn) {
    Digest key = kernel_cache_key(&build->kernels, &job->recipe);
    if (turn.postponed)
        wait_for_claim(build, &key);
    else if (!cache_claim(build->kernels.tiers->local, &key))
        return (PoolResult){POOL_LATER};
    bool settled = interrupt_pending() || look_again(build, job);
    PoolResult result = settled ? (PoolResult){POOL_DONE} : compile(build, job, turn);
    cache_release(build->kernels.tiers->local, &key);
    return result;
}
