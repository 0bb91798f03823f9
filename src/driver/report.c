#include "driver/report.h"

#include "base/file.h"
#include "base/log.h"
#include "formats/junit.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { REPORT_VERSION = 1 };

bool report_repeats(const Plan *plan, size_t index) {
    if (index == 0)
        return false;
    const Item *item = &plan->items.items[index], *twin = item - 1;
    const char *reason = item_reason(item), *twin_reason = item_reason(twin);
    if (item->source != twin->source || item_outcome(item) != item_outcome(twin))
        return false;
    return reason && twin_reason ? string_equal(reason, twin_reason) : item->job == twin->job;
}

void report_log(const Plan *plan, Outcome first, Outcome last) {
    for (size_t i = 0; i < plan->items.count; i++) {
        const Item *item = &plan->items.items[i];
        Outcome outcome = item_outcome(item);
        if (outcome < first || outcome > last || report_repeats(plan, i))
            continue;
        (outcome_is_failure(outcome) ? log_warning : log_info)(
            "%s: %s: %s", item->request.origin, outcome_name(outcome), item_reason(item));
    }
}

static void write_item(JsonWriter *writer, const Plan *plan, const Item *item) {
    const ScanCall *source = item->source;
    const Job *job = item->job;
    Text call = {0};
    backend_print_call(plan->backend, &source->call, &call);
    json_open_object(writer, NULL);
    json_write_string(writer, "op_type", source->call.type);
    json_write_string(writer, "call", call.bytes);
    json_write_bool(writer, "deterministic", item->request.deterministic);
    json_write_string(writer, "key", item->key);
    json_write_string(writer, "name", job ? job->recipe.name : NULL);
    json_write_string(writer, "outcome", outcome_name(item_outcome(item)));
    json_write_bool(writer, "from_remote", job && job->from_remote);
    json_write_string(writer, "reason", item_reason(item));
    json_write_double(writer, "seconds", job ? round(job->seconds * 1e6) / 1e6 : 0);
    json_write_unsigned(writer, "peak_memory_bytes", job ? job->peak_memory : 0);
    if (job && job->gain.tuned_seconds > 0) {
        json_write_double(writer, "untuned_run_seconds", job->gain.usual_seconds);
        json_write_double(writer, "tuned_run_seconds", job->gain.tuned_seconds);
        json_write_double(writer, "gain", job->gain.usual_seconds / job->gain.tuned_seconds);
    }
    json_open_array(writer, "sources");
    for (size_t i = 0; i < source->path_count; i++)
        json_write_string(writer, NULL, source->paths[i]);
    json_close_array(writer);
    json_close_object(writer);
    text_free(&call);
}

void gains_add(Gains *gains, const Job *job) {
    gains->kernels++;
    gains->searched += job->gain.tuned_seconds > 0;
    gains->improved += job->gain.tuned_seconds < job->gain.usual_seconds;
    gains->total.usual_seconds += job->gain.usual_seconds;
    gains->total.tuned_seconds += job->gain.tuned_seconds;
}

static void write_gains(JsonWriter *writer, const Plan *plan) {
    Gains gains = {0};
    for (size_t i = 0; i < plan->jobs.count; i++)
        gains_add(&gains, plan->jobs.items[i]);
    if (gains.searched == 0)
        return;

    json_open_object(writer, "tuning");
    json_write_unsigned(writer, "searched", gains.searched);
    json_write_unsigned(writer, "improved", gains.improved);
    json_write_double(writer, "untuned_run_seconds", gains.total.usual_seconds);
    json_write_double(writer, "tuned_run_seconds", gains.total.tuned_seconds);
    json_write_double(writer, "gain", gains.total.usual_seconds / gains.total.tuned_seconds);
    json_close_object(writer);
}

