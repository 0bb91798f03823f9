// How far a tensor `a` is from a reference `b`, by msProbe's definitions, and whether that passes.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The first five cover the elements that are finite in both.
typedef struct {
    double cosine;             // NaN if just one of the two is all zeros
    double distance;           // relative Euclidean; infinite if just `b` is all zeros
    double absolute, relative; // the largest errors
    double norm;               // Euclidean, of `b`
    uint64_t nan_mismatches, infinity_mismatches;
} Metrics;

// Empty when zeroed.
typedef struct {
    long double product, square_a, square_b,
        square_error; // wide enough for the squares of any doubles
    uint64_t count;
    Metrics metrics;
} MetricSums;

void metrics_add(MetricSums *sums, const double *a, const double *b, size_t count);
// For 64-bit integers, each given as a double and what rounding took from it.
void metrics_add_exact(MetricSums *sums, const double *const a[2], const double *const b[2],
                       size_t count);
Metrics metrics_finish(const MetricSums *sums);

// Each is negative if it is not set. With none set, the cosine must be above 0.99 and the distance
// below 0.05: those conditions of msProbe's rule for offline models that ignore units.
typedef struct {
    double least_cosine, most_absolute, most_relative;
} Thresholds;

static inline bool thresholds_are_set(const Thresholds *thresholds) {
    return thresholds->least_cosine >= 0 || thresholds->most_absolute >= 0 ||
           thresholds->most_relative >= 0;
}

// Why the metrics fail, or NULL if they pass.
const char *metrics_fault(const Metrics *metrics, const Thresholds *thresholds);
