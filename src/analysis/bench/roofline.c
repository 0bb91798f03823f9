#include "analysis/bench/roofline.h"

#include "base/clock.h"
#include "base/memory.h"

#include <string.h>

// Enough independent sums to hide the latency of two multiply-add units.
enum { CHAINS = 12, STEPS = 100000, TRIALS = 5, TRIAL_BYTES = 16 << 20 };

#define DEFINE_ARITHMETIC(name, lanes, ...)                                                     \
    __attribute__((noinline, __VA_ARGS__)) static float name(float factor) {                    \
        typedef float Vector __attribute__((vector_size(sizeof(float) * (lanes))));             \
        Vector sums[CHAINS], total = {0}, factors = total + factor;                             \
        for (int chain = 0; chain < CHAINS; chain++)                                            \
            sums[chain] = factors * (float)chain;                                               \
        for (int step = 0; step < STEPS; step++)                                                \
            _Pragma("GCC unroll 12") for (int chain = 0; chain < CHAINS; chain++) sums[chain] = \
                sums[chain] * factors + factors;                                                \
        for (int chain = 0; chain < CHAINS; chain++)                                            \
            total += sums[chain];                                                               \
        return total[0];                                                                        \
    }

DEFINE_ARITHMETIC(arithmetic_4, 4, unused)
#ifdef __x86_64__
DEFINE_ARITHMETIC(arithmetic_8, 8, target("avx2,fma"))
DEFINE_ARITHMETIC(arithmetic_16, 16, target("avx512f"))
#endif

static double measure_arithmetic(int lanes) {
    float (*arithmetic)(float) = arithmetic_4;
#ifdef __x86_64__
    arithmetic = lanes == 16 ? arithmetic_16 : lanes == 8 ? arithmetic_8 : arithmetic_4;
#endif
    double best = 0;
    // Volatile, or the compiler would do the work once, or never.
    volatile float factor = 0.5F;
    for (int trial = 0; trial < 10 * TRIALS; trial++) {
        double start = clock_thread_seconds();
        factor = arithmetic(factor) / (2 * CHAINS);
        factor = 0.5F;
        best = MAX(best, 2.0 * lanes * CHAINS * STEPS / (clock_thread_seconds() - start));
    }
    return best;
}

// The better of a copy, which moves each byte in or out, and a scan, which only reads.
static double measure_bandwidth(char *buffer, size_t size) {
    void *(*volatile copy)(void *, const void *, size_t) = memmove;
    void *(*volatile scan)(const void *, int, size_t) = memchr;
    size_t repeats = MAX(TRIAL_BYTES / size, 1);
    double best = 0;
    for (int trial = 0; trial < 2 * TRIALS; trial++) {
        double start = clock_thread_seconds();
        for (size_t i = 0; i < repeats; i++)
            trial % 2 ? copy(buffer, buffer + size / 2, size / 2) : scan(buffer, 0, size);
        best = MAX(best, (double)(repeats * size) / (clock_thread_seconds() - start));
    }
    return best;
}

static size_t step_size(size_t step) {
    return (size_t)1 << (14 + 2 * step);
}

Roofline roofline_measure(const Target *level) {
    Roofline roofline = {measure_arithmetic(level->lanes)};
    size_t largest = step_size(ROOFLINE_STEPS - 1);
    char *buffer = memset(memory_resize(NULL, largest, 1), 1, largest);
    for (size_t step = 0; step < ROOFLINE_STEPS; step++)
        roofline.bytes_per_second[step] = measure_bandwidth(buffer, step_size(step));
    free(buffer);
    return roofline;
}

double roofline_seconds(const Roofline *roofline, double operations, double bytes) {
    size_t step = 0;
    while (step + 1 < ROOFLINE_STEPS && (double)step_size(step + 1) <= bytes)
        step++;
    return MAX(operations / roofline->operations_per_second,
               bytes / roofline->bytes_per_second[step]);
}