void report_write_json(const Plan *plan, Ending ending, Text *text) {
    JsonWriter writer = {text};
    Tally tally = plan_tally(plan);
    json_open_object(&writer, NULL);
    json_write_integer(&writer, "format_version", REPORT_VERSION);
    json_write_string(&writer, "package", ending.package);
    json_write_string(&writer, "error", ending.failure);
    json_write_string(&writer, "device", plan->backend->device);
    json_write_string(&writer, "toolkit", plan->backend->toolkit);
    json_write_unsigned(&writer, "files", plan->scan->file_count);
    json_write_unsigned(&writer, "built", tally.built);
    json_write_unsigned(&writer, "failed", tally.failed);
    json_write_unsigned(&writer, "planned", tally.planned);
    json_write_unsigned(&writer, "from_remote", plan_count_remote(plan));
    write_gains(&writer, plan);
    json_open_array(&writer, "kernels");
    for (size_t i = 0; i < plan->items.count; i++)
        write_item(&writer, plan, &plan->items.items[i]);
    json_close_array(&writer);
    json_write_strings(&writer, "unreadable", &plan->scan->problems);
    json_close_object(&writer);
}

static void add_test(Junit *junit, const Plan *plan, const Item *item) {
    const ScanCall *source = item->source;
    Outcome outcome = item_outcome(item);
    Text name = {0}, output = {0};
    backend_print_call(plan->backend, &source->call, &name);
    text_format(&name, " %.8s_d%d", digest_hex(&source->identity).text,
                item->request.deterministic);
    text_format(&output, "%s; peak memory %" PRIu64 " bytes; from", outcome_name(outcome),
                item->job ? item->job->peak_memory : 0);
    for (size_t i = 0; i < source->path_count; i++)
        text_format(&output, " %s", source->paths[i]);
    if (item->job && item->job->gain.tuned_seconds > 0)
        text_format(&output, "; tuning gained %.2fx",
                    item->job->gain.usual_seconds / item->job->gain.tuned_seconds);
    JunitVerdict verdict = outcome_is_built(outcome)     ? JUNIT_PASSED
                           : outcome_is_failure(outcome) ? JUNIT_FAILED
                                                         : JUNIT_SKIPPED;
    junit_add(junit, &(JunitCase){.group = source->call.type,
                                  .name = name.bytes,
                                  .verdict = verdict,
                                  .message = item_reason(item) ? item_reason(item) : "not compiled",
                                  .output = output.bytes,
                                  .seconds = item->job ? item->job->seconds : 0});
    text_free(&output);
    text_free(&name);
}

static void write_junit(const Plan *plan, const char *failure, Text *text) {
    Junit junit = {0};
    for (size_t i = 0; i < plan->items.count; i++)
        add_test(&junit, plan, &plan->items.items[i]);
    for (size_t i = 0; i < plan->scan->problems.count; i++) {
        const char *problem = plan->scan->problems.items[i];
        junit_add(&junit, &(JunitCase){"unreadable", problem, JUNIT_FAILED, problem});
    }
    if (failure)
        junit_add(&junit, &(JunitCase){"op_compiler", "build", JUNIT_FAILED, failure});
    junit_finish(&junit, "op_compiler", text);
}

bool report_save(const Plan *plan, Ending ending, const char *path, Error *error) {
    const char *suffix = strrchr(path, '.');
    Text text = {0};
    if (suffix && strcasecmp(suffix, ".xml") == 0)
        write_junit(plan, ending.failure, &text);
    else
        report_write_json(plan, ending, &text);
    bool ok = file_save(path, text.bytes, text.size, error);
    text_free(&text);
    return ok;
}

bool report_withdraw(const char *path, Error *error) {
    // /dev/stdout can lead to a regular file, which is then the caller's log.
    bool is_stream = string_starts_with(path, "/dev/std") || string_starts_with(path, "/dev/fd/") ||
                     string_starts_with(path, "/proc/");
    struct stat status;
    if (is_stream || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return true;

    // A link stays, since the new report is written through it.
    if (lstat(path, &status) == 0 && S_ISREG(status.st_mode) && unlink(path) == 0)
        return true;
    if (truncate(path, 0) == 0 || !file_exists(path))
        return true;
    error_system(error, "--report: cannot replace %s", path);
    error->kind = ERROR_USAGE;
    return false;
}
