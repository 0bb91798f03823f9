#include "analysis/speedup/change.h"

#include "base/text.h"
#include "timing/race.h"

#include <math.h>

// A change counts beyond this many standard errors, which keeps false alarms rare among the fifty
// types of a network; and beyond this share of the time, by which whole runs drift.
#define STANDARD_ERRORS 3.5
#define LEAST_CHANGE 0.02
// By this share a signature's mean differs from run to run, however many calls it has.
#define RUN_DEVIATION 0.006
// Outliers are among the few slowest calls, and take over twice as long as any other.
#define OUTLIER_FACTOR 2

// Fewer calls than the first do not show their spread. More than the second say nothing more, since
// the calls of one run share its clocks and its placement in memory.
enum { FEW_CALLS = 10, MOST_INDEPENDENT_CALLS = 256 };
enum { FEWEST_RESIDUALS = 8 };

double usage_mean(const Usage *usage) {
    return usage->calls > 0 ? usage->usual.sum / usage->usual.calls : NAN;
}

bool change_is_paired(const Change *change) {
    return change->before.calls > 0 && change->after.calls > 0;
}

double change_loss(const Change *change) {
    if (!change_is_paired(change))
        return change->after.microseconds - change->before.microseconds;
    return (usage_mean(&change->after) - usage_mean(&change->before)) * change->before.usual.calls;
}

// The few are a hundredth, and up to three more for stalls that coincide by chance.
static double longest_usual(const Usage *usage) {
    double launches = timings_total(&usage->timings, INFINITY).launches;
    return timings_longest(&usage->timings, ceil(launches / 100) + fmin(floor(launches / 20), 3));
}

// One ceiling serves both: a slow call in each step is lone only in a capture of one step.
void change_drop_outliers(Change *change) {
    double longest = fmax(longest_usual(&change->before), longest_usual(&change->after));
    change->before.usual = timings_total(&change->before.timings, OUTLIER_FACTOR * longest);
    change->after.usual = timings_total(&change->after.timings, OUTLIER_FACTOR * longest);
}

// How one call differs between two ranks of a real run: by 2% and 0.7 us, but a tenth at most.
static double expected_deviation(double microseconds) {
    return fmin(0.02 * microseconds + 0.7, 0.1 * microseconds);
}

static double measured_variance(const Usage *usage) {
    double mean = usage_mean(usage), launches = usage->usual.launches;
    double variance = fmax(usage->usual.squares / usage->usual.calls - mean * mean, 0);
    return launches > 1 ? variance * launches / (launches - 1) : variance;
}

static bool shows_spread(const Usage *usage) {
    return usage->usual.launches >= FEW_CALLS && !usage->timings.lacks_spread;
}

static double variance_of_mean(const Usage *usage, double noise) {
    double mean = usage_mean(usage), variance = measured_variance(usage);
    if (!shows_spread(usage))
        variance = fmax(variance, pow(noise * expected_deviation(mean), 2));
    return variance / fmin(usage->usual.launches, MOST_INDEPENDENT_CALLS) +
           pow(RUN_DEVIATION * mean, 2);
}

static double variance_of_loss(const Change *change, double noise) {
    return pow(change->before.usual.calls, 2) *
           (variance_of_mean(&change->before, noise) + variance_of_mean(&change->after, noise));
}

// How far two signatures of a type disagree on their change, in expected standard errors.
static double disagreement(const Change *pair[2]) {
    double difference = 0, variance = 0;
    for (size_t i = 0; i < 2; i++) {
        double before = pair[i]->before.usual.sum;
        difference = change_loss(pair[i]) / before - difference;
        variance += variance_of_loss(pair[i], 1) / (before * before);
    }
    return variance > 0 ? fabs(difference) / sqrt(variance) : 0;
}

static double noise_between_signatures(const Change *changes, size_t count) {
    ARRAY(double) residuals = {0};
    const Change *previous = NULL;
    for (const Change *change = changes; change < changes + count; change++) {
        if (!change_is_paired(change) || change->before.usual.sum <= 0)
            continue;
        // `bench` repeats its calls, so what its kernels disagree on is no noise.
        if (change->signature->is_benched || change->before.usual.launches >= FEW_CALLS)
            continue;
        if (previous && string_equal(previous->signature->type, change->signature->type))
            ARRAY_PUSH(&residuals, disagreement((const Change *[]){previous, change}));
        previous = change;
    }

    // Half of a normal distribution is within 0.6745 standard deviations.
    double noise = 1;
    if (residuals.count >= FEWEST_RESIDUALS)
        noise = fmax(noise, quantile(residuals.items, residuals.count, 0.5) / 0.6745);
    free(residuals.items);
    return noise;
}

static double noise_within_signatures(const Change *changes, size_t count) {
    ARRAY(double) ratios = {0};
    for (size_t i = 0; i < 2 * count; i++) {
        const Usage *usage = i % 2 ? &changes[i / 2].after : &changes[i / 2].before;
        if (shows_spread(usage) && usage->usual.sum > 0)
            ARRAY_PUSH(&ratios,
                       sqrt(measured_variance(usage)) / expected_deviation(usage_mean(usage)));
    }

    // The upper quartile, since jitter stands out most in the long calls, which weigh most.
    double noise =
        ratios.count >= FEWEST_RESIDUALS ? quantile(ratios.items, ratios.count, 0.75) : 1;
    free(ratios.items);
    return noise;
}

double changes_noise(const Change *changes, size_t count) {
    return fmax(noise_between_signatures(changes, count), noise_within_signatures(changes, count));
}

static Balance sum_changes(const Change *changes, size_t count, double noise,
                           const Change *left_out) {
    Balance balance = {0};
    double variance = 0;
    for (const Change *change = changes; change < changes + count; change++) {
        if (!change_is_paired(change) || change == left_out)
            continue;
        balance.before += change->before.usual.sum;
        balance.loss += change_loss(change);
        variance += variance_of_loss(change, noise);
    }

    balance.margin = fmax(STANDARD_ERRORS * sqrt(variance), LEAST_CHANGE * balance.before);
    if (fabs(balance.loss) > balance.margin)
        balance.verdict = balance.loss > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
    return balance;
}

// Of the signatures whose slower side is one launch, that which does most for the verdict.
static const Change *likeliest_outlier(const Change *changes, size_t count, Verdict verdict) {
    bool is_slower = verdict == VERDICT_SLOWER;
    const Change *likeliest = NULL;
    double most = 0;
    for (const Change *change = changes; change < changes + count; change++) {
        if (!change_is_paired(change) || change->signature->is_benched)
            continue;
        const Usage *slower = is_slower ? &change->after : &change->before;
        double part = is_slower ? change_loss(change) : -change_loss(change);
        if (slower->usual.launches == 1 && part > most) {
            most = part;
            likeliest = change;
        }
    }
    return likeliest;
}

// A lone call cannot be told from an outlier, so a verdict must stand without it.
Balance changes_balance(const Change *changes, size_t count, double noise) {
    Balance balance = sum_changes(changes, count, noise, NULL);
    const Change *suspect = likeliest_outlier(changes, count, balance.verdict);
    if (sum_changes(changes, count, noise, suspect).verdict != balance.verdict)
        balance.verdict = VERDICT_NONE;
    return balance;
}
