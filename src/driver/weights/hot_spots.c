#include "driver/weights/hot_spots.h"

#include "driver/weights/fused.h"
#include "driver/weights/signature_match.h"

#include <string.h>

typedef struct {
    HotSpots *spots;
    const Scan *scan;
    bool *settled; // the calls that an exact signature was found for
    ARRAY(size_t) nearest;
} Matcher;

static size_t first_of_type(const Scan *scan, const char *type) {
    size_t low = 0, high = scan->calls.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(scan->calls.items[middle]->call.type, type) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void find_nearest(Matcher *matcher, const Signature *signature, int limit) {
    const Scan *scan = matcher->scan;
    int least = limit - 1;
    matcher->nearest.count = 0;
    for (size_t i = first_of_type(scan, signature->type);
         i < scan->calls.count && string_equal(scan->calls.items[i]->call.type, signature->type);
         i++) {
        int distance = matcher->settled[i]
                           ? MATCH_NONE
                           : signature_distance(signature, &scan->calls.items[i]->call);
        if (distance < least) {
            least = distance;
            matcher->nearest.count = 0;
        }
        if (distance == least)
            ARRAY_PUSH(&matcher->nearest, i);
    }
}

static void credit(HotSpots *spots, size_t call, double microseconds, size_t rank) {
    spots->weights[call] += microseconds;
    spots->matched_count += spots->ranks[call] == 0;
    if (spots->ranks[call] == 0 || rank < spots->ranks[call])
        spots->ranks[call] = rank;
}

// Shares the signature's time among the nearest calls within `limit`, if there are any.
static bool assign(Matcher *matcher, const Signature *signature, size_t rank, int limit) {
    HotSpots *spots = matcher->spots;
    find_nearest(matcher, signature, limit);
    size_t count = matcher->nearest.count;
    for (size_t i = 0; i < count; i++)
        credit(spots, matcher->nearest.items[i], signature->microseconds / (double)count, rank);
    spots->matched_microseconds += count > 0 ? signature->microseconds : 0;
    return count > 0;
}

static bool is_named_member(const Signature *super, const char *type) {
    if (!super->first_type)
        return false;
    return string_equal(type, super->first_type) || string_equal(type, super->last_type);
}

// With no tensors to go by, the members are the types in its name, and the calls that ran nowhere
// else.
static void share_blindly(const Matcher *matcher, const Signature *super, double *shares) {
    const Scan *scan = matcher->scan;
    double members = 0;
    for (size_t i = 0; i < scan->calls.count; i++) {
        shares[i] = !matcher->settled[i] || is_named_member(super, scan->calls.items[i]->call.type);
        members += shares[i];
    }
    for (size_t i = 0; i < scan->calls.count; i++)
        shares[i] /= MAX(members, 1);
}

// Members take the super kernel's rank, so they are built or left out together.
static void assign_super_kernels(const Matcher *matcher, const Profile *profile) {
    size_t count = matcher->scan->calls.count;
    Arena arena = {0};
    const Candidate *candidates = NULL;
    for (size_t i = 0; i < profile->signatures.count; i++) {
        const Signature *super = profile->signatures.items[i];
        if (!super->is_super)
            continue;
        if (!candidates)
            candidates = fused_candidates(matcher->scan, &arena);

        double *shares = memory_allocate(count, sizeof *shares);
        if (signature_has_shapes(super))
            fused_share(super, candidates, count, shares);
        else
            share_blindly(matcher, super, shares);
        for (size_t call = 0; call < count; call++) {
            if (shares[call] > 0)
                credit(matcher->spots, call, shares[call] * super->microseconds, i + 1);
            matcher->spots->matched_microseconds += shares[call] * super->microseconds;
        }
        free(shares);
    }
    arena_free(&arena);
}

static void settle_matched(Matcher *matcher) {
    for (size_t i = 0; i < matcher->scan->calls.count; i++)
        matcher->settled[i] = matcher->spots->ranks[i] > 0;
}

// A call that has its own signature does not also take those that only resemble it.
void hot_spots_find(HotSpots *spots, const Profile *profile, const Scan *scan) {
    size_t count = scan->calls.count;
    *spots =
        (HotSpots){memory_allocate(count, sizeof(double)), memory_allocate(count, sizeof(size_t))};
    Matcher matcher = {spots, scan, memory_allocate(count, sizeof(bool))};
    bool *assigned = memory_allocate(profile->signatures.count, sizeof(bool));
    for (size_t i = 0; i < profile->signatures.count; i++)
        assigned[i] = assign(&matcher, profile->signatures.items[i], i + 1, MATCH_LOOSE);
    settle_matched(&matcher);
    for (size_t i = 0; i < profile->signatures.count; i++)
        if (!assigned[i])
            assign(&matcher, profile->signatures.items[i], i + 1, MATCH_NONE);
    settle_matched(&matcher);
    assign_super_kernels(&matcher, profile);

    free(assigned);
    free(matcher.settled);
    free(matcher.nearest.items);
}

// The calls that have one costliest signature.
typedef struct {
    size_t rank;
    double microseconds;
    bool is_wanted; // one of them is neither skipped nor excluded
    bool is_hot;
} Group;

static int by_rank(const void *left, const void *right) {
    const Group *a = left, *b = right;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

static int most_time_first(const void *left, const void *right) {
    const Group *a = left, *b = right;
    if (a->microseconds != b->microseconds)
        return a->microseconds > b->microseconds ? -1 : 1;
    return by_rank(a, b);
}

static void mark_hot(Group *groups, size_t count, double microseconds) {
    array_sort(groups, count, sizeof *groups, most_time_first);
    bool any_wanted = false;
    for (size_t i = 0; i < count && (microseconds > 0 || !any_wanted); i++) {
        groups[i].is_hot = groups[i].rank > 0;
        any_wanted |= groups[i].is_wanted;
        microseconds -= groups[i].microseconds;
    }
    array_sort(groups, count, sizeof *groups, by_rank);
}

void hot_spots_choose(HotSpots *spots, const Scan *scan, const Strings *excluded_types,
                      const char *chip, double percent) {
    size_t count = 1;
    for (size_t i = 0; i < scan->calls.count; i++)
        count = MAX(count, spots->ranks[i] + 1);
    Group *groups = memory_allocate(count, sizeof *groups);
    for (size_t i = 0; i < count; i++)
        groups[i].rank = i;
    for (size_t i = 0; i < scan->calls.count; i++) {
        const ScanCall *source = scan->calls.items[i];
        Group *group = &groups[spots->ranks[i]];
        group->microseconds += spots->weights[i];
        group->is_wanted |=
            !scan_skip_reason(source, chip) && !strings_contain(excluded_types, source->call.type);
    }
    // The margin keeps rounding from adding a call, or at 100% from dropping one.
    double share = percent < 100 ? percent / 100 - 1e-12 : 2;
    mark_hot(groups, count, share * spots->matched_microseconds);
    spots->cold = memory_allocate(scan->calls.count, sizeof(bool));
    for (size_t i = 0; i < scan->calls.count; i++) {
        spots->cold[i] = !groups[spots->ranks[i]].is_hot;
        spots->hot_count += !spots->cold[i];
    }
    free(groups);
}

void hot_spots_free(HotSpots *spots) {
    free(spots->weights);
    free(spots->ranks);
    free(spots->cold);
}
