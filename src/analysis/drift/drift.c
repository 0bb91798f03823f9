#include "analysis/drift/drift.h"

#include "analysis/drift/nearest.h"
#include "base/parallel.h"
#include "call/key.h"
#include "call/key_fields.h"
#include "ops/abi.h"
#include "ops/describe.h"

#include <string.h>

// The entries whose keys have the same bytes but for determinism, in the baseline's order.
typedef struct Link {
    size_t entry;
    bool deterministic;
    struct Link *next;
} Link;

typedef struct {
    Drift *drift;
    const DriftOptions *options;
    Map links;
    Arena arena;
    bool *used;
    bool any_by_text;    // of the entries
    ARRAY(size_t) twins; // of the call in hand
    Text key, bytes;
    Nearest nearest;
} Matcher;

// Blanks the word after the type, and returns what it said.
static bool twinless_bytes(const char *key, Text *bytes) {
    size_t at = key_fields(key).type.size;
    key_bytes(key, bytes);
    bool deterministic = at < bytes->size && bytes->bytes[at] == 1;
    if (deterministic)
        bytes->bytes[at] = 0;
    return deterministic;
}

static void link_entries(Matcher *matcher) {
    const Baseline *baseline = matcher->drift->baseline;
    for (size_t i = baseline->entries.count; i-- > 0;) {
        bool deterministic = twinless_bytes(baseline->entries.items[i].key, &matcher->bytes);
        void **first =
            map_place(&matcher->links, text_string(&matcher->bytes), matcher->bytes.size);
        *first = arena_copy(&matcher->arena, &(Link){i, deterministic, *first}, sizeof(Link));
        matcher->any_by_text |= baseline->entries.items[i].matching == MATCH_KEY_TEXT;
    }
}

typedef struct {
    unsigned spelling;
    bool by_bytes, by_text;
} Lookup;

// A twin counts even though its level of determinism is not the call's.
static void match_link(Matcher *matcher, DriftCall *found, const Link *link) {
    const Call *call = &found->source->call;
    const BaselineEntry *entry = &matcher->drift->baseline->entries.items[link->entry];
    KeyPlatform built =
        key_platform_parse(entry->matching == MATCH_KEY_TEXT ? "" : entry->platform);
    bool is_twin = link->deterministic != call->deterministic;
    built.level = is_twin ? -1 : built.level;
    if (!key_platforms_agree(built, key_platform_of(call)))
        return;
    if (is_twin && !entry->serves_twin) {
        ARRAY_PUSH(&matcher->twins, link->entry);
        return;
    }
    matcher->used[link->entry] = true;
    if (!found->kernel || entry->kind < found->kernel->kind)
        found->kernel = entry;
}

// What follows the modes, less a final slash.
static Span key_parameters(const char *key) {
    Span rest = key_fields(key).parameters;
    rest.size -= rest.size > 0 && rest.bytes[rest.size - 1] == '/';
    return rest;
}

// Our runtime compares text, which unlike the bytes shows where each tensor ends.
static bool is_reached(const BaselineEntry *entry, const char *key, Lookup lookup) {
    if (entry->matching == MATCH_KEY_BYTES)
        return lookup.by_bytes;
    return lookup.by_text && spans_equal(key_parameters(entry->key), key_parameters(key));
}

static void look_up(Matcher *matcher, DriftCall *found, Lookup lookup) {
    Error ignored;
    if ((!lookup.by_bytes && !(lookup.by_text && matcher->any_by_text)) ||
        (lookup.spelling &&
         (!key_write(&found->source->call, lookup.spelling, &matcher->key, &ignored) ||
          string_equal(matcher->key.bytes, found->key))))
        return;
    const char *key = lookup.spelling ? matcher->key.bytes : found->key;
    twinless_bytes(key, &matcher->bytes);
    const Link *link = map_find(&matcher->links, matcher->bytes.bytes, matcher->bytes.size);
    for (; link; link = link->next)
        if (is_reached(&matcher->drift->baseline->entries.items[link->entry], key, lookup))
            match_link(matcher, found, link);
}

// CANN's runtime tries with strides and then without; ours also respells contiguous ones.
static void look_up_all(Matcher *matcher, DriftCall *found) {
    const Call *call = &found->source->call;
    bool contiguous = call_is_contiguous(call);
    look_up(matcher, found, (Lookup){KEY_PCIE_THROUGH, call->pcie_through});
    look_up(matcher, found, (Lookup){0, true, true});
    Text doubted = {0};
    Error ignored;
    key_write(call, KEY_ALL_RESPELLINGS, &doubted, &ignored);
    for (size_t i = 0; i < KEY_ENGINE_COUNT && !string_equal(doubted.bytes, found->key); i++)
        look_up(matcher, found, (Lookup){key_engine_spellings[i], true});
    text_free(&doubted);
    if (!found->kernel || found->kernel->kind != ENTRY_KERNEL) {
        look_up(matcher, found, (Lookup){KEY_NO_STRIDES, true, contiguous});
        look_up(matcher, found, (Lookup){KEY_EMPTY_STRIDES, false, contiguous});
        look_up(matcher, found, (Lookup){KEY_FULL_STRIDES, false, contiguous});
    }
}

