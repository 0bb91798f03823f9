// The plan of a build: what becomes of each call, and the compilations that this takes.
#pragma once

#include "backend/tuning.h"
#include "call/key.h"
#include "driver/scan.h"
#include "formats/index.h"
#include "jobs/spool.h"

typedef enum {
    OUTCOME_PLANNED, // still to be compiled
    OUTCOME_COMPILED,
    OUTCOME_CACHED,
    // These cost the user a kernel that they asked for.
    OUTCOME_FAILED,
    OUTCOME_INVALID,
    OUTCOME_UNSUPPORTED,
    OUTCOME_CONFLICT, // shares its key with a different call
    // These do not.
    OUTCOME_SKIPPED,
    OUTCOME_EXCLUDED,
    OUTCOME_COLD,      // --hot leaves it out
    OUTCOME_DUPLICATE, // another item's kernel serves it
    OUTCOME_OTHER_SHARD,
} Outcome;

const char *outcome_name(Outcome outcome);
bool outcome_is_built(Outcome outcome);
bool outcome_is_failure(Outcome outcome);

// One compilation, which any number of items may share.
typedef struct {
    Request request; // the first that led to it
    Recipe recipe;
    Outcome outcome;
    bool from_remote; // it is cached, and came from the remote cache in this build
    char *reason;     // of a failure
    char *folder;     // where a rebuild's compiler left its files, in the scratch; or NULL
    double seconds;
    uint64_t peak_memory;
    double weight; // the time of its calls in a profile, or 0
    GraphUse use;  // of its calls together
    TuningGain gain;
    Spooled object, description, log;
    KernelLaunch launch; // what the description says; in the build's arena
} Job;

// One call at one determinism: an entry of the index, if all goes well.
typedef struct {
    const ScanCall *source; // NULL for a kernel that is rebuilt by name
    Request request;
    const char *key, *platform;                // NULL if it has no key
    const char *second_keys[KEY_ENGINE_COUNT]; // other spellings; any may be NULL
    Job *job;                                  // NULL if it is left out, and then:
    Outcome omission;
    const char *reason;
} Item;

Outcome item_outcome(const Item *item);
// Takes the item's kernel away, if it has one. The reason is copied.
void item_leave_out(Item *item, Arena *arena, Outcome omission, const char *reason);
// NULL if it is built or planned.
const char *item_reason(const Item *item);

typedef struct {
    size_t threads;
    bool follow_dumps; // one item for each call, instead of both twins
    bool second_keys;
    bool skip_static; // leave out calls that only ever ran from a static kernel
    const Strings *excluded_types;
    // For each call of the scan, from a profile. Either may be NULL.
    const double *weights;
    const bool *cold;
} PlanOptions;

typedef struct {
    const Scan *scan;
    const Backend *backend;
    PlanOptions options;
    ARRAY(Item) items; // in the scan's order
    ARRAY(Job *) jobs; // in the order of their first items
    Arena arena;
} Plan;

void plan_make(Plan *plan, const Scan *scan, const Backend *backend, const PlanOptions *options);
// The last step of planning: has the backend describe each planned item.
void plan_give_jobs(Plan *plan);
// Leaves every job but one share to other nodes. All that have the same plan deal alike.
void plan_keep_shard(Plan *plan, size_t index, size_t count);
void plan_free(Plan *plan);
size_t plan_count_jobs(const Plan *plan, Outcome outcome);
size_t plan_count_remote(const Plan *plan);

// In the vendor's terms: a call counts once for each twin. An unreadable file is one failure.
typedef struct {
    size_t built, failed, planned;
} Tally;

Tally plan_tally(const Plan *plan);
