#include "driver/plan.h"

#include "base/parallel.h"
#include "call/key.h"
#include "driver/collision.h"
#include "driver/cores.h"
#include "driver/hazard.h"
#include "driver/spelling.h"

#include <pthread.h>
#include <string.h>

const char *outcome_name(Outcome outcome) {
    static const char *const names[] = {
        [OUTCOME_PLANNED] = "planned",         [OUTCOME_COMPILED] = "compiled",
        [OUTCOME_CACHED] = "cached",           [OUTCOME_FAILED] = "failed",
        [OUTCOME_INVALID] = "invalid",         [OUTCOME_UNSUPPORTED] = "unsupported",
        [OUTCOME_CONFLICT] = "conflict",       [OUTCOME_SKIPPED] = "skipped",
        [OUTCOME_EXCLUDED] = "excluded",       [OUTCOME_DUPLICATE] = "duplicate",
        [OUTCOME_OTHER_SHARD] = "other shard", [OUTCOME_COLD] = "cold",
    };
    return names[outcome];
}

bool outcome_is_built(Outcome outcome) {
    return outcome == OUTCOME_COMPILED || outcome == OUTCOME_CACHED;
}

bool outcome_is_failure(Outcome outcome) {
    return outcome >= OUTCOME_FAILED && outcome <= OUTCOME_CONFLICT;
}

Outcome item_outcome(const Item *item) {
    return item->job ? item->job->outcome : item->omission;
}

const char *item_reason(const Item *item) {
    return item->job ? item->job->reason : item->reason;
}

void item_leave_out(Item *item, Arena *arena, Outcome omission, const char *reason) {
    item->job = NULL;
    item->omission = omission;
    item->reason = arena_string(arena, reason);
}

static void refuse(Plan *plan, Item *item, const Error *error) {
    Outcome omission = error->kind == ERROR_UNSUPPORTED ? OUTCOME_UNSUPPORTED : OUTCOME_INVALID;
    item_leave_out(item, &plan->arena, omission, error->message);
}

static void give_key(Plan *plan, Item *item) {
    Call call = request_call(&item->request);
    Text text = {0};
    Error error;
    if (key_write(&call, plan->backend->key_spelling, &text, &error)) {
        item->key = arena_string(&plan->arena, text.bytes);
        text_truncate(&text, 0);
        key_add_platform(&call, plan->backend->super_kernel, &text);
        item->platform = arena_string(&plan->arena, text.bytes);
    } else {
        refuse(plan, item, &error);
    }
    text_free(&text);
}

static void add_item(Plan *plan, const ScanCall *source, bool deterministic) {
    Item item = {source, {&source->call, source->paths[0], deterministic}};
    const char *skip_reason = scan_skip_reason(source, plan->backend->device);
    give_key(plan, &item);
    if (strings_contain(plan->options.excluded_types, source->call.type)) {
        item.omission = OUTCOME_EXCLUDED;
        item.reason = "--exclude names its type";
    } else if (skip_reason) {
        item.omission = OUTCOME_SKIPPED;
        item.reason = skip_reason;
    } else if (plan->options.skip_static && source->notes.ran == RAN_STATIC) {
        item.omission = OUTCOME_SKIPPED;
        item.reason = "it ran from a static kernel already";
    }
    ARRAY_PUSH(&plan->items, item);
}

typedef struct {
    Plan *plan;
    Recipe *recipes;      // for each item
    pthread_mutex_t lock; // for the plan's arena
} Describing;

static void describe_item(void *context, size_t index) {
    Describing *describing = context;
    Plan *plan = describing->plan;
    Item *item = &plan->items.items[index];
    Error error;
    if (item->omission != OUTCOME_PLANNED ||
        plan->backend->describe(plan->backend, &item->request, &describing->recipes[index], &error))
        return;
    pthread_mutex_lock(&describing->lock);
    refuse(plan, item, &error);
    pthread_mutex_unlock(&describing->lock);
}

// Takes the recipe.
static void give_job(Plan *plan, Item *item, Recipe recipe, Map *jobs) {
    void **place = map_place(jobs, &recipe.digest, sizeof recipe.digest);
    if (*place) {
        free(recipe.name);
    } else {
        *place = arena_copy(&plan->arena, &(Job){item->request, recipe}, sizeof(Job));
        ARRAY_PUSH(&plan->jobs, *place);
    }
    item->job = *place;
}