// Why a call is no part of the coverage, or NULL.
static char *excuse(const Matcher *matcher, const DriftCall *found) {
    const char *type = found->source->call.type;
    const char *skip_reason = scan_skip_reason(found->source, matcher->drift->baseline->chip);
    if (skip_reason)
        return string_format("skipped: %s", skip_reason);
    if (strings_contain(matcher->options->excluded_types, type) ||
        strings_contain(&matcher->drift->baseline->excluded_types, type))
        return string_copy("excluded");
    if (found->kernel && found->kernel->kind == ENTRY_EXCLUDED)
        return string_copy("excluded when the package was built");
    return NULL;
}

// Why the entry that has a call's key does not serve it, or NULL.
static const char *fault_of(Matcher *matcher, const BaselineEntry *entry, const Call *call) {
    if (entry->fault || !entry->origins)
        return entry->fault;
    text_truncate(&matcher->bytes, 0);
    abi_describe_origins(call, &matcher->bytes);
    if (string_equal(text_string(&matcher->bytes), entry->origins))
        return NULL;
    return "its key's kernel is for other origin shapes or attributes";
}

void drift_describe(const DriftCall *call, Text *text) {
    operator_describe(&call->source->call, text);
}

// Decides a call that has an entry.
static void settle(Matcher *matcher, DriftCall *found) {
    const BaselineEntry *entry = found->kernel;
    const char *fault = fault_of(matcher, entry, &found->source->call);
    if (!fault) {
        found->state = DRIFT_COVERED;
        if (!entry->serves_twin || matcher->options->wants_hits)
            found->ran_dynamic = found->source->notes.ran & RAN_DYNAMIC;
        return;
    }

    Text details = {0};
    drift_describe(found, &details);
    found->details = text_release(&details);
    found->cause = string_copy(fault);
    found->cold = entry->kind == ENTRY_COLD;
    if (!*entry->name)
        found->kernel = NULL;
}

static DriftCall match(Matcher *matcher, const ScanCall *source) {
    DriftCall found = {source, DRIFT_MISSING};
    Error error;
    matcher->twins.count = 0;
    if (key_write(&source->call, 0, &matcher->key, &error)) {
        found.key = string_copy(matcher->key.bytes);
        look_up_all(matcher, &found);
    }
    if (found.kernel && found.kernel->kind == ENTRY_KERNEL)
        for (size_t i = 0; i < matcher->twins.count; i++)
            matcher->used[matcher->twins.items[i]] = true;

    found.details = excuse(matcher, &found);
    if (found.details) {
        found.state = DRIFT_APART;
    } else if (!found.key) {
        found.cause = string_copy("unsupported: it can have no key");
        found.details = string_copy(error.message);
    } else if (found.kernel) {
        settle(matcher, &found);
    }
    return found;
}

// For a missing call of which the baseline knows nothing.
static void explain(void *context, size_t index) {
    const Matcher *matcher = context;
    DriftCall *found = &matcher->drift->calls.items[index];
    if (found->state != DRIFT_MISSING || found->cause)
        return;
    const Call *call = &found->source->call;
    Text details = {0}, cause = {0};
    found->kernel = nearest_find(&matcher->nearest, call, found->key);
    if (found->kernel) {
        found->dim = difference_describe(call, found->key, found->kernel, &details, &cause);
    } else {
        drift_describe(found, &details);
        text_add(&cause, "no kernel of the type");
    }
    found->details = text_release(&details);
    found->cause = text_release(&cause);
}

static DimChange lowest_terms(DimChange change) {
    uint64_t divisor = change.before;
    for (uint64_t rest = change.after, next; rest > 0; divisor = rest, rest = next)
        next = divisor % rest;
    return (DimChange){change.before / divisor, change.after / divisor};
}

