#include "backend/host/tune/task.h"

#include "base/parallel.h"

// A typical core, for planning before anything has been timed.
#define OPERATIONS_PER_SECOND 50e9
#define BYTES_PER_SECOND 20e9

// The tasks that are looked up, in the order of their keys.
typedef struct {
    ARRAY(Task *) tasks;
    Arena *arena;
} Wanted;

static double expected_seconds(const Program *program) {
    double bytes = call_byte_count(&program->call, program->lowering.operations == 0);
    return MAX(program->lowering.operations / OPERATIONS_PER_SECOND, bytes / BYTES_PER_SECOND) +
           1e-8;
}

// Outside a graph, only its format shows that a tensor is a weight.
static uint64_t packed_inputs(const Call *call) {
    uint64_t packed = 0;
    size_t place = 0;
    CALL_EACH_TENSOR (call, tensor) {
        bool is_packed = tensor->format == FORMAT_PANELS || tensor->format == FORMAT_FRACTAL_NZ ||
                         tensor->format == FORMAT_FRACTAL_Z;
        if (is_packed && place < GRAPH_USE_MOST_INPUTS)
            packed |= UINT64_C(1) << place;
        place++;
    }
    return packed;
}

static double cold_byte_count(const Program *program, uint64_t cold_inputs) {
    double bytes = 0;
    CALL_EACH_TENSOR (&program->call, tensor) {
        if (cold_inputs & 1)
            bytes += tensor_byte_count(tensor);
        cold_inputs >>= 1;
    }
    return MIN(bytes, call_byte_count(&program->call, program->lowering.operations == 0));
}

bool task_make(Task *task, TuningSubject *subject, Workshop *workshop, Arena *arena) {
    const Target *target = workshop->compiler->target;
    Program usual;
    Error ignored;
    bool ok = program_make(&usual, &subject->request, target, NULL, &ignored);
    if (ok) {
        const Lowering *lowering = &usual.lowering;
        TuningConditions conditions = {workshop->tuning->threads, subject->use.cold_inputs};
        if (subject->use.launches == 0)
            conditions.cold_inputs = packed_inputs(&usual.call);

        *task = (Task){.subject = subject,
                       .usual_name = arena_string(arena, usual.recipe.name),
                       .family = lowering->parts.count > 0 ? lowering->parts.items->family : "",
                       .usual_digest = usual.recipe.digest,
                       .key = tuning_result_key(&subject->request, target, &conditions),
                       .cold_bytes = cold_byte_count(&usual, conditions.cold_inputs),
                       .settled = lowering->knobs.count == 0,
                       .search = {.workshop = workshop,
                                  .request = &subject->request,
                                  .conditions = conditions,
                                  .seconds = expected_seconds(&usual)}};
    }
    program_free(&usual);
    return ok;
}

// An earlier result stands, so that a rebuild repeats; only a larger budget reopens a search.
static bool take_result(Task *task, const Text *entry, Arena *arena) {
    TuningResult result;
    if (!tuning_result_parse(entry, arena, &result))
        return false;

    free(task->result.choices.items);
    task->result = result;
    task->settled = result.complete || result.budget >= task->search.workshop->tuning->seconds;
    return true;
}

static bool recall(void *context, size_t index, const Text *entry, bool from_remote) {
    (void)from_remote;
    Wanted *wanted = context;
    if (!take_result(wanted->tasks.items[index], entry, wanted->arena))
        return false;
    wanted->tasks.items[index] = NULL;
    return true;
}

// The first release knew no graphs. It timed one thread, and minded the split over all processors.
static bool takes_result_without_conditions(const Task *task) {
    size_t threads = task->search.conditions.threads;
    return task->subject->use.launches == 0 && (threads == 1 || threads == processor_count());
}

void tasks_recall(Tasks *tasks, const Workshop *workshop, Arena *arena) {
    Tiers *tiers = workshop->tuning->kernels->tiers;
    Wanted wanted = {.arena = arena};
    Lookup lookup = {SHELF_TUNING, .threads = 1, .take = recall, .context = &wanted};
    for (Task *task = tasks->items; task < tasks->items + tasks->count; task++) {
        if (task->settled)
            continue;
        ARRAY_PUSH(&wanted.tasks, task);
        ARRAY_PUSH(&lookup.keys, task->key);
    }
    tiers_gather(tiers, &lookup);

    lookup.keys.count = 0;
    for (size_t i = 0; i < wanted.tasks.count; i++) {
        Task *task = wanted.tasks.items[i];
        if (!task || !takes_result_without_conditions(task))
            continue;
        wanted.tasks.items[lookup.keys.count] = task;
        ARRAY_PUSH(&lookup.keys,
                   tuning_result_key(&task->subject->request, workshop->compiler->target, NULL));
    }
    tiers_gather(tiers, &lookup);
    free(lookup.keys.items);
    free(wanted.tasks.items);
}

void task_refresh(Task *task, Arena *arena) {
    Text entry = {0};
    if (tiers_load(task->search.workshop->tuning->kernels->tiers, SHELF_TUNING, &task->key, &entry))
        take_result(task, &entry, arena);
    text_free(&entry);
}

// A search that was cut short must not lose what an earlier one found.
static bool supersedes(const TuningResult *found, const TuningResult *earlier) {
    if (found->complete || found->choices.count > 0)
        return true;
    return earlier->choices.count == 0 && found->gain.usual_seconds > 0;
}

void task_settle(Task *task, double budget, Arena *arena) {
    Search *search = &task->search;
    CompileEffort effort = search_close(search);
    task_refresh(task, arena);
    if (!task->settled && supersedes(&search->result, &task->result)) {
        SWAP(task->result, search->result);
        task->subject->effort = effort;
    }
    free(search->result.choices.items);
    search->result = (TuningResult){0};

    // With no budget to its name, only a result that has choices is worth keeping.
    bool is_news = budget >= search->workshop->tuning->seconds || task->result.choices.count > 0;
    if (!task->settled && !search->fault.kind && is_news) {
        task->result.budget = MAX(task->result.budget, budget);
        tuning_result_store(search->workshop->tuning->kernels->tiers, &task->key, &task->result);
    }
    task->settled = true;
}
