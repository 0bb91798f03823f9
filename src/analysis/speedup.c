#include "analysis/speedup.h"

#include <math.h>
#include <string.h>

double usage_mean(OperatorTime usage) {
    return usage.calls > 0 ? usage.microseconds / (double)usage.calls : NAN;
}

bool change_is_paired(const OperatorChange *change) {
    return change->before.calls > 0 && change->after.calls > 0;
}

// The microseconds that the calls before would lose.
static double loss_of(const OperatorChange *change) {
    if (!change_is_paired(change))
        return change->after.microseconds - change->before.microseconds;
    return (usage_mean(change->after) - usage_mean(change->before)) * (double)change->before.calls;
}

static int largest_first(const void *left, const void *right) {
    const OperatorChange *a = left, *b = right;
    double first = fabs(loss_of(a)), second = fabs(loss_of(b));
    if (first != second)
        return first > second ? -1 : 1;
    return strcmp(a->text, b->text);
}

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
            *(OperatorChange *)*place =
                (OperatorChange){signature->type, text, signature->is_communication};
        }
        OperatorChange *change = *place;
        OperatorTime *usage = is_after ? &change->after : &change->before;
        usage->calls += signature->calls;
        usage->microseconds += signature->microseconds;
    }
}

static int by_type(const void *left, const void *right) {
    const OperatorChange *a = left, *b = right;
    int order = strcmp(a->type, b->type);
    return order ? order : strcmp(a->text, b->text);
}

static void judge_type(Speedup *speedup, const OperatorChange *changes, size_t count) {
    double before = 0, loss = 0;
    for (size_t i = 0; i < count; i++) {
        if (change_is_paired(&changes[i])) {
            before += changes[i].before.microseconds;
            loss += loss_of(&changes[i]);
        }
    }
    speedup->before_microseconds += before;
    speedup->after_microseconds += before + loss;
    if (loss > SPEEDUP_NOISE * before && !changes->is_communication &&
        call_type_is_valid(changes->type))
        strings_add(&speedup->slower_types, changes->type);
}

void speedup_find(Speedup *speedup, const Profile *before, const Profile *after) {
    size_t room = before->signatures.count + after->signatures.count;
    OperatorChange *changes = memory_allocate(room, sizeof *changes);
    // Two captures with shapes and none in common are of different work, and stay unpaired.
    *speedup =
        (Speedup){{changes, 0, room},
                  !(before->has_shapes && after->has_shapes) && !share_signatures(before, after)};
    Map places = {0};
    add_profile(speedup, &places, before, false);
    add_profile(speedup, &places, after, true);
    map_free(&places);
    ARRAY_SORT(&speedup->changes, by_type);
    for (size_t first = 0, end = 0; first < speedup->changes.count; first = end) {
        while (end < speedup->changes.count && string_equal(changes[end].type, changes[first].type))
            end++;
        judge_type(speedup, changes + first, end - first);
    }
    ARRAY_SORT(&speedup->changes, largest_first);
}

void speedup_free(Speedup *speedup) {
    free(speedup->changes.items);
    strings_free(&speedup->slower_types);
}
