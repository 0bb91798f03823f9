#include "driver/collision.h"

#include "base/log.h"
#include "call/identity.h"
#include "call/key.h"

#include <string.h>

typedef struct {
    Item *item;
    Digest key; // of its bytes
} Keyed;

static const Call *call_of(const Keyed *keyed) {
    return &keyed->item->source->call;
}

static int count_nameless(const Call *call) {
    int count = 0;
    for (size_t i = 0; i < call->attribute_count; i++)
        count += !*call->attributes[i].name;
    return count;
}

// The first of equals stands for all: one that names its attributes, and has the default mode.
static int by_key_and_platform(const void *left, const void *right) {
    const Keyed *a = left, *b = right;
    int order = digest_compare(&a->key, &b->key);
    if (order == 0)
        order = strcmp(a->item->platform, b->item->platform);
    if (order == 0)
        order = count_nameless(call_of(a)) - count_nameless(call_of(b));
    if (order == 0)
        order = strcmp(call_of(a)->impl_mode, call_of(b)->impl_mode);
    return order ? order : (a->item > b->item) - (a->item < b->item);
}

static void mark_conflict(Plan *plan, Item *item, const Item *other) {
    char *reason = string_format(
        "it has the runtime key of %s, but differs in what a key leaves "
        "out (origin shape, origin format, extra_params or an attribute's name), so either "
        "could get the other's kernel",
        other->request.origin);
    item_leave_out(item, &plan->arena, OUTCOME_CONFLICT, reason);
    free(reason);
}

static bool share_kernel(const Keyed *a, const Keyed *b) {
    return calls_share_kernel(call_of(a), call_of(b));
}

// The first rival that needs another kernel than this one, or NULL.
static const Keyed *find_odd(const Keyed *rivals, size_t count, const Keyed *keyed) {
    for (size_t i = 0; i < count; i++)
        if (!share_kernel(keyed, &rivals[i]))
            return &rivals[i];
    return NULL;
}

// The runtime may launch the kernel of any of these rivals for any of their calls.
static void resolve_rivals(Plan *plan, const Keyed *rivals, size_t count) {
    if (count < 2)
        return;
    const Keyed *odd = find_odd(rivals, count, rivals);
    for (size_t i = 0; i < count; i++) {
        Item *item = rivals[i].item;
        if (odd) {
            mark_conflict(plan, item, share_kernel(&rivals[i], rivals) ? odd->item : rivals->item);
        } else if (i > 0 && string_equal(item->platform, rivals[i - 1].item->platform)) {
            item->omission = OUTCOME_DUPLICATE;
            item->reason = "another dump gives the same key, and its kernel serves both";
        }
    }
}

// Platforms keep items apart only if the runtime checks them, and all state theirs in full.
static bool platforms_separate(const Plan *plan, const Keyed *group, size_t count) {
    bool separate = plan->backend->checks_platform;
    for (size_t i = 0; i < count; i++)
        separate &=
            call_of(&group[i])->has_platform &&
            call_of(&group[i])->has_deterministic_level == call_of(group)->has_deterministic_level;
    return separate;
}

static void resolve_group(Plan *plan, const Keyed *group, size_t count) {
    bool separate = platforms_separate(plan, group, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count &&
               (!separate || string_equal(group[end].item->platform, group[first].item->platform)))
            end++;
        resolve_rivals(plan, group + first, end - first);
    }
}

// Calls `resolve` for each set of several wanted items whose keys have the same bytes.
static void each_group(Plan *plan, bool (*wanted)(const Item *item),
                       void (*resolve)(Plan *plan, const Keyed *group, size_t count)) {
    ARRAY(Keyed) all = {0};
    Text bytes = {0};
    for (size_t i = 0; i < plan->items.count; i++) {
        Item *item = &plan->items.items[i];
        if (!wanted(item))
            continue;
        key_bytes(item->key, &bytes);
        ARRAY_PUSH(&all, (Keyed){item, digest_of(bytes.bytes, bytes.size)});
    }

    ARRAY_SORT(&all, by_key_and_platform);
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        while (end < all.count && digest_compare(&all.items[end].key, &all.items[first].key) == 0)
            end++;
        if (end - first > 1)
            resolve(plan, all.items + first, end - first);
    }
    text_free(&bytes);
    free(all.items);
}

static bool is_planned(const Item *item) {
    return item->omission == OUTCOME_PLANNED;
}

void collisions_resolve(Plan *plan) {
    each_group(plan, is_planned, resolve_group);
}

static void mark_unchecked(Plan *plan, Item *item, const Item *other) {
    char *reason = string_format("it has the runtime key of %s, which is for another platform, and "
                                 "its kernel's .json has no platformInfo to tell them apart; build "
                                 "the dumps of each platform into a package of their own",
                                 other->request.origin);
    item_leave_out(item, &plan->arena, OUTCOME_CONFLICT, reason);
    log_warning("%s: %s: %s", item->request.origin, outcome_name(OUTCOME_CONFLICT), reason);
    free(reason);
}

// Whether the runtime would launch the one's kernel for the other's call.
static bool captures(const Item *item, KeyPlatform own, KeyPlatform other) {
    const KernelLaunch *launch = &item->job->launch;
    if (!launch->checks_cores)
        return true;
    return launch->checks_level ? key_platforms_agree(own, other) : key_cores_agree(own, other);
}

// A rival that has no kernel counts too, since its call would get this one.
static void check_capture(Plan *plan, const Keyed *keyed, const Keyed *rival) {
    KeyPlatform own = key_platform_parse(keyed->item->platform);
    KeyPlatform other = key_platform_parse(rival->item->platform);
    if (key_platforms_agree(own, other) || !captures(keyed->item, own, other))
        return;

    if (!key_cores_agree(own, other) || !share_kernel(keyed, rival)) {
        mark_unchecked(plan, keyed->item, rival->item);
    } else if (own.level < other.level && outcome_is_built(item_outcome(rival->item))) {
        item_leave_out(keyed->item, &plan->arena, OUTCOME_DUPLICATE,
                       "the runtime cannot tell it from the same call at a higher "
                       "deterministic_level, whose kernel takes its place");
    }
}

static void resolve_built_group(Plan *plan, const Keyed *group, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count && outcome_is_built(item_outcome(group[i].item)); j++)
            check_capture(plan, &group[i], &group[j]);
}

static bool has_key(const Item *item) {
    return item->key != NULL;
}

void collisions_resolve_built(Plan *plan) {
    if (plan->backend->checks_platform)
        each_group(plan, has_key, resolve_built_group);
}
