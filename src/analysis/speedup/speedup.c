#include "analysis/speedup/speedup.h"

#include "backend/choose.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

// A verdict needs this share of the time to be paired. A super kernel with no partner holds calls
// that the other profile may list alone, so much less of those spoils it.
#define LEAST_PAIRED_SHARE 0.5
#define MOST_FUSED_SHARE 0.1

static bool share_signatures(const Profile *before, const Profile *after) {
    for (size_t i = 0; i < before->signatures.count; i++) {
        const Signature *signature = before->signatures.items[i];
        bool is_bare = string_equal(signature->text, signature->type);
        if (!is_bare && map_find(&after->by_text, signature->text, strlen(signature->text)))
            return true;
    }
    return false;
}

// `changes` has room for every signature, so its items stay where they are.
static void add_profile(Speedup *speedup, Map *places, const Profile *profile, bool is_after) {
    for (size_t i = 0; i < profile->signatures.count; i++) {
        const Signature *signature = profile->signatures.items[i];
        const char *text = speedup->by_type ? signature->type : signature->text;
        void **place = map_place(places, text, strlen(text));
        if (!*place) {
            *place = &speedup->changes.items[speedup->changes.count++];
            *(Change *)*place = (Change){.signature = signature, .text = text};
        }

        Change *change = *place;
        Usage *usage = is_after ? &change->after : &change->before;
        usage->calls += signature->calls;
        usage->microseconds += signature->microseconds;
        timings_merge(&usage->timings, &signature->timings, 1, 1);
    }
}

static int compute_first(const Change *a, const Change *b) {
    return a->signature->is_communication - b->signature->is_communication;
}

static int by_type(const void *left, const void *right) {
    const Change *a = left, *b = right;
    int order = compute_first(a, b);
    if (order == 0)
        order = strcmp(a->signature->type, b->signature->type);
    return order ? order : strcmp(a->text, b->text);
}

static int largest_first(const void *left, const void *right) {
    const Change *a = left, *b = right;
    if (compute_first(a, b))
        return compute_first(a, b);
    double first = fabs(change_loss(a)), second = fabs(change_loss(b));
    if (first != second)
        return first > second ? -1 : 1;
    return strcmp(a->text, b->text);
}

static bool is_unpaired(const Change *change) {
    return !change_is_paired(change);
}

static bool is_unpaired_super(const Change *change) {
    return change->signature->is_super && !change_is_paired(change);
}

// Of the time, in the profile where it is larger.
static double share_that(bool (*holds)(const Change *), const Change *changes, size_t count) {
    double parts[2] = {0}, wholes[2] = {0}, share = 0;
    for (size_t i = 0; i < count; i++) {
        const double times[2] = {changes[i].before.usual.sum, changes[i].after.usual.sum};
        for (size_t side = 0; side < 2; side++) {
            wholes[side] += times[side];
            parts[side] += holds(&changes[i]) ? times[side] : 0;
        }
    }

    for (size_t side = 0; side < 2; side++)
        if (wholes[side] > 0)
            share = fmax(share, parts[side] / wholes[side]);
    return share;
}

// Operators' types start with a capital, unlike Triton's kernels and mangled symbols. The framework
// adds MemSet by itself.
static bool can_be_excluded(const Signature *signature) {
    const char *type = signature->type;
    if (signature->is_super || signature->is_off_core || string_equal(type, "MemSet"))
        return false;
    if (!call_type_is_valid(type) || !isupper((unsigned char)*type))
        return false;
    return !backend_skips_type(NULL, type);
}

static void judge_type(Speedup *speedup, const Change *changes, size_t count, double noise) {
    if (!can_be_excluded(changes->signature))
        return;
    if (1 - share_that(is_unpaired, changes, count) < LEAST_PAIRED_SHARE)
        return;
    if (changes_balance(changes, count, noise).verdict == VERDICT_SLOWER)
        strings_add(&speedup->slower_types, changes->signature->type);
}

static void judge_compute(Speedup *speedup, const Change *changes, size_t count, double noise) {
    speedup->compute = changes_balance(changes, count, noise);
    speedup->paired_share = 1 - share_that(is_unpaired, changes, count);
    speedup->fused_share = share_that(is_unpaired_super, changes, count);
    if (speedup->fused_share > MOST_FUSED_SHARE)
        return;

    speedup->is_comparable =
        speedup->compute.before > 0 && speedup->paired_share >= LEAST_PAIRED_SHARE;
    for (size_t first = 0, end = 0; first < count; first = end) {
        const char *type = changes[first].signature->type;
        while (end < count && string_equal(changes[end].signature->type, type))
            end++;
        judge_type(speedup, changes + first, end - first, noise);
    }
}

static uint64_t count_outliers(const Usage *usage) {
    return (uint64_t)(timings_total(&usage->timings, INFINITY).launches - usage->usual.launches);
}

static void judge(Speedup *speedup) {
    Change *changes = speedup->changes.items;
    size_t count = speedup->changes.count, computing = 0;
    for (Change *change = changes; change < changes + count; change++) {
        change_drop_outliers(change);
        speedup->outliers += count_outliers(&change->before) + count_outliers(&change->after);
        computing += !change->signature->is_communication;
    }

    double noise = changes_noise(changes, computing);
    for (Change *change = changes; change < changes + count; change++)
        change->verdict = changes_balance(change, 1, noise).verdict;
    judge_compute(speedup, changes, computing, noise);
    speedup->communication = changes_balance(changes + computing, count - computing, noise);
}

void speedup_find(Speedup *speedup, const Profile *before, const Profile *after) {
    size_t room = before->signatures.count + after->signatures.count;
    // Two captures with shapes and none in common are of different work, and stay unpaired.
    *speedup = (Speedup){.changes = {memory_allocate(room, sizeof(Change)), 0, room},
                         .by_type = !(before->has_shapes && after->has_shapes) &&
                                    !share_signatures(before, after)};
    Map places = {0};
    add_profile(speedup, &places, before, false);
    add_profile(speedup, &places, after, true);
    map_free(&places);

    ARRAY_SORT(&speedup->changes, by_type);
    judge(speedup);
    ARRAY_SORT(&speedup->changes, largest_first);
}

void speedup_free(Speedup *speedup) {
    for (size_t i = 0; i < speedup->changes.count; i++) {
        timings_free(&speedup->changes.items[i].before.timings);
        timings_free(&speedup->changes.items[i].after.timings);
    }
    free(speedup->changes.items);
    strings_free(&speedup->slower_types);
}
