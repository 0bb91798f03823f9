#include "driver/compile_log.h"

#include "base/file.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUMMARY_FILE "summary.txt"
#define SUCCESS_SUFFIX "_compile_succ.log"
#define FAILURE_SUFFIX "_compile_error.log"

typedef struct {
    const Build *build;
    char *folder;
    Text failures; // the list in the summary
    size_t failure_count;
    Error *error;
} LogWriter;

char *compile_log_folder(const Destination *destination) {
    return string_format("%s/%s_compile_log", destination->folder, destination->name);
}

char *compile_log_path(const char *folder, const char *job_name, bool failed) {
    return string_format("%s/%s%s", folder, job_name, failed ? FAILURE_SUFFIX : SUCCESS_SUFFIX);
}

bool compile_log_create(const char *folder, Error *error) {
    return mkdir(folder, 0750) == 0 || errno == EEXIST ||
           error_system(error, "cannot create the folder %s", folder);
}

void compile_log_clear(const Destination *destination) {
    char *folder = compile_log_folder(destination);
    Strings names = {0};
    Error ignored;
    folder_list(folder, &names, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        char *path = path_join(folder, name);
        if (string_equal(name, SUMMARY_FILE) || string_ends_with(name, SUCCESS_SUFFIX) ||
            string_ends_with(name, FAILURE_SUFFIX))
            unlink(path);
        free(path);
    }
    rmdir(folder);
    strings_free(&names);
    free(folder);
}

static bool write_log(LogWriter *writer, const char *job_name, bool failed, const Text *log) {
    char *path = compile_log_path(writer->folder, job_name, failed);
    if (failed)
        text_format(&writer->failures, "%zu. %s\n", ++writer->failure_count, path_name(path));
    bool ok = file_write(path, text_string(log), log->size, writer->error);
    free(path);
    return ok;
}

// An item without a job of its own is named after its call.
static char *item_name(const Item *item) {
    const Request *own = &item->request, *first = item->job ? &item->job->request : NULL;
    if (first && first->call == own->call && first->deterministic == own->deterministic)
        return string_copy(item->job->recipe.name);
    return string_format("static_kernel_%s_%.32s_d%d", item->source->call.type,
                         digest_hex(&item->source->identity).text, own->deterministic);
}

static bool write_item(LogWriter *writer, const Item *item) {
    Outcome outcome = item_outcome(item);
    if (!outcome_is_built(outcome) && !outcome_is_failure(outcome))
        return true;
    Text log = {0};
    bool ok = !item->job || spool_get(&writer->build->spool, item->job->log, &log, writer->error);
    text_format(&log, "%sdump: %s\noutcome: %s\n", log.size > 0 ? "\n" : "", item->request.origin,
                outcome_name(outcome));
    if (item_reason(item))
        text_format(&log, "reason: %s\n", item_reason(item));
    char *name = item_name(item);
    ok = ok && write_log(writer, name, outcome_is_failure(outcome), &log);
    free(name);
    text_free(&log);
    return ok;
}

static bool write_problem(LogWriter *writer, size_t number, const char *problem) {
    Text log = {0};
    char *name = string_format("unreadable_%zu", number);
    text_format(&log, "%s\n", problem);
    bool ok = write_log(writer, name, true, &log);
    free(name);
    text_free(&log);
    return ok;
}

static bool write_summary(LogWriter *writer) {
    Tally tally = plan_tally(writer->build->plan);
    Text summary = {0};
    text_format(&summary, "there are %zu/%zu JSON files that failed to static compile.\n%s",
                tally.failed, tally.built + tally.failed, text_string(&writer->failures));
    char *path = path_join(writer->folder, SUMMARY_FILE);
    bool ok = file_write(path, summary.bytes, summary.size, writer->error);
    free(path);
    text_free(&summary);
    return ok;
}

bool compile_log_write(const Build *build, const Destination *destination, Error *error) {
    const Plan *plan = build->plan;
    LogWriter writer = {build, compile_log_folder(destination), .error = error};
    compile_log_clear(destination);
    bool ok = compile_log_create(writer.folder, error);
    for (size_t i = 0; ok && i < plan->items.count; i++)
        ok = write_item(&writer, &plan->items.items[i]);
    for (size_t i = 0; ok && i < plan->scan->problems.count; i++)
        ok = write_problem(&writer, i + 1, plan->scan->problems.items[i]);
    ok = ok && write_summary(&writer);
    text_free(&writer.failures);
    free(writer.folder);
    return ok;
}
