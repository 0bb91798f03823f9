#include "analysis/compare/metrics.h"

#include "base/memory.h"

#include <float.h>
#include <math.h>

static inline void note_error(Metrics *metrics, double error, double reference) {
    metrics->absolute = MAX(error, metrics->absolute);
    // Seldom true, which spares most divisions.
    if (error > metrics->relative * fabs(reference) && fabs(reference) > DBL_EPSILON)
        metrics->relative = error / fabs(reference);
}

static void add_carefully(MetricSums *sums, double a, double b, double error) {
    if (isnan(a) || isnan(b)) {
        sums->metrics.nan_mismatches += !isnan(a) || !isnan(b);
    } else if (isinf(a) || isinf(b)) {
        sums->metrics.infinity_mismatches += a != b;
    } else {
        sums->product += (long double)a * b;
        sums->square_a += (long double)a * a;
        sums->square_b += (long double)b * b;
        sums->square_error += (long double)error * error;
        note_error(&sums->metrics, error, b);
    }
}

// Adds nothing, and returns false, if an element or a sum is not finite.
static bool add_quickly(MetricSums *sums, const double *a, const double *b, size_t count) {
    double product = 0, square_a = 0, square_b = 0, square_error = 0;
    Metrics metrics = sums->metrics;
    for (size_t i = 0; i < count; i++) {
        product += a[i] * b[i];
        square_a += a[i] * a[i];
        square_b += b[i] * b[i];
        square_error += (a[i] - b[i]) * (a[i] - b[i]);
        note_error(&metrics, fabs(a[i] - b[i]), b[i]);
    }
    if (!isfinite(square_a + square_b + square_error))
        return false;
    sums->product += product;
    sums->square_a += square_a;
    sums->square_b += square_b;
    sums->square_error += square_error;
    sums->metrics = metrics;
    return true;
}

void metrics_add(MetricSums *sums, const double *a, const double *b, size_t count) {
    sums->count += count;
    if (!add_quickly(sums, a, b, count))
        for (size_t i = 0; i < count; i++)
            add_carefully(sums, a[i], b[i], fabs(a[i] - b[i]));
}

void metrics_add_exact(MetricSums *sums, const double *const a[2], const double *const b[2],
                       size_t count) {
    sums->count += count;
    for (size_t i = 0; i < count; i++)
        add_carefully(sums, a[0][i], b[0][i], fabs((a[0][i] - b[0][i]) + (a[1][i] - b[1][i])));
}

Metrics metrics_finish(const MetricSums *sums) {
    Metrics metrics = sums->metrics;
    long double norm_a = sqrtl(sums->square_a), norm_b = sqrtl(sums->square_b);
    metrics.norm = (double)norm_b;
    int zeros = (norm_a <= DBL_EPSILON) + (norm_b <= DBL_EPSILON);
    if (sums->count == 1 || zeros == 2 || metrics.absolute == 0)
        metrics.cosine = 1;
    else
        metrics.cosine = zeros ? NAN : fmin((double)(sums->product / (norm_a * norm_b)), 1);

    // msProbe says 0 whenever `b` is all zeros, which would pass any scalar in place of a zero.
    if (norm_b > DBL_EPSILON)
        metrics.distance = (double)(sqrtl(sums->square_error) / norm_b);
    else if (norm_a > DBL_EPSILON)
        metrics.distance = INFINITY;
    return metrics;
}

static const char *default_fault(const Metrics *metrics) {
    if (isnan(metrics->cosine))
        return "only one is all zeros";
    if (metrics->cosine <= 0.99)
        return "cosine not above 0.99";
    if (metrics->distance >= 0.05)
        return "distance not below 0.05";
    return NULL;
}

const char *metrics_fault(const Metrics *metrics, const Thresholds *thresholds) {
    double cosine = thresholds->least_cosine, absolute = thresholds->most_absolute,
           relative = thresholds->most_relative;
    if (metrics->nan_mismatches > 0)
        return "NaN mismatch";
    if (metrics->infinity_mismatches > 0)
        return "infinity mismatch";
    if (!thresholds_are_set(thresholds))
        return default_fault(metrics);
    if (cosine >= 0 && !(metrics->cosine >= cosine))
        return "cosine below the threshold";
    if (absolute >= 0 && metrics->absolute > absolute)
        return "absolute error above the threshold";
    if (relative >= 0 && metrics->relative > relative)
        return "relative error above the threshold";
    return NULL;
}
