#include "base/log.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/commands/drift/report.h"

typedef struct {
    const Options *options;
    Scan scan;
    HotSpots spots;
} Gate;

// The calls against one chip's kernels.
typedef struct {
    Baseline baseline;
    Drift drift;
    DriftVerdict verdict;
} Trial;

static void add_all(Strings *strings, const Strings *more) {
    for (size_t i = 0; i < more->count; i++)
        strings_add(strings, more->items[i]);
}

static void add_failures(const Drift *drift, const Options *options, Strings *failures) {
    if (options->strict && drift->scan->problems.count > 0)
        strings_format(failures, "--strict: %s could not be read",
                       units_count(drift->scan->problems.count, "dump").text);
    if (options->require_hits && drift->ran_dynamic_count > 0)
        strings_format(failures, "--require-hits: %s ran dynamic",
                       units_count(drift->ran_dynamic_count, "covered call").text);
    if (options->most_unused >= 0 &&
        100 * (double)drift->unused.count > options->most_unused * (double)drift->kernel_count)
        strings_format(failures, "--max-unused %g: no call uses %zu of %s; are the dumps complete?",
                       options->most_unused, drift->unused.count,
                       units_count(drift->kernel_count, "kernel").text);
    if (options->same_toolkit) {
        add_all(failures, &drift->baseline->other_toolkits);
        add_all(failures, &drift->baseline->unknown_toolkits);
    }
}

static DriftVerdict judge(const Drift *drift, const Options *options) {
    DriftVerdict verdict = {drift, options->least_coverage, options->require_hits};
    if (options->least_coverage < 0)
        verdict.covers = drift->counts[DRIFT_MISSING] == drift->cold_count;
    else
        verdict.covers = drift->coverage >= options->least_coverage;
    add_failures(drift, options, &verdict.failures);
    verdict.passed = verdict.covers && verdict.failures.count == 0;
    return verdict;
}

static void trial_free(Trial *trial) {
    if (!trial)
        return;
    strings_free(&trial->verdict.failures);
    drift_free(&trial->drift);
    baseline_free(&trial->baseline);
    free(trial);
}

// NULL if the baseline cannot be read.
static Trial *try_chip(const Gate *gate, const char *chip, Error *error) {
    const Options *options = gate->options;
    BaselineOptions where = {&options->operands, options->install_path, chip,
                             (size_t)options->jobs};
    Trial *trial = memory_allocate(1, sizeof *trial);
    if (!baseline_load(&trial->baseline, &where, error)) {
        trial_free(trial);
        return NULL;
    }

    drift_find(&trial->drift, &gate->scan, &trial->baseline,
               &(DriftOptions){.excluded_types = &options->excluded_types,
                               .weights = gate->spots.weights,
                               .wants_hits = options->require_hits,
                               .threads = (size_t)options->jobs});
    trial->verdict = judge(&trial->drift, options);
    return trial;
}

static bool is_worse(const Trial *trial, const Trial *other) {
    if (trial->verdict.passed != other->verdict.passed)
        return other->verdict.passed;
    return trial->drift.coverage < other->drift.coverage;
}

// A dump does not name its chip, and one chip's kernels must not make up for another's.
static Trial *try_each_chip(const Gate *gate, const Strings *chips, Error *error) {
    Trial *worst = NULL;
    const char *worst_chip = NULL;
    for (size_t i = 0; i < chips->count; i++) {
        Trial *trial = try_chip(gate, chips->items[i], error);
        if (trial && worst && !is_worse(trial, worst)) {
            trial_free(trial);
            continue;
        }
        trial_free(worst);
        if (!trial)
            return NULL;
        worst = trial;
        worst_chip = chips->items[i];
    }
    log_warning("there are kernels for several chips, and %s fares worst; -v picks one",
                worst_chip);
    return worst;
}

static Trial *try_baseline(const Gate *gate, Error *error) {
    const char *chip = gate->options->soc_version;
    Trial *all = try_chip(gate, chip, error);
    if (!all || chip || all->baseline.chips.count < 2)
        return all;

    Trial *worst = try_each_chip(gate, &all->baseline.chips, error);
    trial_free(all);
    return worst;
}

static bool says_what_ran(const Scan *scan) {
    for (size_t i = 0; i < scan->calls.count; i++)
        if (scan->calls.items[i]->notes.ran)
            return true;
    return false;
}

static void warn(const Drift *drift, const Options *options) {
    const Baseline *baseline = drift->baseline;
    for (size_t i = 0; i < baseline->warnings.count; i++)
        log_warning("%s", baseline->warnings.items[i]);
    for (size_t i = 0; i < baseline->other_toolkits.count; i++)
        log_warning("%s", baseline->other_toolkits.items[i]);
    if (options->least_coverage > 0 && options->least_coverage < 1)
        log_warning("--min-coverage is a percentage: %g asks for under 1%%; did you mean %g?",
                    options->least_coverage, 100 * options->least_coverage);
    if (drift->counts[DRIFT_APART] == drift->calls.count)
        log_warning("every call is listed apart, so nothing was checked");
}

// A gate must not pass because the dump step left nothing to judge by.
static bool read_calls(Gate *gate, Error *error) {
    const Options *options = gate->options;
    Inputs inputs = command_inputs(options);
    if (!inputs_scan(&inputs, &gate->scan, error))
        return false;
    if (gate->scan.calls.count == 0)
        return error_set(error, ERROR_FAILED, "there is no readable dump under %s",
                         options->dump_folders.items[0]);
    if (options->require_hits && !says_what_ran(&gate->scan))
        return error_set(error, ERROR_FAILED,
                         "--require-hits: no dump under %s has a bin_type, to say what ran",
                         options->dump_folders.items[0]);
    return inputs_weigh(&inputs, &gate->scan, true, &gate->spots, error);
}

static bool run_gate(Gate *gate, bool *passed, Error *error) {
    const Options *options = gate->options;
    Trial *trial = read_calls(gate, error) ? try_baseline(gate, error) : NULL;
    if (!trial)
        return false;

    Text text = {0};
    warn(&trial->drift, options);
    drift_write(&trial->verdict, options->json ? REPORT_JSON : (ReportFormat)options->report_format,
                &text);
    command_print(&text);

    bool ok = report_files_save(&trial->verdict, &options->reports, error);
    *passed = trial->verdict.passed;
    trial_free(trial);
    return ok;
}

int command_drift(const Options *options) {
    Gate gate = {options};
    Error error;
    bool passed = false;
    // Earlier reports go first, so that not even a kill leaves their verdict.
    bool ok = report_files_withdraw(&options->reports, &error) && run_gate(&gate, &passed, &error);
    hot_spots_free(&gate.spots);
    scan_free(&gate.scan);
    if (ok)
        return passed ? EXIT_DONE : EXIT_FAILED;
    report_files_fail(&options->reports, &error);
    return command_fail(&error);
}
