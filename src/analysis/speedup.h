// What changed between two profiles. They may hold different numbers of steps, so the times of
// single calls are compared, and weighed by the number of calls before.
#pragma once

#include "formats/profile/profile.h"

// A type must lose this much to be called slower; less is the noise between two runs.
#define SPEEDUP_NOISE 0.02

typedef struct {
    uint64_t calls; // 0 if it is not in this profile
    double microseconds;
} OperatorTime;

typedef struct {
    const char *type, *text;
    bool is_communication;
    OperatorTime before, after;
} OperatorChange;

typedef struct {
    ARRAY(OperatorChange) changes; // the largest gain or loss first
    bool by_type;                  // because one of the profiles has no shapes
    // Of what is in both: the time before, and what the same calls take after.
    double before_microseconds, after_microseconds;
    Strings slower_types;
} Speedup;

// It borrows the profiles' strings.
void speedup_find(Speedup *speedup, const Profile *before, const Profile *after);
void speedup_free(Speedup *speedup);

// Of one call; NaN if there is none.
double usage_mean(OperatorTime usage);
bool change_is_paired(const OperatorChange *change);
