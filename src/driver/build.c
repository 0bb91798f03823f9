#include "driver/build.h"

#include "base/interrupt.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/units.h"
#include "cache/history.h"
#include "driver/collision.h"
#include "driver/job.h"
#include "driver/tune.h"

#include <math.h>

typedef struct {
    Job *job;
    double seconds; // as expected
} Queued;

// The jobs that the cache did not have.
typedef struct {
    Build *build;
    ARRAY(Queued) queue;
    uint64_t known_peak, assumed_peak;
    Progress progress;
} Batch;

// The jobs that are looked up in the cache, in the order of their keys.
typedef struct {
    Build *build;
    ARRAY(Job *) jobs;
} Wanted;

static bool take_kernel(void *context, size_t index, const Text *entry, bool from_remote) {
    const Wanted *wanted = context;
    Job *job = wanted->jobs.items[index];
    if (!job_adopt(wanted->build, job, entry))
        return false;

    if (job->seconds > 0) // this run's tuning put it there
        job->outcome = OUTCOME_COMPILED;
    else
        job->from_remote = from_remote;
    return true;
}

static void fetch_planned(Build *build) {
    Wanted wanted = {build};
    Lookup lookup = {SHELF_KERNELS, .threads = build->options.jobs, .take = take_kernel,
                     .context = &wanted};
    for (size_t i = 0; i < build->plan->jobs.count; i++) {
        Job *job = build->plan->jobs.items[i];
        if (job->outcome != OUTCOME_PLANNED)
            continue;
        ARRAY_PUSH(&wanted.jobs, job);
        ARRAY_PUSH(&lookup.keys, kernel_cache_key(&build->kernels, &job->recipe));
    }

    tiers_gather(build->kernels.tiers, &lookup);
    free(lookup.keys.items);
    free(wanted.jobs.items);
}

static PoolResult run_job(void *context, PoolTurn turn) {
    Batch *batch = context;
    Job *job = batch->queue.items[turn.index].job;
    PoolResult result = job_run(batch->build, job, turn);
    if (job->outcome != OUTCOME_PLANNED)
        progress_step(&batch->progress);
    return result;
}

static int longest_first(const void *left, const void *right) {
    const Queued *a = left, *b = right;
    if (a->seconds != b->seconds)
        return a->seconds > b->seconds ? -1 : 1;
    if (a->job->recipe.cost != b->job->recipe.cost)
        return a->job->recipe.cost > b->job->recipe.cost ? -1 : 1;
    return digest_compare(&a->job->recipe.digest, &b->job->recipe.digest);
}

// A new shape is expected to cost what its type last did, and a new type to be the longest of all.
static void enqueue(Batch *batch, Job *job, const History *history) {
    CompileEffort effort = history_find(history, job->recipe.name);
    if (effort.seconds == 0)
        effort = history_find(history, job->request.call->type);
    if (effort.seconds == 0) {
        effort.seconds = INFINITY;
        batch->assumed_peak = batch->build->backend->assumed_peak;
    }
    batch->known_peak = MAX(batch->known_peak, effort.peak_memory);
    ARRAY_PUSH(&batch->queue, (Queued){job, effort.seconds});
}

static void record(const Job *job, History *history) {
    CompileEffort effort = {job->seconds, job->peak_memory};
    history_add(history, job->recipe.name, effort);
    history_add(history, job->request.call->type, effort);
}

static void compile_planned(Build *build, History *history) {
    const Plan *plan = build->plan;
    Batch batch = {build};
    for (size_t i = 0; i < plan->jobs.count; i++)
        if (plan->jobs.items[i]->outcome == OUTCOME_PLANNED)
            enqueue(&batch, plan->jobs.items[i], history);
    ARRAY_SORT(&batch.queue, longest_first);
    PoolLimits limits = {.ceiling = build->backend->one_at_a_time ? 1 : build->options.jobs,
                         .max_memory = build->options.max_memory,
                         .assumed_peak = batch.assumed_peak,
                         .known_peak = batch.known_peak};
    progress_start(&batch.progress, "compiled", batch.queue.count);
    pool_run(&limits, batch.queue.count, run_job, &batch);
    progress_finish(&batch.progress);
    for (size_t i = batch.queue.count; i-- > 0;)
        if (batch.queue.items[i].job->outcome == OUTCOME_COMPILED)
            record(batch.queue.items[i].job, history);
    free(batch.queue.items);
}

static bool prepare(Build *build, Error *error) {
    Backend *backend = build->backend;
    if (build->prepared || build->options.dry_run)
        return true;
    build->prepared = true;
    if (!kernel_cache_watch(&build->kernels, backend, &build->watch, error))
        return false;

    backend->cache = build->kernels.tiers->local;
    backend->toolchain = build->kernels.toolchain;
    return !backend->prepare || backend->prepare(backend, build->scratch.path, error);
}

// A toolchain in flux explains any failure, and would make a mixed package.
static bool check_machine(Build *build, Error *error) {
    toolchain_watch_stop(&build->watch);
    if (build->prepared && !toolchain_watch_check(&build->watch, error))
        return false;
    if (build->fault.kind == 0)
        return true;
    *error = build->fault;
    return false;
}

static bool compile_misses(Build *build, Error *error) {
    Backend *backend = build->backend;
    size_t misses = plan_count_jobs(build->plan, OUTCOME_PLANNED);
    if (misses == 0)
        return true;
    log_note("compiling %s for %s; %zu more in the cache", units_count(misses, "kernel").text,
             backend->device, plan_count_jobs(build->plan, OUTCOME_CACHED));
    if (!prepare(build, error))
        return false;
    History history;
    history_open(&history, build->kernels.tiers->local, backend->program);
    compile_planned(build, &history);
    history_close(&history);
    return true;
}

bool build_run(Build *build, Plan *plan, Backend *backend, Tiers *tiers,
               const BuildOptions *options, Error *error) {
    *build = (Build){plan, backend, *options, kernel_cache_make(tiers, backend),
                     .launches_lock = PTHREAD_MUTEX_INITIALIZER};
    if (!options->dry_run && (!scratch_open(&build->scratch, error) ||
                              !spool_open(&build->spool, build->scratch.path, error)))
        return false;
    if (backend->tune && !(prepare(build, error) && tune_jobs(build, error)))
        return false;
    fetch_planned(build);

    bool ok = true;
    if (!options->dry_run && !interrupt_pending()) {
        ok = compile_misses(build, error);
        cache_count_uses(tiers->local, plan_count_jobs(plan, OUTCOME_CACHED),
                         plan_count_jobs(plan, OUTCOME_COMPILED) +
                             plan_count_jobs(plan, OUTCOME_FAILED));
    }
    if (!ok || !interrupt_check(error) || !check_machine(build, error))
        return false;
    collisions_resolve_built(plan);
    return true;
}

void build_free(Build *build) {
    toolchain_watch_stop(&build->watch);
    arena_free(&build->launches);
    spool_close(&build->spool);
    scratch_close(&build->scratch);
}
