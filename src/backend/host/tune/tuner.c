#include "backend/host/tune/tuner.h"

#include "backend/host/tune/search.h"
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "base/units.h"

#include <math.h>
#include <string.h>
#include <sys/statvfs.h>

// A typical core, for planning before anything has been timed.
#define OPERATIONS_PER_SECOND 50e9
#define BYTES_PER_SECOND 20e9
#define COMPILE_SECONDS 0.1
// With less than this, a search cannot finish its first batch.
#define LEAST_SECONDS 0.5
// The searches get this much of the budget even if plain compiles would need all of it.
#define LEAST_SHARE 0.25

enum { MOST_HINTS = 3 };

typedef struct {
    TuningSubject *subject;
    const char *usual_name;
    Digest key;
    double expected_seconds, worth;
    TuningResult result;
    Digest usual_digest;
    bool settled, cached; // the latter of its usual kernel
} Task;

typedef struct {
    Tuner *tuner;
    Workshop workshop;
    ARRAY(Task) tasks; // the worthiest first
    double end;        // of the budget
    size_t unbuilt;    // kernels that the build will have to compile afterwards
    size_t faults;     // searches that something other than time cut short
    Error first_fault;
} Session;

// The searches leave time for those compiles, at the pace of their own.
static double search_deadline(const Session *session) {
    const Workshop *workshop = &session->workshop;
    double each = workshop->compile_seconds / (double)MAX(workshop->compile_count, 1);
    size_t at_once = MIN(processor_count(), workshop->tuning->limits.ceiling);
    return session->end - MIN(each * ceil((double)session->unbuilt / (double)at_once),
                              (1 - LEAST_SHARE) * workshop->tuning->seconds);
}

// An earlier result stands, so that a rebuild repeats; only a larger budget reopens a search.
static bool recall(void *context, size_t index, const Text *entry, bool from_remote) {
    (void)from_remote;
    Session *session = context;
    Task *task = &session->tasks.items[index];
    TuningResult result;
    if (!tuning_result_parse(entry, &session->tuner->arena, &result))
        return false;

    free(task->result.choices.items);
    task->result = result;
    task->settled = result.complete || result.budget >= session->workshop.tuning->seconds;
    return true;
}

static void recall_all(Session *session) {
    Lookup lookup = {SHELF_TUNING, .threads = 1, .take = recall, .context = session};
    for (size_t i = 0; i < session->tasks.count; i++)
        ARRAY_PUSH(&lookup.keys, session->tasks.items[i].key);
    tiers_gather(session->workshop.tuning->kernels->tiers, &lookup);
    free(lookup.keys.items);
}

static double expected_seconds(const Program *program) {
    double bytes = call_byte_count(&program->call, program->lowering.operations == 0);
    return MAX(program->lowering.operations / OPERATIONS_PER_SECOND, bytes / BYTES_PER_SECOND) +
           1e-8;
}

static void add_task(Session *session, TuningSubject *subject, bool weighed) {
    const Target *target = session->workshop.compiler->target;
    Program usual;
    Error ignored;
    if (program_make(&usual, &subject->request, target, NULL, &ignored)) {
        Task task = {subject, arena_string(&session->tuner->arena, usual.recipe.name),
                     tuning_result_key(&subject->request, target), expected_seconds(&usual)};
        task.worth = weighed ? subject->weight : task.expected_seconds;
        task.settled = usual.lowering.knobs.count == 0;
        task.usual_digest = usual.recipe.digest;
        ARRAY_PUSH(&session->tasks, task);
    }
    program_free(&usual);
}

static int worthiest_first(const void *left, const void *right) {
    const Task *a = left, *b = right;
    if (a->worth != b->worth)
        return a->worth > b->worth ? -1 : 1;
    return (a->expected_seconds < b->expected_seconds) -
           (a->expected_seconds > b->expected_seconds);
}

// What won for the nearest costlier kernels of this type often wins here too.
static size_t gather_hints(const Session *session, const Task *task, Settings *hints) {
    size_t count = 0;
    const char *type = task->subject->request.call->type;
    for (const Task *other = task + 1; other-- > session->tasks.items && count < MOST_HINTS;)
        if (other->result.choices.count > 0 &&
            string_equal(other->subject->request.call->type, type))
            hints[count++] = other->result.choices;
    return count;
}

// Another process that shares the cache may be searching for this very kernel.
static void claim(Session *session, Task *task) {
    const Tiers *tiers = session->workshop.tuning->kernels->tiers;
    while (!cache_claim(tiers->local, &task->key) && !interrupt_pending() &&
           clock_seconds() < search_deadline(session))
        clock_sleep(0.02);

    Text entry = {0};
    if (tiers_load(tiers, SHELF_TUNING, &task->key, &entry))
        recall(session, (size_t)(task - session->tasks.items), &entry, false);
    text_free(&entry);
}

static void note_fault(Session *session, const Task *task, const Error *fault) {
    if (session->faults++ > 0)
        return;
    session->first_fault = *fault;
    error_at(&session->first_fault, "%s", task->subject->request.origin);
}

