#include "backend/host/tune/candidate.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

typedef struct {
    const Workshop *workshop;
    Candidate *const *candidates;
    double deadline;
} Batch;

Candidate *candidate_make(const Workshop *workshop, const Request *request, Variant variant) {
    Candidate *candidate = memory_allocate(1, sizeof *candidate);
    Error ignored;
    candidate->variant = variant;
    if (program_make(&candidate->program, request, workshop->compiler->target, &candidate->variant,
                     &ignored))
        return candidate;
    candidate_free(candidate);
    return NULL;
}

static bool fetch_or_compile(const Workshop *workshop, const Program *program, Attempt *attempt,
                             const char *path, Error *error) {
    const Text *object = &attempt->files.object;
    if (kernel_cache_load(workshop->tuning->kernels, &program->recipe, &attempt->files))
        return file_write(path, object->bytes, object->size, error);
    return program_compile(program, workshop->compiler, attempt, error);
}

static bool build(const Workshop *workshop, Candidate *candidate, Attempt *attempt, Error *error) {
    if (!candidate->folder)
        candidate->folder = scratch_add_folder(workshop->tuning->scratch, error);
    if (!candidate->folder)
        return false;

    attempt->folder = candidate->folder;
    char *path = path_join(candidate->folder, COMPILER_OUTPUT);
    if (!fetch_or_compile(workshop, &candidate->program, attempt, path, error)) {
        attempt_blame_machine(attempt, error);
        free(path);
        return false;
    }

    candidate->path = path;
    candidate->files = attempt->files;
    candidate->effort = (CompileEffort){attempt->result.seconds, attempt->result.peak_memory};
    attempt->files = (KernelFiles){0};
    return true;
}

static PoolResult build_one(void *context, PoolTurn turn) {
    const Batch *batch = context;
    Candidate *candidate = batch->candidates[turn.index];
    Attempt attempt = {.timeout = batch->deadline - clock_seconds()};
    if (attempt.timeout <= 0)
        return (PoolResult){POOL_FAILED};

    Error error;
    PoolVerdict verdict = POOL_DONE;
    if (!build(batch->workshop, candidate, &attempt, &error)) {
        log_debug("%s: %s", candidate->program.recipe.name, error.message);
        verdict = error.kind == ERROR_MACHINE && !turn.alone ? POOL_STARVED : POOL_FAILED;
        if (process_was_killed(&attempt.result))
            error.kind = ERROR_MACHINE;
        if (verdict == POOL_FAILED && !attempt.result.timed_out)
            candidate->fault = error;
    }
    attempt_free(&attempt);
    return (PoolResult){verdict, attempt.result.peak_memory};
}

void candidates_build(Workshop *workshop, Candidate *const *candidates, size_t count,
                      double deadline) {
    pool_run(&workshop->tuning->limits, count, build_one, &(Batch){workshop, candidates, deadline});
    for (size_t i = 0; i < count; i++) {
        workshop->compile_seconds += candidates[i]->effort.seconds;
        workshop->compile_count += candidates[i]->effort.seconds > 0;
    }
}

Racer candidate_racer(const Candidate *candidate) {
    const Program *program = &candidate->program;
    return (Racer){candidate->path, program->recipe.name, lowering_block_count(&program->lowering),
                   (size_t)program->lowering.scratch_size};
}

void candidate_keep(const Workshop *workshop, const Candidate *candidate) {
    if (candidate->path)
        kernel_cache_store(workshop->tuning->kernels, &candidate->program.recipe,
                           &candidate->files);
}

void candidate_free(Candidate *candidate) {
    if (candidate->folder)
        tree_remove(candidate->folder);
    free(candidate->folder);
    free(candidate->path);
    kernel_files_free(&candidate->files);
    program_free(&candidate->program);
    free(candidate->variant.choices.items);
    free(candidate);
}
