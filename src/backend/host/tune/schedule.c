#include "backend/host/tune/schedule.h"

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "base/units.h"

#include <math.h>
#include <sys/statvfs.h>

// With less than this, a search cannot finish a batch.
#define LEAST_SECONDS 0.5
// The searches get this much of the budget even if plain compiles would need all of it.
#define LEAST_SHARE 0.25
// Of their time, for timing the usual kernels. Those that it does not reach go by their estimates.
#define SURVEY_SHARE 0.25

enum { MOST_HINTS = 3 };

typedef struct {
    Workshop *workshop;
    Arena *arena;
    ARRAY(Task *) open; // at the start; the worthiest first, by their estimates
    bool has_profile;
    double end;     // of the budget
    size_t unbuilt; // kernels that the build will have to compile afterwards
    Progress progress;

    size_t crowded; // searches that lacked processors
    size_t faults;  // searches that something other than time cut short
    Error first_fault;
} Schedule;

// For so many kernels, at the pace of the compiles so far.
static double compile_seconds(const Workshop *workshop, size_t count) {
    double each = workshop->compile_seconds / (double)MAX(workshop->compile_count, 1);
    size_t at_once = MIN(processor_count(), workshop->tuning->limits.ceiling);
    return each * ceil((double)count / (double)at_once);
}

// The searches leave time for the build's own compiles.
static double deadline(const Schedule *schedule) {
    return schedule->end - MIN(compile_seconds(schedule->workshop, schedule->unbuilt),
                               (1 - LEAST_SHARE) * schedule->workshop->tuning->seconds);
}

static bool has_time(const Schedule *schedule) {
    return !interrupt_pending() && deadline(schedule) - clock_seconds() > LEAST_SECONDS;
}

static double time_in_all(const Task *task) {
    return task->search.seconds * MAX(task->subject->use.launches, 1);
}

static int worthiest_first(const void *left, const void *right) {
    const Task *a = *(const Task *const *)left, *b = *(const Task *const *)right;
    if (a->subject->weight != b->subject->weight)
        return a->subject->weight > b->subject->weight ? -1 : 1;
    return (time_in_all(a) < time_in_all(b)) - (time_in_all(a) > time_in_all(b));
}

// NULL if all are settled. Of equals, such as those that a profile lacks, it is the first.
static Task *most_deserving(const Schedule *schedule) {
    double batch = compile_seconds(schedule->workshop, search_batch_size(schedule->workshop));
    Task *next = NULL;
    double most = -1;
    for (size_t i = 0; i < schedule->open.count; i++) {
        Task *task = schedule->open.items[i];
        double worth = schedule->has_profile ? task->subject->weight : time_in_all(task);
        double desert = worth / (task->spent + batch);
        if (!task->settled && desert > most) {
            next = task;
            most = desert;
        }
    }
    return next;
}

static void log_choices(const Task *task) {
    const TuningResult *result = &task->result;
    if (result->choices.count == 0)
        return;

    Text text = {0};
    call_describe(task->subject->request.call, &text);
    text_format(&text, ": %.2fx with", result->gain.usual_seconds / result->gain.tuned_seconds);
    settings_describe(&result->choices, &text);
    log_info("%s", text.bytes);
    text_free(&text);
}

// A task that the budget does not reach is recorded too, or a rebuild would tune it and differ.
// After an interrupt, the next run is to go on from what this one found.
static void settle(Schedule *schedule, Task *task) {
    const Search *search = &task->search;
    schedule->crowded += search->crowded;
    if (search->fault.kind && schedule->faults++ == 0) {
        schedule->first_fault = search->fault;
        error_at(&schedule->first_fault, "%s", task->subject->request.origin);
    }
    task_settle(task, interrupt_pending() ? 0 : schedule->workshop->tuning->seconds,
                schedule->arena);
    log_choices(task);
    progress_step(&schedule->progress);
}

static bool is_unbuilt(const Workshop *workshop, const Task *task) {
    return !kernel_cache_has(workshop->tuning->kernels, &(Recipe){.digest = task->usual_digest});
}

// Builds the tasks' usual kernels together, and then times each.
static void survey(Schedule *schedule, Task *const *tasks, size_t count) {
    Workshop *workshop = schedule->workshop;
    Candidates usual = {0};
    for (size_t i = 0; i < count; i++) {
        Candidate *candidate = search_open(&tasks[i]->search);
        if (candidate)
            ARRAY_PUSH(&usual, candidate);
    }
    candidates_build(workshop, usual.items, usual.count, deadline(schedule));

    bool are_kept = workshop->tuning->kernels->tiers->local->root;
    for (size_t i = 0; i < usual.count; i++)
        if (are_kept && usual.items[i]->effort.seconds > 0 && schedule->unbuilt > 0)
            schedule->unbuilt--;
    free(usual.items);

    for (size_t i = 0; i < count; i++)
        if (!tasks[i]->search.chosen || !search_survey(&tasks[i]->search, deadline(schedule)))
            settle(schedule, tasks[i]);
}