// Returns whether the result is fit to be stored.
static bool search_task(Session *session, Task *task, double share) {
    double now = clock_seconds(), deadline = search_deadline(session);
    Settings hints[MOST_HINTS];
    SearchOrder order = {.request = &task->subject->request,
                         .expected_seconds = task->expected_seconds,
                         .hints = hints,
                         .hint_count = gather_hints(session, task, hints),
                         .stop = now + 0.9 * share * (deadline - now),
                         .deadline = deadline};
    SearchOutcome outcome = search_run(&session->workshop, &order);
    TuningResult found = outcome.result;
    bool sound = !outcome.fault.kind;
    if (!sound)
        note_fault(session, task, &outcome.fault);
    session->unbuilt -= !task->cached && outcome.effort.seconds > 0 &&
                        session->workshop.tuning->kernels->tiers->local->root;
    // A search that was cut short must not lose what an earlier one found.
    if (found.choices.count == 0 && !found.complete &&
        (task->result.choices.count > 0 || found.gain.usual_seconds == 0))
        return sound;
    free(task->result.choices.items);
    task->result = found;
    task->subject->effort = outcome.effort;
    return sound;
}

// A task that the budget does not reach is recorded too, or a rebuild would tune it and differ.
static void settle(Session *session, Task *task, double share) {
    const Tuning *tuning = session->workshop.tuning;
    claim(session, task);
    bool is_news = !task->settled;
    if (is_news && search_deadline(session) - clock_seconds() > LEAST_SECONDS)
        is_news = search_task(session, task, share);
    if (is_news && !interrupt_pending()) {
        task->result.budget = tuning->seconds;
        tuning_result_store(tuning->kernels->tiers, &task->key, &task->result);
    }
    cache_release(tuning->kernels->tiers->local, &task->key);
}

static void count_unbuilt(Session *session) {
    for (size_t i = 0; i < session->tasks.count; i++) {
        Task *task = &session->tasks.items[i];
        task->cached = kernel_cache_has(session->workshop.tuning->kernels,
                                        &(Recipe){.digest = task->usual_digest});
        session->unbuilt += !task->cached;
    }
}

static bool forbids_code(const char *folder) {
    struct statvfs mount;
    return statvfs(folder, &mount) == 0 && mount.f_flag & ST_NOEXEC;
}

// Each gets its share, by worth, of the time that is left.
static void search_all(Session *session) {
    double worth_left = 0;
    size_t open = 0;
    for (size_t i = 0; i < session->tasks.count; i++) {
        worth_left += session->tasks.items[i].settled ? 0 : session->tasks.items[i].worth;
        open += !session->tasks.items[i].settled;
    }
    if (open == 0)
        return;
    if (forbids_code(session->workshop.tuning->scratch->path)) {
        log_warning("leaving %s untuned: the scratch folder is mounted noexec; set TMPDIR to one "
                    "that is not",
                    units_count(open, "kernel").text);
        return;
    }

    log_note("tuning %s for up to %s", units_count(open, "kernel").text,
             units_duration(session->workshop.tuning->seconds).text);
    count_unbuilt(session);
    Progress progress;
    progress_start(&progress, "tuned", open);
    progress.deadline = session->end;
    for (size_t i = 0; i < session->tasks.count && !interrupt_pending(); i++) {
        Task *task = &session->tasks.items[i];
        if (task->settled)
            continue;
        double even = 1 / (double)open--;
        settle(session, task, task->worth > 0 ? MAX(MIN(task->worth / worth_left, 1), even) : even);
        worth_left = MAX(worth_left - task->worth, 1e-12);
        progress_step(&progress);
    }
    progress_finish(&progress);

    if (session->faults > 0 && !interrupt_pending())
        log_warning("%s may be untuned, and will be searched again next time: %s",
                    units_count(session->faults, "kernel").text, session->first_fault.message);
}

// Takes the task's choices.
static void adopt(Tuner *tuner, const Task *task) {
    Variant variant = {task->usual_name, task->result.choices};
    ARRAY_PUSH(&tuner->variants, arena_copy(&tuner->arena, &variant, sizeof variant));
    *map_place(&tuner->by_usual_name, task->usual_name, strlen(task->usual_name)) =
        tuner->variants.items[tuner->variants.count - 1];
    task->subject->gain = task->result.gain;
}

bool tuner_run(Tuner *tuner, Tuning *tuning, const Compiler *compiler, Error *error) {
    Session session = {tuner,
                       {tuning, compiler, COMPILE_SECONDS, .compile_count = 1},
                       .end = clock_seconds() + tuning->seconds};
    bool weighed = false;
    for (size_t i = 0; i < tuning->subjects.count; i++)
        weighed |= tuning->subjects.items[i].weight > 0;
    for (size_t i = 0; i < tuning->subjects.count; i++)
        add_task(&session, &tuning->subjects.items[i], weighed);
    recall_all(&session);
    ARRAY_SORT(&session.tasks, worthiest_first);
    if (!tuning->only_cached)
        search_all(&session);
    for (size_t i = 0; i < session.tasks.count; i++)
        adopt(tuner, &session.tasks.items[i]);
    free(session.tasks.items);
    return interrupt_check(error);
}

const Variant *tuner_find(const Tuner *tuner, const char *usual_name) {
    const Variant *variant = map_find(&tuner->by_usual_name, usual_name, strlen(usual_name));
    return variant && variant->choices.count > 0 ? variant : NULL;
}

void tuner_free(Tuner *tuner) {
    for (size_t i = 0; i < tuner->variants.count; i++)
        free(tuner->variants.items[i]->choices.items);
    free(tuner->variants.items);
    map_free(&tuner->by_usual_name);
    arena_free(&tuner->arena);
}
