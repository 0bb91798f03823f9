#include "base/file.h"
#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/commands/drift/report.h"

static void write_report(const DriftVerdict *verdict, ReportFormat format, Text *text) {
    if (format == REPORT_JSON)
        drift_write_json(verdict, text);
    else if (format == REPORT_JUNIT)
        drift_write_junit(verdict, text);
    else
        drift_write_prose(verdict, format == REPORT_MARKDOWN, text);
}

static bool save_report(const DriftVerdict *verdict, const char *path, Error *error) {
    Text text = {0};
    write_report(verdict,
                 string_ends_with(path, ".xml")  ? REPORT_JUNIT
                 : string_ends_with(path, ".md") ? REPORT_MARKDOWN
                                                 : REPORT_JSON,
                 &text);
    bool ok = file_save(path, text.bytes, text.size, error);
    text_free(&text);
    return ok;
}

static int judge(const Drift *drift, const Options *options) {
    bool covered = options->least_coverage < 0 ? drift->counts[DRIFT_MISSING] == 0
                                               : drift->coverage >= options->least_coverage;
    if (options->least_coverage > 0 && options->least_coverage < 1)
        log_warning("--min-coverage is a percentage: %g asks for under 1%%; did you mean %g?",
                    options->least_coverage, 100 * options->least_coverage);
    if (drift->counts[DRIFT_APART] == drift->calls.count)
        log_warning("every call is listed apart, so nothing was checked");
    DriftVerdict verdict = {drift, options->least_coverage,
                            covered && !(options->strict && drift->scan->problems.count > 0)};
    Text text = {0};
    Error error;
    write_report(&verdict, options->json ? REPORT_JSON : (ReportFormat)options->report_format,
                 &text);
    command_print(&text);
    for (size_t i = 0; i < options->reports.count; i++)
        if (!save_report(&verdict, options->reports.items[i], &error))
            return command_fail(&error);
    return verdict.passed ? EXIT_DONE : EXIT_FAILED;
}

// A gate must not pass because the dump step left nothing.
static bool read_inputs(Scan *scan, Baseline *baseline, const Options *options, Error *error) {
    BaselineOptions where = {.path =
                                 options->operands.count > 0 ? options->operands.items[0] : NULL,
                             .install_path = options->install_path,
                             .soc = options->soc_version,
                             .threads = (size_t)options->jobs};
    Inputs inputs = command_inputs(options);
    if (!inputs_scan(&inputs, scan, error))
        return false;
    if (scan->calls.count == 0)
        return error_set(error, ERROR_FAILED, "there is no readable dump under %s",
                         options->dump_folders.items[0]);
    if (!baseline_load(baseline, &where, error))
        return false;
    for (size_t i = 0; i < baseline->warnings.count; i++)
        log_warning("%s", baseline->warnings.items[i]);
    return true;
}

int command_drift(const Options *options) {
    Inputs inputs = command_inputs(options);
    Scan scan;
    Baseline baseline = {0};
    HotSpots spots = {0};
    Error error;
    int status;
    if (read_inputs(&scan, &baseline, options, &error) &&
        inputs_weigh(&inputs, &scan, true, &spots, &error)) {
        Drift drift;
        drift_find(&drift, &scan, &baseline,
                   &(DriftOptions){.excluded_types = &options->excluded_types,
                                   .weights = spots.weights,
                                   .threads = (size_t)options->jobs});
        status = judge(&drift, options);
        drift_free(&drift);
    } else {
        status = command_fail(&error);
    }
    hot_spots_free(&spots);
    baseline_free(&baseline);
    scan_free(&scan);
    return status;
}