static void survey_worthiest(Schedule *schedule) {
    size_t size = search_batch_size(schedule->workshop), count = schedule->open.count;
    double start = clock_seconds();
    for (size_t first = 0; first < count && has_time(schedule); first += size) {
        if (clock_seconds() - start > SURVEY_SHARE * (deadline(schedule) - start))
            return;
        survey(schedule, schedule->open.items + first, MIN(size, count - first));
    }
}

// What this task won in an earlier run, and the worthiest others of its family in this one.
static size_t gather_hints(const Schedule *schedule, const Task *task, Settings *hints) {
    size_t count = 0;
    if (task->result.choices.count > 0)
        hints[count++] = task->result.choices;

    for (size_t i = 0; i < schedule->open.count && count < MOST_HINTS; i++) {
        const Task *other = schedule->open.items[i];
        const TuningResult *result = other->settled ? &other->result : &other->search.result;
        if (other != task && result->choices.count > 0 && string_equal(other->family, task->family))
            hints[count++] = result->choices;
    }
    return count;
}

static void give_batch(Schedule *schedule, Task *task) {
    Settings hints[MOST_HINTS];
    size_t hint_count = task->spent == 0 ? gather_hints(schedule, task, hints) : 0;
    double start = clock_seconds();
    bool goes_on = search_step(&task->search, hints, hint_count, deadline(schedule));
    task->spent += clock_seconds() - start;
    if (!goes_on)
        settle(schedule, task);
}

static void search_all(Schedule *schedule) {
    survey_worthiest(schedule);
    for (Task *task; has_time(schedule) && (task = most_deserving(schedule));) {
        if (task->search.chosen)
            give_batch(schedule, task);
        else
            survey(schedule, &task, 1);
    }
    for (size_t i = 0; i < schedule->open.count; i++)
        if (!schedule->open.items[i]->settled)
            settle(schedule, schedule->open.items[i]);
}

static void report(const Schedule *schedule) {
    if (schedule->crowded > 0)
        log_note("the machine lacked %s, so timed %s on fewer threads",
                 units_count(schedule->workshop->tuning->threads, "free processor").text,
                 units_count(schedule->crowded, "kernel").text);
    if (schedule->faults > 0)
        log_warning("%s may be untuned, and will be searched again next time: %s",
                    units_count(schedule->faults, "kernel").text, schedule->first_fault.message);
}

static bool forbids_code(const char *folder) {
    struct statvfs mount;
    return statvfs(folder, &mount) == 0 && mount.f_flag & ST_NOEXEC;
}

static void run_open(Schedule *schedule, const Tasks *tasks) {
    Workshop *workshop = schedule->workshop;
    const Tuning *tuning = workshop->tuning;
    Quantity kernels = units_count(schedule->open.count, "kernel");
    if (forbids_code(tuning->scratch->path)) {
        log_warning("leaving %s untuned: the scratch folder is mounted noexec; set TMPDIR to one "
                    "that is not",
                    kernels.text);
        return;
    }
    log_note("tuning %s on %s for up to %s", kernels.text,
             units_count(tuning->threads, "thread").text, units_duration(tuning->seconds).text);

    double weight_bytes = 0;
    for (const Task *task = tasks->items; task < tasks->items + tasks->count; task++) {
        weight_bytes += task->cold_bytes * MAX(task->subject->use.launches, 1);
        schedule->unbuilt += is_unbuilt(workshop, task);
        schedule->has_profile |= task->subject->weight > 0;
    }
    ring_make(&workshop->ring, weight_bytes);
    ARRAY_SORT(&schedule->open, worthiest_first);

    progress_start(&schedule->progress, "tuned", schedule->open.count);
    schedule->progress.deadline = schedule->end;
    search_all(schedule);
    progress_finish(&schedule->progress);
    ring_free(&workshop->ring);
    if (!interrupt_pending())
        report(schedule);
}

// Processes that tune the same calls, as a job's ranks do, would spoil each other's times. So one
// searches, and the others wait for its results. Returns the key of the claim.
static Digest await_turn(const Schedule *schedule, const Tasks *tasks, Cache *cache) {
    Hasher hasher = hasher_start();
    for (size_t i = 0; i < tasks->count; i++)
        hasher_add(&hasher, &tasks->items[i].key, sizeof(Digest));
    Digest key = hasher_finish(&hasher);

    while (!cache_claim(cache, &key) && !interrupt_pending() && clock_seconds() < schedule->end)
        clock_sleep(0.02);
    return key;
}

void schedule_run(Tasks *tasks, Workshop *workshop, double end, Arena *arena) {
    bool all_settled = true;
    for (size_t i = 0; i < tasks->count; i++)
        all_settled &= tasks->items[i].settled;
    if (all_settled)
        return;

    Schedule schedule = {.workshop = workshop, .arena = arena, .end = end};
    Cache *cache = workshop->tuning->kernels->tiers->local;
    Digest claim = await_turn(&schedule, tasks, cache);
    for (Task *task = tasks->items; task < tasks->items + tasks->count; task++) {
        if (!task->settled)
            task_refresh(task, arena);
        if (!task->settled)
            ARRAY_PUSH(&schedule.open, task);
    }
    if (schedule.open.count > 0)
        run_open(&schedule, tasks);
    cache_release(cache, &claim);
    free(schedule.open.items);
}
