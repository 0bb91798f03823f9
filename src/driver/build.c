#include "driver/build.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/units.h"

typedef struct {
    Build *build;
    ARRAY(Job *) jobs;
    Progress progress;
} Batch;

static bool check_description(const Text *description, Error *error) {
    Arena arena = {0};
    KernelLaunch launch;
    bool ok =
        kernel_launch_parse(text_string(description), description->size, &arena, &launch, error) ||
        error_at(error, "the kernel's .json");
    arena_free(&arena);
    return ok;
}

// The first line is the vendor's, which users' scripts look for.
static void keep_log(Build *build, Job *job, const Attempt *attempt) {
    Text log = {0};
    Error ignored;
    text_format(&log, "op_compiler call %s %s, command is : ", build->backend->program,
                job->reason ? "failed" : "succeeded");
    strings_join(&attempt->command.arguments, " ", &log);
    text_format(&log, "\n%s", text_string(&attempt->result.output));
    spool_put(&build->spool, &log, &job->log, &ignored);
    text_free(&log);
}

static bool compile(Build *build, Job *job, Attempt *attempt, Error *error) {
    char *folder = scratch_add_folder(&build->scratch, error);
    if (!folder)
        return false;
    *attempt = (Attempt){folder, build->options.timeout};
    bool ok =
        build->backend->compile(build->backend, &job->request, &job->recipe, attempt, error) &&
        check_description(&attempt->files.description, error);
    tree_remove(folder);
    free(folder);
    job->seconds = attempt->result.seconds;
    job->peak_memory = attempt->result.peak_memory;
    return ok;
}

static bool keep_files(Build *build, Job *job, const KernelFiles *files, Error *error) {
    return spool_put(&build->spool, &files->object, &job->object, error) &&
           spool_put(&build->spool, &files->description, &job->description, error);
}

static void run_job(void *context, size_t index) {
    Batch *batch = context;
    Job *job = batch->jobs.items[index];
    Attempt attempt = {0};
    Error error;
    if (compile(batch->build, job, &attempt, &error) &&
        keep_files(batch->build, job, &attempt.files, &error)) {
        job->outcome = OUTCOME_COMPILED;
        log_debug("compiled %s in %s", job->recipe.name, units_duration(job->seconds).text);
    } else if (!interrupt_pending()) {
        job->outcome = OUTCOME_FAILED;
        job->reason = string_copy(error.message);
    }
    keep_log(batch->build, job, &attempt);
    attempt_free(&attempt);
    progress_step(&batch->progress);
}

static void compile_planned(Build *build) {
    Batch batch = {build};
    for (size_t i = 0; i < build->plan->jobs.count; i++)
        ARRAY_PUSH(&batch.jobs, build->plan->jobs.items[i]);
    progress_start(&batch.progress, "compiled", batch.jobs.count);
    pool_run(&build->options.limits, batch.jobs.count, run_job, &batch);
    progress_finish(&batch.progress);
    free(batch.jobs.items);
}

bool build_run(Build *build, Plan *plan, Backend *backend, const BuildOptions *options,
               Error *error) {
    *build = (Build){plan, backend, *options};
    if (!scratch_open(&build->scratch, error) ||
        !spool_open(&build->spool, build->scratch.path, error) ||
        (backend->prepare && !backend->prepare(backend, build->scratch.path, error)))
        return false;
    compile_planned(build);
    return interrupt_check(error);
}

void build_free(Build *build) {
    spool_close(&build->spool);
    scratch_close(&build->scratch);
}
