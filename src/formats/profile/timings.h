// The durations of a signature's calls, as a histogram with four bins to a doubling. A bin keeps
// exact sums, so a mean or a variance loses nothing, whatever the order of the rows, and a million
// calls take no more memory than their range needs.
#pragma once

#include "base/memory.h"

typedef struct {
    int place;           // on the logarithmic scale
    double launches;     // the measurements behind it
    double calls;        // more than those, if a super kernel makes this call several times
    double sum, squares; // of the calls' microseconds
} TimingBin;

typedef struct {
    ARRAY(TimingBin) bins; // the fastest first
    bool lacks_spread;     // some calls came as a bare total
} Timings;

// Adds calls that have this mean and standard deviation.
void timings_add(Timings *timings, double calls, double mean, double deviation);
// Adds `repeats` calls for each of `other`, that take `scale` times as long.
void timings_merge(Timings *timings, const Timings *other, double scale, double repeats);
// The sums over the bins whose mean is at most `ceiling`.
TimingBin timings_total(const Timings *timings, double ceiling);
// About the longest duration, once that many of the slowest launches are set aside. The fastest is
// never set aside.
double timings_longest(const Timings *timings, double set_aside);
void timings_free(Timings *timings);
