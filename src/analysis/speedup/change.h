// One signature in two profiles, and whether a sum of such changes is more than noise.
#pragma once

#include "formats/profile/profile.h"

typedef enum { VERDICT_NONE, VERDICT_FASTER, VERDICT_SLOWER } Verdict;

// The calls in one profile.
typedef struct {
    uint64_t calls;      // 0 if it is not in this profile
    double microseconds; // of them all
    Timings timings;
    TimingBin usual; // the sums without outliers
} Usage;

typedef struct {
    const Signature *signature; // the first of those that it stands for
    const char *text;
    Usage before, after;
    Verdict verdict;
} Change;

// A sum of paired changes, in microseconds.
typedef struct {
    double before; // the time of the calls before
    double loss;   // what the same calls take after, less that
    double margin; // the loss or gain that noise could explain
    Verdict verdict;
} Balance;

// Of one call, outliers aside; NaN if there is none.
double usage_mean(const Usage *usage);
bool change_is_paired(const Change *change);
// The microseconds that the calls before would lose.
double change_loss(const Change *change);
// Fills `usual` on both sides.
void change_drop_outliers(Change *change);

// How many times noisier than expected single calls are in these profiles; at least 1. The changes
// of a type are neighbours.
double changes_noise(const Change *changes, size_t count);
// Of those that are paired.
Balance changes_balance(const Change *changes, size_t count, double noise);
