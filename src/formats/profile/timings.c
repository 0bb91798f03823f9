#include "formats/profile/timings.h"

#include <assert.h>
#include <math.h>
#include <string.h>

enum { BINS_IN_A_DOUBLING = 4 };

// In microseconds. Anything shorter shares the first bin.
#define SHORTEST 1e-4

static void add_sums(TimingBin *bin, TimingBin more) {
    bin->launches += more.launches;
    bin->calls += more.calls;
    bin->sum += more.sum;
    bin->squares += more.squares;
}

static void add_bin(Timings *timings, TimingBin more) {
    assert(more.calls > 0);
    int place = (int)floor(BINS_IN_A_DOUBLING * log2(fmax(more.sum / more.calls, SHORTEST)));
    size_t at = 0, count = timings->bins.count;
    while (at < count && timings->bins.items[at].place < place)
        at++;

    if (at == count || timings->bins.items[at].place != place) {
        ARRAY_PUSH(&timings->bins, (TimingBin){0});
        TimingBin *bin = &timings->bins.items[at];
        memmove(bin + 1, bin, (count - at) * sizeof *bin);
        *bin = (TimingBin){.place = place};
    }
    add_sums(&timings->bins.items[at], more);
}

void timings_add(Timings *timings, double calls, double mean, double deviation) {
    add_bin(timings, (TimingBin){.launches = calls,
                                 .calls = calls,
                                 .sum = calls * mean,
                                 .squares = calls * (mean * mean + deviation * deviation)});
}

void timings_merge(Timings *timings, const Timings *other, double scale, double repeats) {
    assert(timings != other);
    timings->lacks_spread |= other->lacks_spread;
    for (size_t i = 0; i < other->bins.count; i++) {
        TimingBin bin = other->bins.items[i];
        bin.calls *= repeats;
        bin.sum *= repeats * scale;
        bin.squares *= repeats * scale * scale;
        add_bin(timings, bin);
    }
}

TimingBin timings_total(const Timings *timings, double ceiling) {
    TimingBin total = {0};
    for (size_t i = 0; i < timings->bins.count; i++) {
        TimingBin bin = timings->bins.items[i];
        if (bin.sum / bin.calls <= ceiling)
            add_sums(&total, bin);
    }
    return total;
}

double timings_longest(const Timings *timings, double set_aside) {
    if (timings->bins.count == 0)
        return 0;

    const TimingBin *bin = &timings->bins.items[timings->bins.count - 1];
    for (; bin > timings->bins.items && bin->launches <= set_aside; bin--)
        set_aside -= bin->launches;
    return bin->sum / bin->calls;
}

void timings_free(Timings *timings) {
    free(timings->bins.items);
    *timings = (Timings){0};
}
