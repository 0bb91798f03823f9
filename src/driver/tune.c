#include "driver/tune.h"

#include "base/parallel.h"

static bool adopt(const Backend *backend, Job *job, const TuningSubject *subject, Error *error) {
    Recipe recipe;
    if (!backend->describe(backend, &job->request, &recipe, error))
        return false;
    free(job->recipe.name);
    job->recipe = recipe;
    job->gain = subject->gain;
    job->seconds = subject->effort.seconds;
    job->peak_memory = subject->effort.peak_memory;
    return true;
}

bool tune_jobs(Build *build, Error *error) {
    const BuildOptions *options = &build->options;
    Backend *backend = build->backend;
    Job **jobs = build->plan->jobs.items;
    Tuning tuning = {.seconds = options->tune_seconds,
                     .threads = options->run_threads > 0 ? options->run_threads : processor_count(),
                     .only_cached = options->dry_run,
                     .kernels = &build->kernels,
                     .scratch = &build->scratch,
                     .limits = {options->jobs, options->max_memory, backend->assumed_peak}};
    for (size_t i = 0; i < build->plan->jobs.count; i++)
        if (jobs[i]->outcome == OUTCOME_PLANNED)
            ARRAY_PUSH(&tuning.subjects,
                       (TuningSubject){jobs[i]->request, jobs[i]->weight, jobs[i]->use});
    bool ok = backend->tune(backend, &tuning, error);
    for (size_t i = 0, next = 0; ok && next < tuning.subjects.count; i++)
        if (jobs[i]->outcome == OUTCOME_PLANNED)
            ok = adopt(backend, jobs[i], &tuning.subjects.items[next++], error);
    free(tuning.subjects.items);
    return ok;
}