void plan_give_jobs(Plan *plan) {
    Describing describing = {plan, memory_allocate(plan->items.count, sizeof(Recipe)),
                             PTHREAD_MUTEX_INITIALIZER};
    parallel_for(plan->items.count, plan->options.threads, describe_item, &describing);
    Map jobs = {0};
    for (size_t i = 0; i < plan->items.count; i++)
        if (plan->items.items[i].omission == OUTCOME_PLANNED)
            give_job(plan, &plan->items.items[i], describing.recipes[i], &jobs);
    map_free(&jobs);
    free(describing.recipes);
}

static size_t call_of_item(const Plan *plan, size_t item) {
    return plan->options.follow_dumps ? item : item / 2;
}

// After the collisions, since the runtime would give a hot call's kernel to a cold one with its
// key. A duplicate is served by the call that it repeats, so that one stays if either is hot.
static void leave_out_cold(Plan *plan) {
    Map hot_keys = {0};
    Item *items = plan->items.items;
    for (size_t i = 0; i < plan->items.count; i++)
        if (items[i].key && !plan->options.cold[call_of_item(plan, i)])
            *map_place(&hot_keys, items[i].key, strlen(items[i].key)) = plan;
    for (size_t i = 0; i < plan->items.count; i++) {
        Item *item = &items[i];
        bool is_wanted = item->omission == OUTCOME_PLANNED || item->omission == OUTCOME_DUPLICATE ||
                         outcome_is_failure(item->omission);
        if (is_wanted && plan->options.cold[call_of_item(plan, i)] &&
            !(item->key && map_find(&hot_keys, item->key, strlen(item->key)))) {
            item->omission = OUTCOME_COLD;
            item->reason = "--hot keeps only calls that take more of the profile's time";
        }
    }
    map_free(&hot_keys);
}

// A call's twins may share a job, which then has its time once.
static void weigh_jobs(Plan *plan) {
    const Item *items = plan->items.items;
    for (size_t i = 0; i < plan->items.count; i++) {
        bool is_counted =
            i > 0 && items[i - 1].source == items[i].source && items[i - 1].job == items[i].job;
        if (!items[i].job || is_counted)
            continue;
        graph_use_add(&items[i].job->use, items[i].source->notes.use);
        if (plan->options.weights)
            items[i].job->weight += plan->options.weights[call_of_item(plan, i)];
    }
}

void plan_make(Plan *plan, const Scan *scan, const Backend *backend, const PlanOptions *options) {
    *plan = (Plan){scan, backend, *options};
    for (size_t i = 0; i < scan->calls.count; i++) {
        const ScanCall *source = scan->calls.items[i];
        add_item(plan, source, options->follow_dumps && source->call.deterministic);
        if (!options->follow_dumps)
            add_item(plan, source, true);
    }
    cores_review(plan);
    collisions_resolve(plan);
    if (backend->flattens_inputs)
        hazards_leave_out(plan);
    if (options->cold)
        leave_out_cold(plan);
    plan_give_jobs(plan);
    weigh_jobs(plan);
    spellings_review(plan);
}

// Jobs lie by type, so dealing them in turn also spreads the slow types.
void plan_keep_shard(Plan *plan, size_t index, size_t count) {
    for (size_t i = 0; i < plan->jobs.count; i++)
        if (i % count != index)
            plan->jobs.items[i]->outcome = OUTCOME_OTHER_SHARD;
}

void plan_free(Plan *plan) {
    for (size_t i = 0; i < plan->jobs.count; i++) {
        free(plan->jobs.items[i]->recipe.name);
        free(plan->jobs.items[i]->reason);
        free(plan->jobs.items[i]->folder);
    }
    free(plan->jobs.items);
    free(plan->items.items);
    arena_free(&plan->arena);
}

size_t plan_count_jobs(const Plan *plan, Outcome outcome) {
    size_t count = 0;
    for (size_t i = 0; i < plan->jobs.count; i++)
        count += plan->jobs.items[i]->outcome == outcome;
    return count;
}

size_t plan_count_remote(const Plan *plan) {
    size_t count = 0;
    for (size_t i = 0; i < plan->jobs.count; i++)
        count += plan->jobs.items[i]->from_remote;
    return count;
}

Tally plan_tally(const Plan *plan) {
    Tally tally = {.failed = plan->scan->problems.count};
    for (size_t i = 0; i < plan->items.count; i++) {
        Outcome outcome = item_outcome(&plan->items.items[i]);
        tally.built += outcome_is_built(outcome);
        tally.failed += outcome_is_failure(outcome);
        tally.planned += outcome == OUTCOME_PLANNED;
    }
    return tally;
}