// A call that has the batch size only as a factor of a dim joins those that show it plainly.
static void merge_scaled_dims(Drift *drift) {
    Map plainest = {0}; // by ratio
    DriftCall *calls = drift->calls.items, *end = calls + drift->calls.count;
    for (int merging = 0; merging < 2; merging++) {
        for (DriftCall *call = calls; call < end; call++) {
            if (call->dim.before == 0)
                continue;
            DimChange ratio = lowest_terms(call->dim);
            void **place = map_place(&plainest, &ratio, sizeof ratio);
            const DriftCall *plain = *place;
            if (!plain || call->dim.before < plain->dim.before) {
                *place = call;
            } else if (merging && plain != call && call->dim.before % plain->dim.before == 0) {
                free(call->cause);
                call->cause = string_copy(plain->cause);
            }
        }
    }
    map_free(&plainest);
}

static int by_state_and_cause(const void *left, const void *right) {
    const DriftCall *a = left, *b = right;
    if (a->state != b->state)
        return (int)a->state - (int)b->state;
    if (a->group_size != b->group_size)
        return a->group_size > b->group_size ? -1 : 1;
    int order = a->cause ? strcmp(a->cause, b->cause) : 0;
    if (order == 0)
        order = strcmp(a->source->call.type, b->source->call.type);
    return order ? order : strcmp(a->source->paths[0], b->source->paths[0]);
}

static void group_by_cause(Drift *drift) {
    DriftCall *calls = drift->calls.items;
    ARRAY_SORT(&drift->calls, by_state_and_cause);
    size_t first = drift->counts[DRIFT_COVERED], last = first + drift->counts[DRIFT_MISSING];
    for (size_t end = first; first < last;) {
        while (end < last && string_equal(calls[end].cause, calls[first].cause))
            end++;
        for (size_t size = end - first; first < end; first++)
            calls[first].group_size = size;
    }
    ARRAY_SORT(&drift->calls, by_state_and_cause);
}

// Where bytes are matched, second keys give one kernel several entries. Where text is, the entries
// that share a file are kernels of their own. A kernel that several layers have counts once.
static void list_unused(Drift *drift, const bool *used) {
    const Baseline *baseline = drift->baseline;
    Map seen = {0};
    for (int listing = 0; listing < 2; listing++) {
        for (size_t i = 0; i < baseline->entries.count; i++) {
            const BaselineEntry *entry = &baseline->entries.items[i];
            if (!entry_serves(entry) || used[i] == listing)
                continue;
            const char *identity = entry->matching == MATCH_KEY_TEXT ? entry->key : entry->name;
            void **place = map_place(&seen, identity, strlen(identity));
            if (*place)
                continue;
            *place = drift;
            drift->kernel_count++;
            if (listing)
                ARRAY_PUSH(&drift->unused, entry);
        }
    }
    map_free(&seen);
}

// If a profile times none of the calls that count, they weigh the same.
static void measure_coverage(Drift *drift, double covered, double missing) {
    if (covered + missing <= 0) {
        covered = (double)drift->counts[DRIFT_COVERED];
        missing = (double)drift->counts[DRIFT_MISSING];
    }
    drift->coverage = missing > 0 ? 100 * covered / (covered + missing) : 100;
}

void drift_find(Drift *drift, const Scan *scan, const Baseline *baseline,
                const DriftOptions *options) {
    *drift = (Drift){scan, baseline, .weighed = options->weights};
    Matcher matcher = {drift, options,
                       .used = memory_allocate(baseline->entries.count, sizeof(bool))};
    double weights[DRIFT_APART + 1] = {0};
    link_entries(&matcher);
    for (size_t i = 0; i < scan->calls.count; i++) {
        DriftCall found = match(&matcher, scan->calls.items[i]);
        found.weight = options->weights ? options->weights[i] : 1;
        weights[found.state] += found.weight;
        drift->counts[found.state]++;
        drift->cold_count += found.cold;
        drift->ran_dynamic_count += found.ran_dynamic;
        ARRAY_PUSH(&drift->calls, found);
    }
    measure_coverage(drift, weights[DRIFT_COVERED], weights[DRIFT_MISSING]);
    list_unused(drift, matcher.used);

    nearest_make(&matcher.nearest, baseline, matcher.used, drift->counts[DRIFT_MISSING]);
    parallel_for(drift->calls.count, options->threads, explain, &matcher);
    merge_scaled_dims(drift);
    group_by_cause(drift);
    nearest_free(&matcher.nearest);
    map_free(&matcher.links);
    arena_free(&matcher.arena);
    text_free(&matcher.key);
    text_free(&matcher.bytes);
    free(matcher.twins.items);
    free(matcher.used);
}

void drift_free(Drift *drift) {
    for (size_t i = 0; i < drift->calls.count; i++) {
        free(drift->calls.items[i].key);
        free(drift->calls.items[i].details);
        free(drift->calls.items[i].cause);
    }
    free(drift->calls.items);
    free(drift->unused.items);
}
