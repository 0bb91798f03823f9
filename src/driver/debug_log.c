#include "driver/debug_log.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "driver/attempt.h"
#include "driver/compile_log.h"

#include <string.h>
#include <sys/stat.h>

#define OPC_FOLDER "opc"

enum { MOST_DUMPED_FILES = 100000 };

void debug_log_note(DebugBuild *build, DebugJob *job, const Attempt *attempt) {
    Text log = {0};
    Error ignored;
    attempt_write_log(attempt, "opc", job->reason != NULL, &log);
    if (job->reason)
        text_format(&log, "\nreason: %s\n", job->reason);
    spool_put(&build->spool, &log, &job->log, &ignored);
    text_free(&log);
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

static bool write_job(const DebugBuild *build, const DebugJob *job, const char *folder,
                      Error *error) {
    const char *name = job->kernel.name;
    char *path = compile_log_path(folder, name, job->reason != NULL);
    char *files = string_format("%s/" OPC_FOLDER "/%s", folder, name);
    Text log = {0};
    bool ok = spool_get(&build->spool, job->log, &log, error) &&
              file_write(path, text_string(&log), log.size, error) &&
              (!job->folder || copy_tree(job->folder, files, error));
    text_free(&log);
    free(files);
    free(path);
    return ok;
}

bool debug_log_write(const DebugBuild *build, const Destination *destination, Error *error) {
    char *folder = compile_log_folder(destination);
    debug_log_clear(destination);
    bool ok = compile_log_create(folder, error);
    for (size_t i = 0; ok && i < build->jobs.count; i++)
        ok = write_job(build, &build->jobs.items[i], folder, error);
    free(folder);
    return ok;
}

void debug_log_clear(const Destination *destination) {
    char *folder = compile_log_folder(destination);
    char *files = path_join(folder, OPC_FOLDER);
    tree_remove(files);
    compile_log_clear(destination);
    free(files);
    free(folder);
}
