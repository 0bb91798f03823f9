#include "driver/compile_log.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "base/walk.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUMMARY_FILE "summary.txt"
#define SUCCESS_SUFFIX "_compile_succ.log"
#define FAILURE_SUFFIX "_compile_error.log"

enum { MOST_DUMPED_FILES = 100000 };

typedef struct {
    const Build *build;
    char *folder;
    Text failures; // the list in the summary
    size_t failure_count;
    Error *error;
} LogWriter;

static char *log_folder(const Destination *destination) {
    return string_format("%s/%s_compile_log", destination->folder, destination->name);
}

void compile_log_clear(const Build *build, const Destination *destination) {
    char *folder = log_folder(destination);
    if (build->backend->rebuilder) {
        char *files = path_join(folder, build->backend->program);
        tree_remove(files);
        free(files);
    }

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
    char *path = string_format("%s/%s%s", writer->folder, job_name,
                               failed ? FAILURE_SUFFIX : SUCCESS_SUFFIX);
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

static bool write_items(LogWriter *writer) {
    const Plan *plan = writer->build->plan;
    bool ok = true;
    for (size_t i = 0; ok && i < plan->items.count; i++)
        ok = write_item(writer, &plan->items.items[i]);
    for (size_t i = 0; ok && i < plan->scan->problems.count; i++)
        ok = write_problem(writer, i + 1, plan->scan->problems.items[i]);
    return ok && write_summary(writer);
}

static bool is_regular(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool copy_tree(const char *from, const char *to, Error *error) {
    Walk walk = {.most_files = MOST_DUMPED_FILES};
    Text bytes = {0};
    bool ok = walk_add(&walk, from, error);
    for (size_t i = 0; ok && i < walk.paths.count; i++) {
        const char *path = walk.paths.items[i];
        if (!is_regular(path))
            continue;
        char *copy = string_format("%s%s", to, path + strlen(from));
        ok = interrupt_check(error) && file_read(path, KERNEL_FILE_LARGEST, &bytes, error) &&
             file_save(copy, text_string(&bytes), bytes.size, error);
        free(copy);
    }
    text_free(&bytes);
    walk_free(&walk);
    return ok;
}

static bool write_rebuilt(LogWriter *writer, const Job *job) {
    const char *name = job->recipe.name;
    Text log = {0};
    bool ok = spool_get(&writer->build->spool, job->log, &log, writer->error);
    if (job->reason)
        text_format(&log, "\nreason: %s\n", job->reason);
    ok = ok && write_log(writer, name, job->reason != NULL, &log);
    text_free(&log);
    if (!ok || !job->folder)
        return ok;

    char *files = string_format("%s/%s/%s", writer->folder, writer->build->backend->program, name);
    ok = copy_tree(job->folder, files, writer->error);
    free(files);
    return ok;
}

bool compile_log_write(const Build *build, const Destination *destination, Error *error) {
    LogWriter writer = {build, log_folder(destination), .error = error};
    compile_log_clear(build, destination);
    bool ok = mkdir(writer.folder, 0750) == 0 || errno == EEXIST ||
              error_system(error, "cannot create the folder %s", writer.folder);
    if (build->backend->rebuilder) {
        for (size_t i = 0; ok && i < build->plan->jobs.count; i++)
            ok = write_rebuilt(&writer, build->plan->jobs.items[i]);
    } else if (ok) {
        ok = write_items(&writer);
    }
    text_free(&writer.failures);
    free(writer.folder);
    return ok;
}
